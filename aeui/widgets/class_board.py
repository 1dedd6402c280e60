"""The teacher's class board: a card for every post, and an aligned comparison of a few."""

from functools import lru_cache
from statistics import mode

import streamlit as st
from markupsafe import Markup

from aecore.errors import LabError
from aeui.panels.layout import Group, Layout, PanelSlot
from aeui.panels.markup import render_image, render_tag
from aeui.panels.pages import build_comparison_layout, build_messages_layout
from aeui.panels.sweep.thumbnail import render_thumbnail
from aeui.server.auth import get_roster
from aeui.server.lifespan import get_registry
from aeui.service.metadata import make_labels_unique
from aeui.service.workspace import Workspace
from aeui.sessions.commands import SelectRuns, SetContent
from aeui.sessions.navigation import PageOptions
from aeui.sessions.run_views import MAX_COMPARED_RUNS, RunReference
from aeui.sessions.view_session import ViewSession
from aeui.widgets.board import show_board
from aeui.widgets.bound_widgets import show_bound_widget
from aeui.widgets.class_posts import Post, list_posted_runs, remove_post
from aeui.widgets.context import catch_errors, escape_markdown
from aeui.widgets.sessions import get_session

MAX_CACHED_CARDS = 1200  # four posts from each of 300 students


def show_posts() -> None:
    session, posts = get_session(PageOptions("class")), _get_all_posts()
    selected = _get_selected_posts(session, posts) if posts else {}
    with st.container():  # always present, so that the board below it never remounts
        if posts:
            cards = (_render_card(post, key in selected) for key, post in posts.items())
            st.html(render_tag("ul", *cards, class_="post-cards", aria_label="Posts", tabindex=0))
            _show_post_picker(session, posts, selected)
        else:
            st.info("Nothing is on the board. Students post runs from their own Class page.")
    names = make_labels_unique({k: p.metadata.posted_as or "" for k, p in selected.items()})
    runs = (RunReference(p.workspace, p.metadata.id, names[k]) for k, p in selected.items())
    layout = _build_layout(list(names.values()))
    show_board(session, SetContent(lambda context: layout, compared_runs=tuple(runs)))
    _rerun_when_posts_change(set(posts))


def _build_layout(names: list[str]) -> Layout:
    if len(names) != 1:
        return build_comparison_layout(names) if names else build_messages_layout()
    latent_plot = Group("stack", (PanelSlot("latent", title=names[0]),))
    row = Group("row latent-plots", (latent_plot, PanelSlot("reconstructions"), PanelSlot("loss")))
    return (*build_messages_layout(), row)


def _render_card(post: Post, is_selected: bool) -> Markup:
    workspace, run = post
    try:
        picture, summary = _render_run_summary(workspace, run.id, run.step)
    except LabError as error:
        picture, summary = Markup(), str(error)
    lines = get_roster().get_display_name(workspace.owner), f"{run.preset} on {run.data_name}"
    text = render_tag(
        "div",
        render_tag("b", run.posted_as),
        *(render_tag("small", line, title=line) for line in (*lines, summary)),
    )
    return render_tag("li", picture, text, data_selected=is_selected)


@lru_cache(MAX_CACHED_CARDS)
def _render_run_summary(workspace: Workspace, run_id: str, step: int) -> tuple[Markup, str]:
    """`step` is part of the cache key, so that a run is loaded once while it does not train."""
    snapshot = workspace.experiments.get_run(run_id).snapshot
    picture = render_image(render_thumbnail(snapshot, "latent", 120), "")
    return picture, f"code of {snapshot.code_size:,}, error {snapshot.errors.mean():.3g}"


def _show_post_picker(
    session: ViewSession, posts: dict[str, Post], selected: dict[str, Post]
) -> None:
    dataset_ids = {post.metadata.data for post in selected.values()}
    labels = make_labels_unique({
        key: f"{run.posted_as} · {run.data_name} · {get_roster().get_display_name(workspace.owner)}"
        for key, (workspace, run) in posts.items()
        if not dataset_ids or run.data in dataset_ids
    })  # fmt: skip
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_bound_widget(
            st.multiselect,
            "class.runs",
            list(selected),
            lambda keys: session.dispatch_command(SelectRuns(tuple(keys))),
            label="Posted runs to compare",
            options=list(labels),
            format_func=labels.get,
            max_selections=MAX_COMPARED_RUNS,
            help=f"Up to {MAX_COMPARED_RUNS} runs on the same data; the others are aligned to the "
            "first. Clear the list to choose runs on other data.",
        )
        with st.popover("Remove", disabled=not selected, help="Take a post off the board."):
            for key, post in selected.items():
                st.button(
                    escape_markdown(post.metadata.posted_as or ""),
                    key=f"remove-{key}",
                    on_click=catch_errors(remove_post),
                    args=(post,),
                    help="Its owner is told, and keeps the run.",
                )


@st.fragment(run_every=2)
def _rerun_when_posts_change(displayed_keys: set[str]) -> None:
    if _get_all_posts().keys() != displayed_keys:
        st.rerun()


def _get_all_posts() -> dict[str, Post]:
    return {
        f"{workspace.owner}/{run.id}": Post(workspace, run)
        for workspace in get_registry().list_workspaces()
        for run in list_posted_runs(workspace)
    }


def _get_selected_posts(session: ViewSession, posts: dict[str, Post]) -> dict[str, Post]:
    """Before any selection, default to the first posts on the most common data set."""
    if session.selected_run_ids is None:
        keys, dataset_id = list(posts), mode(post.metadata.data for post in posts.values())
    else:
        keys = [key for key in session.selected_run_ids if key in posts]
        dataset_id = posts[keys[0]].metadata.data if keys else ""
    keys = [key for key in keys if posts[key].metadata.data == dataset_id]
    return {key: posts[key] for key in keys[:MAX_COMPARED_RUNS]}
