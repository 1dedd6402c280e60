"""Streamlit's usual way to update live: three of the Lab's panels in a periodic fragment."""

import time

import streamlit as st

from aecore import Config, Run, load_data
from aeui.panels import pages  # noqa: F401  # registers the panels
from aeui.panels.base import PANELS, PanelContext, RunView


@st.cache_resource
def train_run_views() -> list[RunView]:
    run, views = Run(Config(), load_data()), []
    while not run.finished:
        run.advance(steps=4)
        views.append(RunView(run.snapshot))
    return views


@st.fragment(run_every=0.1)
def render_frame() -> None:
    frame_count = st.session_state["frame_count"] = st.session_state.get("frame_count", 0) + 1
    views = train_run_views()
    context = PanelContext((views[frame_count % len(views)],))
    for name, column in zip(("latent", "loss", "reconstructions"), st.columns(3), strict=True):
        output = PANELS[name].render(context)
        if output.figure:
            column.plotly_chart(output.figure, key=name)
        else:
            column.html(output.html)
    st.text(f"frame {frame_count} cpu {time.process_time()}")


render_frame()
