"""The layout tree: which panels a page shows and where, and its HTML."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from aeui.panels.base import EMPTY_MARKUP, PANELS, PanelKey
from aeui.panels.markup import join_markup, render_tag

# CSS classes. Rows, columns and pairs divide their space; in a stack, later panels overlay the
# plot of the first.
type GroupKind = Literal[
    "row", "row main", "spaces", "row latent-plots", "row panel-row", "row result-row", "column",
    "pair tall", "stack", "lesson", "flow", "row results",
    "pair explorer", "inspector", "pointed", "row race", "toolbar", "anomalies",
    "sweep-frames",
]  # fmt: skip
type LayoutNode = PanelSlot | Group | Tabs
type Layout = tuple[LayoutNode, ...]


@dataclass(frozen=True)
class PanelSlot:
    """An empty container, which the browser fills with a panel's output."""

    name: str
    run_index: int = 0
    title: str | None = None  # None selects the panel's own title

    @property
    def key(self) -> PanelKey:
        return PanelKey(self.name, self.run_index)

    @property
    def heading(self) -> str:
        return PANELS[self.name].title if self.title is None else self.title


@dataclass(frozen=True)
class Group:
    kind: GroupKind
    children: Layout


@dataclass(frozen=True)
class Tab:
    label: str
    children: Layout


@dataclass(frozen=True)
class Tabs:
    tabs: tuple[Tab, ...]


def list_panel_keys(layout: Iterable[LayoutNode], tab_label: str | None = None) -> list[PanelKey]:
    """Return the keys of the slots in document order: in every tab, or only in `tab_label`."""
    keys = []
    for node in layout:
        match node:
            case PanelSlot():
                keys.append(node.key)
            case Group():
                keys += list_panel_keys(node.children, tab_label)
            case Tabs():
                tabs = (tab for tab in node.tabs if tab_label in (None, tab.label))
                keys += list_panel_keys(child for tab in tabs for child in tab.children)
    return keys


def select_tab(layout: Layout, requested_label: str) -> str:
    """Return `requested_label` if the layout has that tab, else its first tab's, or ""."""
    labels = _list_tab_labels(layout)
    return requested_label if requested_label in labels else next(iter(labels), "")


def _list_tab_labels(layout: Layout) -> list[str]:
    labels = []
    for node in layout:
        match node:
            case Group():
                labels += _list_tab_labels(node.children)
            case Tabs():
                labels += [tab.label for tab in node.tabs]
    return labels


def list_visible_keys(layout: Layout, requested_label: str) -> list[PanelKey]:
    """Like `list_panel_keys`, but with only the tab that `select_tab` chooses."""
    return list_panel_keys(layout, select_tab(layout, requested_label))


def render_layout(layout: Layout) -> Markup:
    return join_markup(map(_render_node, layout))


def _render_node(node: LayoutNode) -> Markup:
    match node:
        case PanelSlot():
            return _render_slot(node)
        case Group():
            content = render_layout(node.children)
            return render_tag("div", content, class_=node.kind) if content else EMPTY_MARKUP
        case Tabs():
            return _render_tabs(node.tabs)


def _render_slot(slot: PanelSlot) -> Markup:
    menu_button = render_tag(
        "button", data_menu=True, aria_label="Panel menu", aria_haspopup="menu",
        aria_expanded="false", title="Enlarge or save this panel.",
    )  # fmt: skip
    if slot.heading:
        controls = render_tag("div", class_="controls")
        header = render_tag("header", render_tag("h2", slot.heading), controls, menu_button)
    else:
        header = menu_button if slot.key == PanelKey("diagram") else EMPTY_MARKUP
    return render_tag(
        "section",
        header,
        render_tag("div", class_="plot", hidden=True),
        render_tag("div", class_="body"),
        render_tag("p", class_="note"),
        class_="card" if slot.heading else "untitled",
        data_panel=slot.name,
        data_key=slot.key,
    )


def _render_tabs(tabs: tuple[Tab, ...]) -> Markup:
    buttons, tab_panels = [], []
    for tab in tabs:
        label, content = tab.label, render_layout(tab.children)
        tooltip = " · ".join(PANELS[key.name].title for key in list_panel_keys(tab.children))
        buttons.append(render_tag("button", label, role="tab", data_tab=label, title=tooltip))
        attributes = {"role": "tabpanel", "aria_label": label, "data_tab_panel": label}
        tab_panels.append(render_tag("div", content, class_="row", **attributes))
    tab_list = render_tag("div", *buttons, role="tablist", aria_label="More views")
    return tab_list + join_markup(tab_panels)
