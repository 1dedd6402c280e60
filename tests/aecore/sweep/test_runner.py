import pickle

from aecore import load_data, train, train_runs
from aecore.data.dataset import make_data
from aecore.storage.run_file import read_run_header
from aecore.sweep import Sweep, runner
from aecore.sweep.runner import DatasetPayload, run_cells
from tests.support.sweeps import SMALL_CONFIG, get_result_rows, open_thread_pool, train_sweep


def test_invalid_cells_are_reported_and_valid_ones_match_a_single_run():
    base = SMALL_CONFIG.replace_settings(optimiser="sgd")
    vary = {"layers": ("dense", "convolutional"), "learning_rate": ("0.01", "10", "=1+1")}
    sweep = Sweep(base=base, vary=vary)
    rows = get_result_rows(sweep, train_sweep(sweep))
    assert [row["status"] for row in rows] == ["done", "diverged", *["invalid"] * 4]
    expected = train(base.replace_settings(learning_rate=0.01), load_data("spiral"))
    assert float(rows[0]["test_error"]) == expected.metrics()["test_error"]
    assert "Lower the learning rate" in rows[1]["message"]
    assert rows[2]["learning_rate"] == "'=1+1"
    assert "need images" in rows[3]["message"]


def test_worker_exception_fails_only_its_cell_and_is_logged(monkeypatch, caplog):
    def train_or_raise(configs, *args, **kwargs):
        if configs[0].latent == 1:
            raise MemoryError
        return train_runs(configs, *args, **kwargs)

    monkeypatch.setattr(runner, "train_runs", train_or_raise)
    failed, done = train_sweep(Sweep(base=SMALL_CONFIG, vary={"latent": ("1", "2")}))
    assert (failed.status, done.status) == ("failed", "done")
    assert "MemoryError" in failed.message
    assert failed.key in caplog.text and "in train_or_raise" in caplog.text


def test_resumed_sweep_trains_a_cell_in_its_original_batch(tmp_path):
    base = SMALL_CONFIG.replace_settings(batch_size=1000)
    cells = Sweep(base=base, vary={"learning_rate": ("0.01", "0.02", "0.03")}, seeds=3).cells()
    completed_keys = [cell.key for cell in cells if cell is not cells[4]]
    with open_thread_pool() as pool:
        ((result, content),) = run_cells(cells, load_data("spiral"), pool, "auto", completed_keys)
    assert (result.key, result.status) == (cells[4].key, "done")
    (tmp_path / "cell.aerun").write_bytes(content)
    header = read_run_header(tmp_path / "cell.aerun")
    assert (header.config.learning_rate, header.config.seed) == (0.02, 1)
    assert [(c.run_index, c.run_count) for _, c in header.computations] == [(1, 3)]


def test_payload_round_trip_preserves_a_user_dataset():
    spiral = load_data("spiral")
    data = make_data(spiral.train[:50], spiral.test[:9], name="user", kind="points", shape=(2,))
    restored = pickle.loads(pickle.dumps(DatasetPayload.from_dataset(data))).to_dataset()
    assert restored.schema == data.schema
    assert restored.train.equal(data.train) and restored.test.equal(data.test)
