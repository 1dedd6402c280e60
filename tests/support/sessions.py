from aeui.sessions.commands import Play
from tests.support.service import wait_until


def wait_for_status(session, *statuses):
    wait_until(lambda: session.get_experiment_view().status in statuses)


def train_session(session):
    session.dispatch_command(Play())
    wait_for_status(session, "finished", "failed")
    return session
