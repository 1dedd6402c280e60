"""Renders a ViewSession for one WebSocket, and sends only what has changed since the last frame.

A full frame renders every visible panel from one context, so all numbers on screen describe the
same step. During training, the frames in between update only the animated panels.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode
from weakref import WeakSet

from pydantic_core import to_json

from aecore.errors import LabError
from aecore.training.snapshot import Snapshot
from aeui.panels.base import (
    PANELS,
    PanelContext,
    PanelKey,
    RunView,
    SweepView,
)
from aeui.panels.explore.group import GROUP_TAB, select_group
from aeui.panels.inputs import Inputs, PlotPosition
from aeui.panels.latent.embedding import resolve_position
from aeui.panels.layout import Layout, list_visible_keys, render_layout, select_tab
from aeui.sessions import commands
from aeui.sessions.panel_content import PanelContent
from aeui.sessions.run_views import load_compared_runs
from aeui.sessions.shared_panels import SharedPanels
from aeui.sessions.timeline import Timeline
from aeui.sessions.view_session import ViewSession

type Fields = dict[str, bytes]  # the members of a JSON object, each already serialised

REPLAY_SECONDS = 0.3  # per frame; a longer replay is displayed as it progresses
MIN_FULL_FRAME_INTERVAL = 0.36  # seconds from the end of the last one, during training
FULL_FRAME_COST_RATIO = 5  # the interval is at least this multiple of all viewers' CPU time
NOTIFICATION_SECONDS = 30
SETTINGS_PANEL = PanelKey("settings")
# With this many viewers, full frames are rarer, and wait a little for a snapshot that has had one.
MIN_LECTURE_SIZE, MAX_FULL_FRAME_DELAY = 8, 1.0

_fully_rendered: WeakSet[Snapshot] = WeakSet()


@dataclass
class SentPanel:
    inputs: Any = None  # the input values that it was rendered for
    version: Any = None  # the runs' state that it was rendered for; None if unknown
    content: PanelContent | None = None
    step: int = -1


class FrameRenderer:
    def __init__(self, session: ViewSession, webgl: bool = True) -> None:
        self.session, self._webgl = session, webgl
        self.viewer_count = 1  # connections that currently follow a training run, this included
        self.context = self._full_context = PanelContext()  # of the last frame; the last full one
        self._timeline = Timeline()
        self._layout: Layout = ()
        self._visible_keys: list[PanelKey] = []
        self._sent_panels: dict[PanelKey, SentPanel] = {}
        self._sent_fields: Fields = {}
        self._full_frame_key: Any = None  # a full frame is rendered whenever this changes
        self._next_full_frame_time = self._full_frame_seconds = 0.0
        self._previous_run: tuple[str, RunView] | None = None
        self._command_error = ("", 0.0)  # the message, and its expiry time

    @property
    def is_updating(self) -> bool:
        return self.context.is_training or self._timeline.is_catching_up

    def handle_command(self, command: commands.SocketCommand) -> Fields:
        """Dispatch `command`, and return the updates that it causes."""
        session, experiment_id = self.session, self.session.experiment_id
        try:
            session.dispatch_command(self._resolve_position(command))
        except LabError as error:
            self._command_error = str(error), time.monotonic() + NOTIFICATION_SECONDS
            return self.render_frame(is_full=True)
        if session.experiment_id != experiment_id:  # Streamlit's widgets and the URL must follow
            return self.render_frame(is_full=True) | {"rerun": b"true"}
        is_input = isinstance(command, commands.InputCommand)
        has_same_layout = _get_layout_key(session.inputs) == _get_layout_key(self.context.inputs)
        if is_input and self._sent_panels and has_same_layout:
            fields = self._render_input_changes()
            is_pad_cleared = command == commands.ClearInput(value="strokes")
            is_pad_cleared |= isinstance(command, commands.PickExample)
            return fields | {"strokes": b"[]", "erasures": b"[]"} if is_pad_cleared else fields
        if isinstance(command, commands.Steer) and self.context.is_training:
            context = replace(self._full_context, experiment=session.get_experiment_view())
            keys = [key for key in self._visible_keys if key == SETTINGS_PANEL]
            return self._render_panels(keys, context)
        return self.render_frame(is_full=True)

    def _resolve_position(self, command: commands.SocketCommand) -> commands.SocketCommand:
        """Replace a click or a lasso by its examples in the frame that the user saw."""
        match command:
            case commands.PickExample(value=PlotPosition() as position):
                if not self.context.runs:
                    raise LabError("There is no example to pick on this page.")
                nearest = resolve_position(self.context, position).nearest_rows[0]
                return commands.PickExample(value=int(nearest))
            case commands.SelectGroup(value=lasso) if self.context.is_in_explore:
                inputs = Inputs(group=select_group(self.context, lasso), tab=GROUP_TAB, search="")
                return commands.SetInputs(inputs=inputs)
        return command

    def render_frame(self, is_full: bool = False) -> Fields:
        """Return the updates since the last frame: an empty dictionary if there are none."""
        session, now = self.session, time.monotonic()
        is_throttled = now < self._next_full_frame_time and not is_full
        delay = MAX_FULL_FRAME_DELAY if self.viewer_count >= MIN_LECTURE_SIZE else 0
        can_wait = now < self._next_full_frame_time + delay and not is_full
        advanced = self._advance_context() if can_wait else None
        if advanced and (is_throttled or advanced.snapshot not in _fully_rendered):
            self.context = _release_runs(advanced)
            return self._render_animated_panels(advanced)
        with session.lock:
            self._renew_subscriptions()
            if isinstance(subject := session.content.subject, SweepView):
                session.workspace.sweeps.get_record(subject.record.id)  # raises if it was deleted
            content, inputs, experiment_id = session.content, session.inputs, session.experiment_id
            view = session.get_experiment_view() if experiment_id else None
            previous_id = session.metadata.previous if view else None
            query = session.get_address_query() if view else {}
        if view:
            runs = self._timeline.get_run_views(view, REPLAY_SECONDS)
        else:
            runs = load_compared_runs(session.workspace, content.compared_runs)
        context = PanelContext(
            runs=runs,
            inputs=inputs,
            previous=self._load_previous_run(previous_id),
            subject=content.subject,
            notifications=self._list_notifications(),
            webgl=self._webgl,
            experiment=view,
            is_in_flow=content.has_flow,
            is_in_explore=content.is_explore,
            download_urls=content.download_urls,
        )
        self.context = _release_runs(context)
        frame_key = experiment_id, content, _get_layout_key(inputs), [run.status for run in runs]
        if is_throttled and (context.is_training or not runs) and frame_key == self._full_frame_key:
            return self._render_animated_panels(context)
        self._full_frame_key, self._full_context = frame_key, _release_runs(context)
        fields = self._render_full_frame(context, content.build_layout(context), urlencode(query))
        if not any(run.latest_step for run in runs) and runs:  # show the first step at once
            self._next_full_frame_time = 0
        return fields

    def _advance_context(self) -> PanelContext | None:
        """Return the last context at the latest step, if only training has changed the session.

        Most frames of a lecture take this path, which is several times as fast as reading it all.
        """
        session, context = self.session, self.context
        if not context.experiment or not context.is_training:
            return None
        with session.lock:
            experiment_id, workspace = session.experiment_id, session.workspace
            if (experiment_id, session.content) != self._full_frame_key[:2]:
                return None
            self._renew_subscriptions()
            status = workspace.training.get_status(experiment_id)
            view = context.experiment._replace(runs=workspace.experiments.get_runs(experiment_id))
            state = status, session.selected_step, len(view.runs), session.inputs
        if state != (view.status, view.selected_step, len(view.names), context.inputs):
            return None
        runs = self._timeline.get_run_views(view, REPLAY_SECONDS)
        return replace(context, runs=runs, experiment=view)

    def _render_animated_panels(self, context: PanelContext) -> Fields:
        keys = [key for key in self._visible_keys if _is_animated(key, context)]
        return self._render_panels(keys, context)

    def _render_full_frame(self, context: PanelContext, layout: Layout, query: str) -> Fields:
        start_cpu_time = time.thread_time()
        fields = {"tab": to_json(select_tab(layout, context.inputs.tab)), "query": to_json(query)}
        fields = {k: value for k, value in fields.items() if self._sent_fields.get(k) != value}
        if not self._sent_fields:  # afterwards the browser paints the pad from its own copy
            fields["strokes"] = to_json(context.inputs.strokes)
            fields["erasures"] = to_json(context.inputs.erasures)
        self._sent_fields |= fields
        if layout != self._layout:
            self._layout, fields["layout"] = layout, to_json(render_layout(layout))
        self._visible_keys = keys = list_visible_keys(layout, context.inputs.tab)
        self._sent_panels = {key: sent for key, sent in self._sent_panels.items() if key in keys}
        fields |= self._render_panels(keys, context)
        _fully_rendered.update(run.snapshot for run in context.runs[:1])
        # The minimum of two frames ignores a cost that is paid once, such as fitting the PCA.
        last_seconds = self._full_frame_seconds
        self._full_frame_seconds = time.thread_time() - start_cpu_time
        total_seconds = min(last_seconds, self._full_frame_seconds) * max(self.viewer_count, 1)
        total_seconds *= 2 if self.viewer_count >= MIN_LECTURE_SIZE else 1
        interval = max(MIN_FULL_FRAME_INTERVAL, FULL_FRAME_COST_RATIO * total_seconds)
        self._next_full_frame_time = time.monotonic() + interval
        return fields

    def _render_input_changes(self) -> Fields:
        """Render the panels that read a changed input, from the snapshots that they display."""
        inputs = self.session.inputs
        self.context = replace(self.context, inputs=inputs)
        self._full_context = replace(self._full_context, inputs=inputs)
        panels, full_panels = SharedPanels(self.context), SharedPanels(self._full_context)
        members = [
            self._render_panel(key, panels if _is_animated(key, self.context) else full_panels)
            for key in self._visible_keys
            if self._sent_panels[key].inputs != _get_input_values(key, self.context)
        ]
        return _join_panels(members)

    def _render_panels(self, keys: list[PanelKey], context: PanelContext) -> Fields:
        panels = SharedPanels(context)
        return _join_panels([self._render_panel(key, panels) for key in keys])

    def _render_panel(self, key: PanelKey, panels: SharedPanels) -> bytes:
        """Return the panel's member of the `panels` object, or b"" if it has not changed."""
        sent, context = self._sent_panels.setdefault(key, SentPanel()), panels.context
        inputs, update = _get_input_values(key, context), b""
        version = None if PANELS[key.name].is_volatile else _get_version(context)
        if version is None or (inputs, version) != (sent.inputs, sent.version):
            content = panels.render_content(key)
            update, sent.content = content.get_update(sent.content), content
            sent.inputs, sent.version = inputs, None if content.is_pending else version
        has_run = key.run_index < len(context.runs)
        step = context.runs[key.run_index].snapshot.step if has_run else 0
        if not update and step == sent.step:
            return b""
        sent.step = step
        return b'"%s":{"step":%d%s}' % (str(key).encode(), step, update)

    def _renew_subscriptions(self) -> None:
        session = self.session
        compared = session.content.compared_runs
        own_ids = [r.run_id for r in compared if r.is_run and r.workspace is session.workspace]
        for run_id in filter(None, {session.experiment_id, *own_ids}):
            experiment = session.workspace.experiments.get_experiment(run_id)
            session.workspace.training.renew_subscription(experiment.primary_run_id)

    def _list_notifications(self) -> tuple[str, ...]:
        messages = self.session.workspace.notifications.list_messages(NOTIFICATION_SECONDS)
        error, expiry_time = self._command_error
        return (*messages, error) if time.monotonic() < expiry_time else tuple(messages)

    def _load_previous_run(self, run_id: str | None) -> RunView | None:
        """Read the replaced run once. It is then free to leave the cache."""
        if run_id and (not self._previous_run or self._previous_run[0] != run_id):
            self._previous_run, experiments = None, self.session.workspace.experiments
            with suppress(LabError):
                name = experiments.get_metadata(run_id).name
                self._previous_run = run_id, RunView(experiments.get_run(run_id).snapshot, name)
        return self._previous_run[1] if run_id and self._previous_run else None


def _release_runs(context: PanelContext) -> PanelContext:
    """Between frames only snapshots are needed. A Run would also keep its optimiser's state."""
    return replace(context, experiment=context.experiment and context.experiment._replace(runs=()))


def _is_animated(key: PanelKey, context: PanelContext) -> bool:
    """Examples that are printed as numbers change only in full frames."""
    panel = PANELS[key.name]
    prints_numbers = panel.numeric_kinds and context.data.schema.kind in panel.numeric_kinds
    return panel.is_animated and not prints_numbers


def _get_layout_key(inputs: Inputs) -> tuple[str, ...]:
    """Return the inputs that determine which panels are visible."""
    return inputs.tab, inputs.view


def _get_input_values(key: PanelKey, context: PanelContext) -> tuple[Any, ...]:
    return tuple(getattr(context.inputs, name) for name in PANELS[key.name].input_names)


def _get_version(context: PanelContext) -> Any:
    """With equal versions and inputs, a panel that is not volatile has equal output."""
    runs = [(run.snapshot, run.name) for run in context.runs]
    return runs, context.is_training, context.subject


def _join_panels(members: list[bytes]) -> Fields:
    return {"panels": b"{%s}" % b",".join(filter(None, members))} if any(members) else {}
