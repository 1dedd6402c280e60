"""The layout of each step of a lesson. Importing this module registers the lesson panels."""

import pkgutil
from dataclasses import replace
from importlib import import_module

from aeui.lessons import panels, pictures  # noqa: F401
from aeui.lessons.lesson import Lesson, PanelRow, StepName
from aeui.panels.base import PANELS, PanelContext, PanelKey
from aeui.panels.layout import Group, Layout, LayoutNode, PanelSlot
from aeui.panels.pages import build_latent_stack

for _module in pkgutil.iter_modules(pictures.__path__, f"{pictures.__name__}."):
    import_module(_module.name)

BASELINE_SUFFIX = ":twin"
BASELINE_INDEX = 1


def parse_panel_choices(cell: str) -> list[PanelKey]:
    """Parse a cell of `experiment.panels`, such as "manifold or latent:twin"."""
    choices = (choice.strip() for choice in cell.split(" or "))
    return [
        PanelKey(
            choice.removesuffix(BASELINE_SUFFIX),
            BASELINE_INDEX if choice.endswith(BASELINE_SUFFIX) else 0,
        )
        for choice in choices
    ]


def build_lesson_layout(lesson: Lesson, step: StepName, context: PanelContext) -> Layout:
    """Until a run starts, the picture replaces its panels: untrained networks would mislead."""
    context = replace(context, subject=lesson)
    is_untrained = any(run.status == "ready" for run in context.runs)
    shows_picture = is_untrained and step in ("train", "formula")
    rows = build_panel_rows(lesson.get_step_panels("vote" if shows_picture else step), context)
    rows = rows or build_panel_rows(((lesson.default_picture_name,),), context)
    if step == "train":
        rows = (
            PanelSlot("question"),
            *([PanelSlot("transport")] if context.runs else []),
            *rows,
            Group("row result-row", (PanelSlot("conclusion"), PanelSlot("challenge"))),
        )
    elif step == "vote":
        rows = (Group("row panel-row", (PanelSlot("vote"), Group("column", rows))),)
    return (Group("lesson", rows),)


def build_panel_rows(cell_rows: tuple[PanelRow, ...], context: PanelContext) -> Layout:
    """Each cell shows the first of its choices that applies to the run. Empty rows are omitted."""
    rows = [list(map(parse_panel_choices, row)) for row in cell_rows]
    all_keys = {key for row in rows for choices in row for key in choices}

    def build_cell(choices: list[PanelKey]) -> LayoutNode | None:
        for name, run_index in choices:
            if context.runs and not PANELS[name].applies(context.runs[run_index].snapshot):
                continue
            title = PANELS[name].title
            if title and PanelKey(name, BASELINE_INDEX) in all_keys:
                title += f": {context.run_names[run_index]}"
            slot = PanelSlot(name, run_index, title)
            if name == "latent" and run_index != BASELINE_INDEX and context.live:
                _, *overlays = build_latent_stack(context.snapshot).children
                return Group("stack", (slot, *overlays))
            return slot
        return None

    node_rows = (tuple(filter(None, map(build_cell, row))) for row in rows)
    return tuple(Group("row panel-row", nodes) for nodes in node_rows if nodes)
