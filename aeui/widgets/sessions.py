"""Connects a Streamlit page to its ViewSession."""

import streamlit as st

from aecore.errors import LabError
from aeui.assignments.store import AssignmentStore
from aeui.links import ASSIGNMENT_KEYS
from aeui.server.lifespan import get_registry
from aeui.service.roster import LOCAL_OWNER
from aeui.sessions.assignments import open_assignment_link
from aeui.sessions.commands import Command, OpenExperiment, OpenLink
from aeui.sessions.navigation import PageOptions
from aeui.sessions.view_session import ViewSession
from aeui.widgets.context import get_user, get_workspace, report_error
from aeui.widgets.navigation import is_navigating, write_address


def get_session(page: PageOptions) -> ViewSession:
    """Return this tab's session for `page`. It lasts while other pages are shown."""
    sessions = st.session_state.setdefault("view_sessions", {})
    if page.name not in sessions:
        sessions[page.name] = ViewSession(get_workspace(), get_user().browser, page)
    return sessions[page.name]


def open_linked_session(page: PageOptions, default_run_id: str | None = None) -> ViewSession:
    """Return the session of a page whose URL names its run, and update that URL."""
    session = get_session(page)
    if is_navigating():
        default_query = {"run": default_run_id} if default_run_id else {}
        open_query(session, st.query_params.to_dict() or default_query)
    else:
        restore_experiment(session)
    write_address(session.get_address_query())
    return session


def open_query(session: ViewSession, query: dict[str, str]) -> None:
    if not any(query.get(key) for key in ASSIGNMENT_KEYS):
        query = {key: value for key, value in query.items() if key not in ASSIGNMENT_KEYS}
        return run_command(session, OpenLink(query))
    get_assignment = get_assignment_store().get_assignment
    try:
        experiment_id = open_assignment_link(
            session.workspace, session.page, query, get_assignment, report_error
        )
        run_command(session, OpenExperiment(experiment_id))
    except LabError as error:
        report_error(error)
    return restore_experiment(session)


def get_assignment_store() -> AssignmentStore:
    return AssignmentStore(get_registry().get_workspace(LOCAL_OWNER))


def restore_experiment(session: ViewSession) -> None:
    """Give the session an experiment if it has none, or if its own can no longer be loaded."""
    run_command(session, OpenLink({}))


def run_command(session: ViewSession, command: Command) -> None:
    for error in session.dispatch_command(command):
        report_error(error)


def get_last_lab_run_id() -> str | None:
    return get_workspace().last_shown.get((get_user().browser, "lab"))
