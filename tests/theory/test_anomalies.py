"""A quick version of benchmarks/anomalies.py."""

from statistics import mean

from tests.support.anomalies import load_bundled_table, measure_aucs, split_digits, split_table


def test_score_is_close_to_isolation_forest_on_real_tables():
    tables = map(load_bundled_table, ("breast_cancer", "wine", "iris"))
    results = [measure_aucs(*split_table(x, y == 0)) for x, y in tables]
    assert mean(aucs.autoencoder - aucs.isolation_forest for aucs in results) > -0.05


def test_score_beats_pca_on_a_held_out_digit():
    aucs = measure_aucs(*split_digits(0))
    assert aucs.autoencoder > max(aucs.pca, 0.8)
