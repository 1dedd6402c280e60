"""The layout of each page. Importing this module registers every panel."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module

from aecore.training.snapshot import Snapshot
from aeui import panels
from aeui.panels.base import PANELS, PanelContext
from aeui.panels.explore.group import GROUP_TAB
from aeui.panels.layout import Group, Layout, PanelSlot, Tab, Tabs

for _module in pkgutil.walk_packages(panels.__path__, f"{panels.__name__}."):
    import_module(_module.name)

LAB_TABS = {
    "Styles": ("styles",),
    "Tokens": ("tokens", "codebook", "codebook-use"),
    "Flow": ("flow-paths", "flow-samples"),
    "Inpainting": ("inpainting",),
    "Factors": ("factors", "factor-traversals", "mig-seeds"),
    "Features": ("recovery", "pentagon", "feature-cards"),
    "KL terms": ("kl", "kl-dimensions", "sparsity", "rate-distortion"),
    "Posterior": ("posteriors", "true-posterior", "evidence"),
    "Samples": ("samples",),
    "Reparameterisation": ("estimators",),
    "Pretraining": ("ladder", "race", "confusion", "gradients"),
    "Noise": ("robustness", "field"),
    "Against PCA": ("pca", "pca-reconstructions", "angles", "components", "manifold"),
    "Filters": ("filters", "exciters"),
}
# The panel above the fold, and the tab that comes first, of a run that has the setting.
KEY_VIEWS = {
    "flow": ("flow-paths", "Flow"),
    "conditional": ("styles", "Styles"),
    "quantised": ("codebook", "Tokens"),
    "disentangle": ("factors", "Factors"),
    "unit_decoder": ("recovery", "Features"),
}
MAX_SPACE_COLUMNS = 4
EXPLORE_TABS = {
    "Styles": "styles",
    "Draw": "drawing",
    "Dimensions": "dimensions",
    GROUP_TAB: "group",
    "Grid": "grid",
    "Traverse": "traversal",
    "Interpolate": "interpolation",
}


def build_lab_layout(snapshot: Snapshot) -> Layout:
    """The flow, and under it the results, with the most relevant view taken out of the tabs."""
    key_slot = _select_key_view(snapshot)
    latent_map = (
        PanelSlot("latent", title="Code"),
        *_create_slots("map-backdrop", "map-marks", "unit"),
    )
    flow = (
        *_create_slots("input", "encoder"),
        Group("stack", latent_map),
        *_create_slots("decoder", "output"),
    )
    tabs = (
        Tab(tab.label, tuple(slot for slot in tab.children if slot != key_slot))
        for tab in build_lab_tabs(snapshot).tabs
    )
    return (
        *_create_slots("headline", "transport"),
        Group("flow", flow),
        PanelSlot("settings"),
        Group("row results", (*_create_slots("reconstructions", "loss"), key_slot)),
        PanelSlot("formula"),
        Tabs(tuple(tab for tab in tabs if tab.children)),
    )


def _select_key_view(snapshot: Snapshot) -> PanelSlot:
    config = snapshot.plan.config  # the initial settings, so that a live change moves no panel
    names = ["race"] * config.classifier
    names += [name for setting, (name, _) in KEY_VIEWS.items() if getattr(config, setting)]
    names += ["inpainting", "kl", "sparsity", "angles"]
    names += ["pca-reconstructions"] * (config.layers == "spatial")
    names += ["robustness"] * bool(config.noise_level) + ["manifold", "features", "filters"]
    return PanelSlot(next(name for name in names if PANELS[name].applies(snapshot)))


def build_report_overview(snapshot: Snapshot) -> Layout:
    latent = Group("stack", _create_slots("latent"))
    reconstructions = PanelSlot("reconstructions")
    # Points show more in the data space than in the latent space.
    is_points = snapshot.data.schema.kind == "points"
    primary, secondary = (reconstructions, latent) if is_points else (latent, reconstructions)
    main_row = Group("row main", (primary, Group("column", (secondary, PanelSlot("loss")))))
    return (PanelSlot("diagram"), main_row, PanelSlot("formula"))


def build_lab_tabs(snapshot: Snapshot) -> Tabs:
    """Return the tabs that have a panel for this run, the most relevant first."""
    config = snapshot.plan.config  # the initial settings, so that a live change moves no tab
    order = ["Pretraining"]
    order += [label for setting, (_, label) in KEY_VIEWS.items() if getattr(config, setting)]
    order += ["Inpainting", "KL terms", "Posterior", "Samples"]
    order += ["Noise"] * bool(config.noise_level) + ["Filters"] * bool(config.contraction)
    order += ["Against PCA", "Filters", *LAB_TABS]
    tabs = []
    for label in dict.fromkeys(order):
        if label == "Pretraining" and not (config.pretrain or config.classifier):
            continue
        if label == "Samples" and not config.has_prior:
            continue
        names = (n for n in LAB_TABS[label] if n != "exciters" or config.sparsity != "none")
        if slots := create_applicable_slots(snapshot, *names):
            tabs.append(Tab(label, slots))
    return Tabs(tuple(tabs))


def build_latent_stack(snapshot: Snapshot) -> Group:
    """Return the latent plot, overlaid with the decoder's output at the pointer."""
    return Group("stack", (PanelSlot("latent"), *create_applicable_slots(snapshot, "decoded")))


