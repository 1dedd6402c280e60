"""Ready questions. Each starts a sweep on the selected data with one click."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from aecore.config.settings import Config, format_setting
from aecore.data import Schema
from aecore.sweep.grid import Sweep
from aeui.panels.markup import render_tag
from aeui.server.pictures import get_preset_picture_url
from aeui.service.workspace import Workspace
from aeui.widgets.context import catch_errors
from aeui.widgets.sweep_form import start_sweep

SEED_COUNT = 3
CODE_SIZES = (1, 2, 4, 8, 16, 32)


class Question(NamedTuple):
    title: str
    summary: str
    preset: str
    setting: str
    list_values: Callable[[Schema], tuple[float, ...]]

    def create_sweep(self, schema: Schema) -> Sweep:
        vary = {self.setting: tuple(map(format_setting, self.list_values(schema)))}
        return Sweep(base=Config.preset(self.preset), vary=vary, seeds=SEED_COUNT)


def _list_code_sizes(schema: Schema) -> tuple[int, ...]:
    return tuple(dict.fromkeys(min(size, schema.features) for size in CODE_SIZES))


QUESTIONS = (
    Question(
        "How small can the code be?",
        "The error at each code size, beside PCA's.",
        "deep",
        "latent",
        _list_code_sizes,
    ),
    Question(
        "What does β trade?",
        "A VAE's error against its KL, up to the point of collapse.",
        "variational",
        "beta",
        lambda schema: (0.25, 1, 4, 16, 64) if schema.kind == "images" else (0.1, 0.3, 1, 3, 10),
    ),
    Question(
        "How much noise helps?",
        "The error on noisy inputs against the error on clean ones.",
        "denoising",
        "noise_level",
        lambda schema: (0, 0.1, 0.3, 0.6, 1),
    ),
)


def _start_question(workspace: Workspace, question: Question, dataset_id: str) -> None:
    # The form's selection may be newer than the button's `dataset_id`.
    dataset_id = st.session_state.get("sweep.data", dataset_id)
    sweep = question.create_sweep(workspace.datasets.get_schema(dataset_id))
    start_sweep(workspace, sweep, question.preset, dataset_id)


def show_question_button(
    workspace: Workspace, question: Question, dataset_id: str, is_primary: bool = False
) -> None:
    st.button(
        question.title,
        type="primary" if is_primary else "secondary",
        width="stretch" if is_primary else "content",
        on_click=catch_errors(_start_question),
        args=(workspace, question, dataset_id),
        help=f"{question.summary} Starts a sweep on the sidebar's data.",
    )


def show_question_cards(workspace: Workspace, dataset_id: str) -> None:
    for column, question in zip(st.columns(len(QUESTIONS), border=True), QUESTIONS, strict=True):
        with column:
            picture = render_tag("img", src=get_preset_picture_url(question.preset), alt="")
            summary = render_tag("small", question.summary)
            st.html(render_tag("div", picture, summary, class_="dataset-card"))
            show_question_button(workspace, question, dataset_id, is_primary=True)
