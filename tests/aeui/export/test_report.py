import pytest

from aecore import Config, Run, load_data, train
from aeui.export.report import create_report
from aeui.panels.base import RunView
from aeui.panels.style import format_number
from tests.support.panels import UNSAFE_NAMES, make_table_dataset


@pytest.mark.parametrize("is_comparison", [False, True])
def test_user_text_is_escaped(is_comparison):
    run = train(Config.preset("stacked", hidden=(6,), latent=3, epochs=4), make_table_dataset())
    views = [RunView(run.snapshot, name) for name in UNSAFE_NAMES[::4]]
    html = create_report(views, UNSAFE_NAMES[4], is_comparison).decode()
    assert "<b>x" not in html and "<img src=x" not in html and "<i>t.csv" not in html
    assert "could not be drawn" not in html


def test_a_diverged_vae_has_a_complete_report():
    config = Config.preset("variational", optimiser="sgd", learning_rate=10, epochs=2)
    run = Run(config, load_data("spiral"))
    run.advance()
    assert run.failure
    assert b"could not be drawn" not in create_report([RunView(run.snapshot)], "", False)


def test_a_rewound_report_holds_and_states_the_displayed_step():
    changes = [(10, "beta", 2), (11, "beta", 3), (12, "beta", 4), (50, "noise_level", 0.25)]
    run = train(Config.preset("variational", hidden="8", epochs=10), load_data("spiral"), changes)
    snapshot = run.at(31)
    view = RunView(snapshot, "mine", latest_step=run.step, failure="A later failure.")
    html = create_report([view], "", False).decode()
    assert f"At step 31 of {run.plan.steps}." in html
    assert '<th scope="row">step</th><td>31</td>' in html
    assert f"test error</th><td>{format_number(snapshot.metrics['test_error'])}</td>" in html
    assert "<ul><li>mine, steps 10 to 12: KL weight β to 4</li></ul>" in html


def test_a_comparison_states_each_step_if_they_differ():
    run = train(Config.preset("deep", hidden="8", epochs=2), load_data("spiral"))
    html = create_report([RunView(run.at(3), "a"), RunView(run.at(5), "b")], "", True).decode()
    assert f"a: step 3 of {run.step}. b: step 5 of {run.step}." in html
