from contextlib import closing, contextmanager

from aeui.lessons.catalogue import parse_lesson
from aeui.lessons.progress import PROGRESS_FILENAME, update_progress
from aeui.panels.inputs import Inputs
from aeui.service.limits import Limits
from aeui.service.registry import WorkspaceRegistry
from tests.support.lessons import LESSONS, SAMPLE_LESSON, train_lesson_runs

LESSON = parse_lesson(SAMPLE_LESSON.encode())


@contextmanager
def open_workspace(home):
    with closing(WorkspaceRegistry(home, Limits(), threads=1)) as registry:
        yield registry.get_workspace("owner")


def store_run(workspace, run):
    experiment_id = workspace.experiments.add_run(run, origin=LESSON.get_page_name(13))
    workspace.experiments.save_experiment(experiment_id)


def test_progress_follows_the_vote_and_the_runs_and_survives_a_restart(tmp_path):
    (unsolved,), (solved,) = (train_lesson_runs(LESSON, latent=size) for size in (2, 16))
    with open_workspace(tmp_path) as workspace:
        assert update_progress(workspace, 13, LESSON, Inputs()) == "not started"
        update_progress(workspace, 13, LESSON, Inputs(control_values={"prediction": 0}))
    with open_workspace(tmp_path) as workspace:
        assert update_progress(workspace, 13, LESSON) == "voted"
        store_run(workspace, unsolved.branch(3))
        assert update_progress(workspace, 13, LESSON) == "partly trained"
        store_run(workspace, unsolved)
        assert update_progress(workspace, 13, LESSON) == "trained"
        store_run(workspace, solved)
    with open_workspace(tmp_path) as workspace:
        assert update_progress(workspace, 13, LESSON) == "challenge met"
        assert update_progress(workspace, 14, LESSON) == "not started"
    with open_workspace(tmp_path) as workspace:
        assert update_progress(workspace, 13, LESSON) == "challenge met"
        assert not workspace.has_loaded_runs
        (workspace.repository.directory / PROGRESS_FILENAME).write_text("{damaged")
        assert update_progress(workspace, 13, LESSON) == "challenge met"
        harder_lesson = parse_lesson(SAMPLE_LESSON.replace("error < 20", "error < 1").encode())
        assert update_progress(workspace, 13, harder_lesson) == "trained"


def test_a_challenge_met_with_sliders_stays_met(tmp_path):
    steps = [(0, "trained"), (1.1, "challenge met"), (0, "challenge met")]
    with open_workspace(tmp_path) as workspace:
        for mean, expected in steps:
            inputs = Inputs(control_values={"mean": mean, "deviation": 0.5})
            assert update_progress(workspace, 10, LESSONS[10], inputs) == expected
