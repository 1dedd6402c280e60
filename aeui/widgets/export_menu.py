"""The Export controls. Each file is created on request, from the step that the session displays."""

from functools import partial

import streamlit as st

from aecore.errors import LabError
from aecore.training.snapshot import Snapshot
from aeui.export.files import EXPORT_FORMATS, RUN_FILE_NOTICE, ExportFormat
from aeui.export.group_csv import create_group_csv
from aeui.export.report import create_report
from aeui.export.script import create_script
from aeui.export.source import list_source_sections
from aeui.lessons.lesson import Lesson
from aeui.lessons.report import create_lesson_report
from aeui.panels.explore.group import unpack_group
from aeui.server.downloads import File, format_file_name
from aeui.sessions.timeline import load_displayed_runs
from aeui.sessions.view_session import ViewSession
from aeui.widgets.assignment_task import show_name_input
from aeui.widgets.download import show_download_button


def show_export_menu(session: ViewSession) -> None:
    expander = st.expander("Export", key="export", on_change="rerun")
    if not expander.open:
        return
    with expander:
        st.caption("Each holds the step on screen.")
        show_report_button(session)
        for key, export_format in EXPORT_FORMATS.items():
            create_file = partial(_export_run, session, export_format)
            show_download_button(export_format.label, key, create_file, export_format.help)
            if key == "run" and session.run.config.pretrain:
                st.caption(RUN_FILE_NOTICE)
        tooltip = "A script that repeats this run, and the source code that trains it."
        if st.button("Show the code", icon=":material/code:", width="stretch", help=tooltip):
            _show_code_dialog(session)


def _export_run(session: ViewSession, export_format: ExportFormat) -> File:
    name, run = session.metadata.name, session.get_displayed_run()
    file_name = format_file_name(name, _format_step(run.snapshot) + export_format.suffix)
    return File(file_name, export_format.create(run))


def export_group(session: ViewSession) -> File:
    """Return the examples that Explore's lasso selects, with their codes at the displayed step."""
    snapshot = session.get_displayed_run().snapshot
    indices = unpack_group(snapshot.data, session.inputs.group).nonzero()[:, 0]
    if not len(indices):
        raise LabError("No example is selected. Drag around some points on the map first.")
    file_name = format_file_name(session.metadata.name, _format_step(snapshot) + "-group.csv")
    return File(file_name, create_group_csv(snapshot, indices))


def _format_step(snapshot: Snapshot) -> str:
    return f"-step-{snapshot.step}" + "-rerun" * snapshot.is_rerun


def show_report_button(session: ViewSession) -> None:
    tooltip = "One HTML file to hand in, with your notes. It opens offline."
    if st.button("Report", icon=":material/description:", width="stretch", help=tooltip):
        _show_report_dialog(session)


@st.dialog("Report")
def _show_report_dialog(session: ViewSession) -> None:
    lesson = subject if isinstance(subject := session.content.subject, Lesson) else None
    tooltip = f"They head the report: {'your name, ' * (not lesson)}what you tried, what you found."
    with st.form("report", border=False):  # a form also submits text that is still being typed
        student_name = show_name_input() if lesson else ""
        notes = st.text_area("Your notes", key="notes", persist_state="session", help=tooltip)
        is_submitted = st.form_submit_button("Make the report", help="Of the step on screen.")
    if not is_submitted:
        return
    if lesson and not student_name:
        st.error("Enter your name first: the report states it.")
        return
    if lesson:
        file = _create_lesson_report_file(session, lesson, student_name, notes)
    else:
        file = _create_run_report_file(session, notes)
    show_download_button("Download the report", "report", lambda: file, "It opens in any browser.")


def _create_lesson_report_file(session: ViewSession, lesson: Lesson, name: str, notes: str) -> File:
    lesson_id = session.page.name.split()[1]  # see Lesson.get_page_name
    runs = load_displayed_runs(session)
    content = create_lesson_report(lesson_id, lesson, runs, session.inputs, name, notes)
    return File(format_file_name(f"lesson {lesson_id} {name}", "-report.html"), content)


def _create_run_report_file(session: ViewSession, notes: str) -> File:
    runs = load_displayed_runs(session)
    if not session.experiment_id:
        return File("comparison-report.html", create_report(runs, notes, True))
    assignment = session.metadata.assignment
    name = format_file_name(runs[0].name, _format_step(runs[0].snapshot) + "-report.html")
    return File(name, create_report(runs, notes, False, assignment.task if assignment else ""))


@st.dialog("The code", width="large")
def _show_code_dialog(session: ViewSession) -> None:
    run = session.get_displayed_run()
    st.caption(f"This script repeats the run up to step {run.step:,}, with its changes.")
    st.code(create_script(run, session.metadata.preset))
    st.caption(
        "Below is the source that a training step of this run executes. "
        "Functions and branches that it never reaches are left out."
    )
    for title, source in list_source_sections(run).items():
        st.subheader(title, anchor=False)
        st.code(source)
