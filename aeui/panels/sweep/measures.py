"""The measure and the cost that a sweep's panels show: the user's choice, or the sweep's own."""

from typing import NamedTuple

from aecore.analysis.quality import MEASURE_LABELS, get_measure_label
from aecore.config.settings import SETTINGS
from aecore.sweep.results import NOISY_ERROR
from aecore.sweep.tradeoff import CODE_SIZE
from aeui.panels.base import PanelContext
from aeui.panels.sweep.figure import list_code_size_settings

SETTINGS_OPTION = "settings"  # no cost: the measure is plotted over the grid's own axes
DEFAULT_MEASURES = (NOISY_ERROR, "accuracy", "test_error")
# Each cost, with the settings that make it the default when they are varied.
COSTS = {
    CODE_SIZE: {"latent"},
    "kl": {"beta", "kl_warmup", "correlation_weight", "learn_sigma"},
    "sparsity": {"sparsity", "sparsity_target", "sparsity_weight"},
    "bits": {"codebook_size", "token_size"},
    "test_error": {"noise_level"},
    "seconds": set(),
}


class Selection(NamedTuple):
    name: str
    labels: dict[str, str]  # of all options, by name

    @property
    def label(self) -> str:
        return self.labels[self.name]


def _list_measured_names(context: PanelContext) -> list[set[str]]:
    results = context.subject.record.results.values()
    return [set(result.metrics) for result in results if result.status == "done"]


def select_measure(context: PanelContext) -> Selection:
    name_sets = _list_measured_names(context) or [{"test_error"}]
    measured, common = set.union(*name_sets), set.intersection(*name_sets)
    names = [name for name in (*MEASURE_LABELS, *sorted(measured)) if name in measured]
    labels = {name: get_measure_label(name) for name in names or ["test_error"]}
    candidates = (context.inputs.metric, *filter(common.__contains__, DEFAULT_MEASURES), *labels)
    return Selection(next(name for name in candidates if name in labels), labels)


def select_cost(context: PanelContext, measure: str) -> Selection:
    sweep, name_sets = context.subject.record.sweep, _list_measured_names(context)
    labels = {}
    if list_code_size_settings(sweep) & sweep.vary.keys() == {CODE_SIZE}:
        labels[CODE_SIZE] = SETTINGS[CODE_SIZE].label
    for name in COSTS:
        if name != measure and name_sets and all(name in names for names in name_sets):
            labels[name] = get_measure_label(name)
    defaults = [name for name in labels if COSTS[name] & sweep.vary.keys()]
    labels[SETTINGS_OPTION] = "the swept settings"
    candidates = (context.inputs.cost_metric, *defaults, SETTINGS_OPTION)
    return Selection(next(name for name in candidates if name in labels), labels)
