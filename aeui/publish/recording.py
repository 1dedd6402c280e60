"""Records the layouts and panel outputs that the server would send for one variant of a lesson.

A variant's chunks are `start` (step 0), `run` (the later frames), and one for each recorded input.
A state maps panel keys to outputs, and `votes` has a state for each option of the question.
"""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

from pydantic_core import to_json

from aeui.lessons.layout import build_lesson_layout
from aeui.panels.base import PANELS, PanelContext, PanelKey, PanelOutput, render_panel_or_error
from aeui.panels.controls.messages import render_messages
from aeui.panels.draft import is_draft
from aeui.panels.inputs import Inputs
from aeui.panels.layout import list_panel_keys, render_layout
from aeui.publish.chunks import SiteFiles, TextPool, TextReference
from aeui.publish.panel_inputs import (
    InputValue,
    OfferedInput,
    create_inputs,
    create_pointer_inputs,
    find_offered_inputs,
    list_pointer_axes,
)
from aeui.publish.variants import Variant, iterate_contexts

type Outputs = dict[PanelKey, PanelOutput]

TRANSPORT_PANEL, DECODED_PANEL = PanelKey("transport"), PanelKey("decoded")
VOTE_PANELS = (PanelKey("vote"), PanelKey("question"))
FINAL_GRID_SIDE, INTERMEDIATE_GRID_SIDE = 24, 8
MAX_SLIDER_STOPS, MAX_RUNLESS_SLIDER_STOPS, MAX_PAIRED_SLIDER_STOPS = 21, 101, 41
MAX_DISCOVERED_VALUES = 5  # that only another recorded state offers, such as a further page
PENDING_POLL_SECONDS = 0.5


def record_variant(variant: Variant, name: str, device: str) -> SiteFiles:
    """Train the variant, and return its chunks, whose names start with `name`."""
    files: SiteFiles = {}
    pool, frames = TextPool(), []
    for index, (context, is_last) in enumerate(iterate_contexts(variant, device)):
        with is_draft.set(index > 0 and not is_last):  # as the app sends them during training
            recorder = FrameRecorder(context, pool, f"{name}-{index}", not variant.overrides)
            frames.append(recorder.record_frame(is_first=index == 0, is_last=is_last))
        files |= recorder.files
        if index == 0:
            files |= pool.flush_chunk(f"{name}-start", frames=frames, isComplete=is_last)
    if len(frames) > 1:
        files |= pool.flush_chunk(f"{name}-run", frames=frames[1:])
    return files


