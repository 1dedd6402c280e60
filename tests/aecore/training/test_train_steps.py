import pickle

import torch

from aecore import Config, Run, load_data, train
from aecore.training.train_steps import train_steps

CONFIG = Config.preset("variational", hidden=8, epochs=2)


def test_pickled_arguments_give_the_same_run_however_it_is_divided():
    dataset = load_data("swiss-roll")
    start, expected = Run(CONFIG, dataset), train(CONFIG, dataset)
    plan, state, history = start.plan, start.state, start.history
    for stop_step in (1, 2, 33, plan.steps):
        plan, state, history = pickle.loads(pickle.dumps((plan, state, history)))
        state, history, _, _ = train_steps(plan, state, dataset, stop_step, history=history)
        assert state.step == stop_step
    torch.testing.assert_close(state.weights, expected.state.weights, rtol=0, atol=0)
    assert history.records == expected.history.records


def test_the_initial_state_is_not_modified():
    run = Run(CONFIG, load_data("swiss-roll"))
    run.advance(steps=3)
    expected = run.state.move_to("cpu", copy=True)
    train_steps(run.plan, run.state, run.data, 10)
    torch.testing.assert_close(tuple(run.state), tuple(expected), rtol=0, atol=0)


def test_a_run_can_leave_its_process():
    run = Run(CONFIG, load_data("swiss-roll"))
    run.advance(steps=20)
    restored = pickle.loads(pickle.dumps(run))
    run.advance()
    restored.advance()
    assert restored.encode(run.data.test).equal(run.encode(run.data.test))