def build_explore_layout(context: PanelContext) -> Layout:
    snapshot = context.snapshot
    switch = create_applicable_slots(snapshot, "explore-views")
    build_view = build_anomalies_view if switch and context.inputs.view != "map" else build_map_view
    return (Group("toolbar", (PanelSlot("transport"), *switch)), *build_view(snapshot))


def build_anomalies_view(snapshot: Snapshot) -> Layout:
    names = "anomaly-histogram", "anomaly-comparison", "anomaly-ranking", "anomaly-example"
    return (PanelSlot("anomaly-remarks"), Group("anomalies", _create_slots(*names)))


def build_map_view(snapshot: Snapshot) -> Layout:
    """The map, and an inspector that has the pointer's output above the other views' tabs."""
    overlays = "map-backdrop", "map-labels", "map-highlight", "search"
    latent_map = Group("stack", _create_slots("latent", *overlays, "latent-options"))
    pointed: Layout = ()
    if PANELS["neighbours"].applies(snapshot):
        pointed = (PanelSlot("decoded"), PanelSlot("neighbours", title="Nearest real examples"))
    tabs = tuple(
        Tab(label, slots)
        for label, name in EXPLORE_TABS.items()
        if (slots := create_applicable_slots(snapshot, name))
    )
    inspector = Group("inspector", (Group("pointed", pointed), Tabs(tabs)))
    return (Group("pair explorer", (latent_map, inspector)),)


def build_pretraining_layout(snapshot: Snapshot) -> Layout:
    """Run 0 is pretrained, and run 1 is its baseline. A panel appears once it has content."""
    if not snapshot.config.classifier:
        results = [PanelSlot("reconstructions", 0, "Pretrained")]
        results.append(PanelSlot("reconstructions", 1, "All at once"))
    else:
        results = [PanelSlot("confusion", 0, "Confusion: pretrained")] * snapshot.stage.supervised
        results.append(PanelSlot("confusion", 1, "Confusion: from scratch"))
    has_gradients = snapshot.step > 0 and snapshot.network.depth > 1
    return (
        *_create_slots("transport", "settings"),
        PanelSlot("ladder", title="The stack, layer by layer"),
        Group("row race", (PanelSlot("race", title="The race against random weights"), *results)),
        Group("row", _create_slots("loss", "filters", *["gradients"] * has_gradients)),
    )


def build_comparison_layout(
    names: Sequence[str], live: bool = True, placeholders: Sequence[str] = ()
) -> Layout:
    """`names` are the spaces' titles, and `placeholders` the panels of those that are not ready.

    With live=False, the controls and the pointer's panels are omitted.
    """
    overlays = ("linked", "selected") if live else ()
    spaces: Layout = tuple(
        Group(
            "stack",
            (PanelSlot("aligned", i, name), *(PanelSlot(n, i) for n in ("rebuilt-by", *overlays))),
        )
        for i, name in enumerate(names)
    )
    spaces += _create_slots(*placeholders)
    messages = _create_slots("messages") if live else ()
    options = _create_slots("compare-options") if live else ()
    if len(names) < 2:
        results = Group("row", _create_slots("measures", "curves"))
        return (*messages, *options, Group("spaces", spaces), results)
    morph, has_free_column = (PanelSlot("morph"),), len(spaces) < MAX_SPACE_COLUMNS
    disagreement = Group("column", _create_slots("regrouped", "changed"))
    return (
        *messages,
        PanelSlot("verdict"),
        *options,
        Group("spaces", spaces + morph * has_free_column),
        Group("row", (PanelSlot("measures"), disagreement)),
        Group("row", morph * (not has_free_column) + _create_slots("similarity", "curves")),
    )


def build_sweep_layout(context: PanelContext) -> Layout:
    count = len(context.subject.record.sweep.combinations())
    frames = (*(PanelSlot("sweep-frame", i) for i in range(count)), PanelSlot("sweep-inputs"))
    results = Group("row", (PanelSlot("sweep-grid"), Group("stack", _create_slots("sweep-plot"))))
    header = _create_slots("sweep-progress", "sweep-scrubber")
    return (*header, results, Group("sweep-frames", frames))


def build_messages_layout() -> Layout:
    return _create_slots("messages")


def create_applicable_slots(snapshot: Snapshot, *names: str) -> Layout:
    return _create_slots(*(name for name in names if PANELS[name].applies(snapshot)))


def _create_slots(*names: str) -> Layout:
    return tuple(PanelSlot(name) for name in names)
