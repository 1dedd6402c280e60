"""The teacher's views of a class: how to join it, and what is training."""

import psutil
import segno
import streamlit as st

from aecore.devices import CPU_COUNT
from aeui.panels.markup import render_tag
from aeui.server.auth import get_roster, list_join_links, load_class_keys
from aeui.server.lifespan import get_registry
from aeui.service.limits import format_bytes
from aeui.service.roster import format_code
from aeui.widgets.context import catch_errors

_server_process = psutil.Process()  # shared, since it measures CPU use between calls
_server_process.cpu_percent()  # the first reading is always 0


def show_join_instructions() -> None:
    """This view is projected, so it must not contain the teacher's link."""
    links, code = list_join_links(), load_class_keys().join_code
    link = links[0]
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    if len(links) > 1:
        tooltip = "This machine is on several networks. Choose the one that the students are on."
        link = controls.selectbox("Network", links, 0, _format_address, width=320, help=tooltip)
    if controls.toggle("Voting only", help="A light page for phones, with your current question."):
        link = link.replace("/?", "/vote?")
    anchor = render_tag("a", link, href=link, style="color:inherit")
    instructions = render_tag(
        "div",
        render_tag("p", "Scan the code, or go to", style="font-size:1.6rem;margin:0"),
        render_tag("p", _format_address(link), style="font-size:min(3.4vw,7vh);font-weight:600"),
        render_tag("p", "and type", style="font-size:1.6rem;margin:0"),
        render_tag("p", format_code(code), style="font:700 min(7vw,14vh) monospace"),
        render_tag("p", "The whole link: ", anchor, style="font-size:1.2rem"),
        style="flex:1 1 20rem;overflow-wrap:anywhere",
    )
    qr_uri = segno.make(link).svg_data_uri(light="white", omitsize=True)
    image = render_tag(
        "img", src=qr_uri, alt="QR code of the join link", style="width:min(72vh,90vw)"
    )
    style = "display:flex;flex-wrap:wrap;gap:2rem;align-items:center"
    st.html(render_tag("div", image, instructions, style=style))


@st.fragment(run_every=2)
def show_activity() -> None:
    registry = get_registry()
    workspaces = [
        workspace for workspace in registry.list_workspaces() if workspace.has_loaded_runs
    ]
    jobs = [(w, run, status) for w in workspaces for run, status in w.training.list_training()]
    waiting_count = sum(status == "waiting" for _, _, status in jobs)
    disk_limit = format_bytes(registry.limits.max_total_disk_bytes)
    cpu_percent = _server_process.cpu_percent() / CPU_COUNT
    metrics = {
        "People": (len(workspaces), "Those with a run on screen in the last minute."),
        "Training": (len(jobs) - waiting_count, "Runs that are moving."),
        "Waiting": (waiting_count, "Runs that wait for their turn."),
        "Processor": (f"{cpu_percent:.0f}%", f"Of all {CPU_COUNT} cores."),
        "Memory": (format_bytes(_server_process.memory_info().rss), "The whole server's."),
        "Disk": (format_bytes(registry.quotas.total_disk_bytes), f"Of the {disk_limit} allowed."),
    }
    for column, (label, (value, tooltip)) in zip(st.columns(6), metrics.items(), strict=True):
        column.metric(label, str(value), help=tooltip, border=True)
    if not jobs:
        st.info("Nobody is training just now.")
    with st.container(horizontal=True):
        for workspace, run, status in jobs:
            with st.container(horizontal=True, vertical_alignment="center", border=True, width=420):
                progress = f"{status}, step {run.step:,} of {run.steps:,}"
                name = get_roster().get_display_name(workspace.owner)
                st.text(f"{name} · {run.name}\n{progress}", width="stretch")
                st.button(
                    "Stop",
                    key=f"stop-{run.id}",
                    on_click=catch_errors(workspace.stop_training),
                    args=(run.id, "Your teacher"),
                    help="Pause this run, or its whole sweep. Its owner is told.",
                )


def _format_address(link: str) -> str:
    return link.partition("?")[0].removeprefix("http://").rstrip("/")
