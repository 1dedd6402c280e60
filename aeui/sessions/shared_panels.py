"""Renders a panel once for all tabs that display the same snapshots, as most do in a lecture."""

import threading
from collections import deque
from dataclasses import fields, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, ref

from pydantic_core import to_json

from aecore.training.snapshot import Snapshot
from aeui.panels.base import PANELS, PanelContext, PanelKey, render_panel_or_error
from aeui.panels.draft import is_draft
from aeui.panels.inputs import Inputs
from aeui.sessions.panel_content import PanelContent

type Contents = dict[PanelKey, PanelContent]

MAX_VARIANT_COUNT = 8  # of contexts with one snapshot, which differ in run names, page or locks
DEFAULT_INPUTS = Inputs()

# By the first run's snapshot, which the values must not reference.
_variants: WeakKeyDictionary[Snapshot, deque[tuple[Any, Contents]]] = WeakKeyDictionary()
# A class reaches a new snapshot all at once, and every render thread would repeat the work.
_render_locks: WeakKeyDictionary[Snapshot, threading.Lock] = WeakKeyDictionary()


class SharedPanels:
    """A shared panel is rendered without the user's inputs, so it cannot disclose them."""

    def __init__(self, context: PanelContext) -> None:
        self.context = context

    def render_content(self, key: PanelKey) -> PanelContent:
        if not self._can_share(key):
            return _render_content(key, self.context)
        if (content := self._contents.get(key)) is None:
            with _render_locks.setdefault(self.context.runs[0].snapshot, threading.Lock()):
                if (content := self._contents.get(key)) is None:
                    content = _render_content(key, self._public_context)
                    if not content.is_pending:
                        self._contents[key] = content
        return content

    def _can_share(self, key: PanelKey) -> bool:
        context, panel = self.context, PANELS[key.name]
        has_private_subject = context.subject is not None and not context.subject_names_runs
        if panel.is_volatile or not context.experiment or has_private_subject:
            return False
        return not (panel.reads_previous and context.previous) and all(
            getattr(context.inputs, name) == getattr(DEFAULT_INPUTS, name)
            for name in panel.input_names
        )

    @cached_property
    def _public_context(self) -> PanelContext:
        return replace(self.context, inputs=DEFAULT_INPUTS, previous=None, notifications=())

    @cached_property
    def _contents(self) -> Contents:
        variants = _variants.setdefault(
            self.context.runs[0].snapshot, deque(maxlen=MAX_VARIANT_COUNT)
        )
        variant_key = _get_variant_key(self.context)
        for key, contents in variants.copy():  # another thread may append
            if key == variant_key:
                return contents
        contents = {}
        variants.append((variant_key, contents))
        return contents


def _get_variant_key(context: PanelContext) -> list[Any]:
    """Return all that a shared panel may read. Of the experiment, that is only its locks."""
    assert context.experiment is not None
    values = {field.name: getattr(context, field.name) for field in _PUBLIC_FIELDS}
    runs = [(ref(r.snapshot), r.name, r.status, r.latest_step, r.failure) for r in context.runs]
    return [runs, context.experiment.locked_controls, values]


def _render_content(key: PanelKey, context: PanelContext) -> PanelContent:
    with is_draft.set(context.is_training and context.experiment is not None):
        output = render_panel_or_error(key, context)
    return PanelContent(to_json(output._asdict(), inf_nan_mode="null").decode(), output.pending)


_PUBLIC_FIELDS = [
    field
    for field in fields(PanelContext)
    if field.name not in {"runs", "experiment", "inputs", "previous", "notifications"}
]