class FrameRecorder:
    def __init__(
        self, context: PanelContext, pool: TextPool, name: str, runs_background_jobs: bool
    ) -> None:
        self.files: SiteFiles = {}
        self._context, self._pool, self._name = context, pool, name
        self._runs_background_jobs = runs_background_jobs  # such as the comparison of seeds
        lesson = context.subject
        self._layouts = {s: build_lesson_layout(lesson, s, context) for s in lesson.step_names}
        keys = dict.fromkeys(list_panel_keys(n for nodes in self._layouts.values() for n in nodes))
        keys.pop(TRANSPORT_PANEL, None)  # the player renders it
        self._outputs = self._render_outputs(keys, context.inputs)

    def record_frame(self, is_first: bool, is_last: bool) -> dict[str, Any]:
        """Inputs are recorded at both ends of the timeline, and the pointer at every frame."""
        context, pool = self._context, self._pool
        frame = self._encode_state(self._outputs, context.inputs, pool)
        frame["layouts"] = {s: pool.add_text(render_layout(n)) for s, n in self._layouts.items()}
        frame["steps"] = [run.snapshot.step for run in context.runs]
        if context.runs:
            step_count = max(run.snapshot.plan.steps for run in context.runs)
            frame["stepCount"], frame["messages"] = step_count, render_messages(context)
            frame["stepsPerEpoch"] = context.snapshot.plan.steps_per_epoch
        frame["inputs"] = self._record_inputs() if is_first or is_last else []
        if DECODED_PANEL in self._outputs:
            frame["pointer"] = self._record_pointer(is_last)
        return frame

    def _render_outputs(self, keys: Iterable[PanelKey], inputs: Inputs) -> Outputs:
        context = replace(self._context, inputs=inputs)
        outputs = {}
        for key in keys:
            while (output := render_panel_or_error(key, context)).pending:
                if not self._runs_background_jobs:
                    break
                time.sleep(PENDING_POLL_SECONDS)
            outputs[key] = output
        return outputs

    def _encode_state(self, outputs: Outputs, inputs: Inputs, pool: TextPool) -> dict[str, Any]:
        votes = []
        if keys := [key for key in VOTE_PANELS if key in outputs]:
            for index in range(len(self._context.subject.question.options)):
                values = inputs.control_values | {"prediction": index}
                voted_inputs = inputs.model_copy(update={"control_values": values})
                votes.append(_encode_outputs(self._render_outputs(keys, voted_inputs), pool))
        return {"panels": _encode_outputs(outputs, pool), "votes": votes}

    @property
    def _max_slider_stops(self) -> int:
        return MAX_SLIDER_STOPS if self._context.runs else MAX_RUNLESS_SLIDER_STOPS

    def _record_inputs(self) -> list[dict[str, Any]]:
        """Record one input at a time. A lesson that is only two sliders gets every combination."""
        offered = find_offered_inputs(self._outputs.values(), self._max_slider_stops)
        groups = [{path: each} for path, each in offered.items()]
        is_pair = len(offered) == 2 and None not in (e.slider_value for e in offered.values())
        if is_pair and not self._context.runs:
            groups = [find_offered_inputs(self._outputs.values(), MAX_PAIRED_SLIDER_STOPS)]
        return [e for i, group in enumerate(groups) if (e := self._record_group(group, str(i)))]

    def _record_group(self, group: dict[str, OfferedInput], suffix: str) -> dict[str, Any] | None:
        """Return None if a state needs a background job that is not run."""
        names = {path.partition(".")[0] for path in group}
        keys = [key for key in self._outputs if names & set(PANELS[key.name].input_names)]
        pool, states = self._pool.create_branch(), []
        points = list(product(*(each.values for each in group.values())))
        max_point_count = len(points) + MAX_DISCOVERED_VALUES
        for point in points:  # grows as states offer more values
            inputs = create_inputs(dict(zip(group, point, strict=True)))
            outputs = self._render_outputs(keys, inputs)
            if any(output.pending for output in outputs.values()):
                return None
            changed = {key: out for key, out in outputs.items() if out != self._outputs[key]}
            states.append(self._encode_state(changed, inputs, pool))
            if len(group) == 1 and len(points) < max_point_count:
                [(path, (values, slider_value))] = group.items()
                offered = find_offered_inputs(changed.values(), self._max_slider_stops).get(path)
                for value in offered.values if offered and slider_value is None else ():
                    if value not in values and len(points) < max_point_count:
                        values.append(value)
                        points.append((value,))
        axes = [_describe_axis(path, *each) for path, each in group.items()]
        return self._flush_states(pool, suffix, axes, states)

    def _record_pointer(self, is_last: bool) -> dict[str, Any] | None:
        context, pool, states = self._context, self._pool.create_branch(), []
        axes = list_pointer_axes(context, FINAL_GRID_SIDE if is_last else INTERMEDIATE_GRID_SIDE)
        if "item" in axes and not is_last:
            return None
        for point in product(*axes.values()):
            inputs = create_pointer_inputs(context, dict(zip(axes, point, strict=True)))
            outputs = self._render_outputs([DECODED_PANEL], inputs)
            states.append(self._encode_state(outputs, inputs, pool))
        descriptions = [_describe_axis(name, [*values], values[0]) for name, values in axes.items()]
        return self._flush_states(pool, "pointer", descriptions, states)

    def _flush_states(
        self, pool: TextPool, suffix: str, axes: list[dict[str, Any]], states: list[dict[str, Any]]
    ) -> dict[str, Any]:
        """`states` is in row-major order of `axes`."""
        name = f"{self._name}-{suffix}"
        self.files |= pool.flush_chunk(name, states=states)
        return {"chunk": name, "axes": axes}


def _describe_axis(
    path: str, values: list[InputValue], slider_value: float | None
) -> dict[str, Any]:
    return {"path": path, "values": values, "sliderValue": slider_value}


def _encode_outputs(outputs: Outputs, pool: TextPool) -> dict[str, TextReference]:
    return {
        str(key): pool.add_text(to_json(output._asdict(), inf_nan_mode="null").decode())
        for key, output in outputs.items()
    }
