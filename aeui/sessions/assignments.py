"""Opens an assignment's link, and checks a session's commands against the assignment's locks."""

from collections.abc import Callable, Mapping

from aecore.run import Run
from aeui.links import Link, create_link_assignment
from aeui.service.assignment import Assignment, LockedSettingError
from aeui.service.workspace import Workspace
from aeui.sessions import commands, navigation
from aeui.sessions.navigation import ErrorHandler, PageOptions


def check_command(assignment: Assignment | None, command: commands.Command) -> None:
    """Raise LockedSettingError before `command` has any effect.

    ExperimentStore checks each resulting plan too, so a command that is not listed cannot pass.
    """
    if assignment is None:
        return
    match command:
        case (
            commands.Steer(setting=name)
            | commands.ChangeSetting(setting=name)
            | commands.SetStructure(setting=name)
        ):
            pass
        case commands.Recover():
            name = "learning_rate"
        case _:
            return
    if name in assignment.locked_names:
        raise LockedSettingError(name)


def can_steer(assignment: Assignment | None, run: Run, step: int, name: str, value: float) -> bool:
    """Like `Plan.can_steer`, but False if the change would extend a run whose epochs are locked."""
    if not run.plan.can_steer(step, name):
        return False
    if assignment is None or "epochs" not in assignment.locked_names:
        return True
    return run.plan.add_change(step, name, value).steps == run.plan.steps > step


def open_assignment_link(
    workspace: Workspace,
    page: PageOptions,
    query: Mapping[str, str],
    get_assignment: Callable[[str], Assignment],
    report_error: ErrorHandler,
) -> str:
    """Return the ID of the experiment to show: the one named, the user's latest, or a new one."""
    link = navigation.parse_page_link(page, query, report_error)
    if query.get("assignment"):
        assignment = get_assignment(query["assignment"])
        link = link if "preset" in query else Link(assignment.spec, pace=link.pace)
    else:
        assignment = create_link_assignment(query, link.spec)
    link = link._replace(assignment=assignment)
    workspace.datasets.load_dataset(link.spec.dataset_id)  # raises if the user lacks it
    if "run" in query:
        found = _find_named_experiment(workspace, query["run"], link, report_error)
    else:
        runs = workspace.experiments.list_assignment_runs(assignment.id)
        latest_id = max(runs, key=lambda run: (run.is_started, run.created)).id if runs else None
        found = navigation.find_experiment(workspace, latest_id, report_error)
    if found and link.pace:
        workspace.training.set_pace(found, link.pace)
    return found or navigation.create_linked_experiment(workspace, page, link, report_error)


def _find_named_experiment(
    workspace: Workspace, run_id: str, link: Link, report_error: ErrorHandler
) -> str | None:
    assert link.assignment is not None
    found = navigation.find_experiment(workspace, run_id, report_error)
    if not found or not navigation.matches_link(workspace, run_id, link):
        return None
    experiments = workspace.experiments
    current = experiments.get_metadata(found).assignment
    if link.assignment.kind == "stored":
        return found if current == link.assignment else None
    run = experiments.get_run(found)
    if not current and not link.assignment.find_violations(run.plan, run.schema):
        experiments.update_metadata(found, assignment=link.assignment)  # a run of release 0.1.0
    return found
