"""Reference values for the mutual information gap and for feature recovery."""

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import mutual_info_score
from sklearn.metrics.pairwise import cosine_similarity


def compute_reference_information(codes, factors):
    """Return I(z; v) / H(v) as [factors, dimensions], for 1,000 examples in deciles."""

    def assign_deciles(values):
        return (rankdata(values, "min") - 1) // 100

    code_bins = [assign_deciles(column) for column in np.asarray(codes).T]
    return np.array(
        [[mutual_info_score(assign_deciles(v), z) / np.log(10) for z in code_bins] for v in factors]
    )


def compute_reference_gaps(run):
    codes = run.encode(run.data.test).numpy()
    active_codes = codes * (codes.var(0) > 0.01)
    information = np.sort(compute_reference_information(active_codes, run.data.factors.values()))
    return information[:, -1] - information[:, -2]


def compute_reference_gap(run):
    return compute_reference_gaps(run).mean()


def compute_reference_cosines(run):
    """Return each planted feature's cosines with the decoded one-hot codes."""
    one_hot = np.eye(run.config.latent, dtype=np.float32)
    return cosine_similarity(run.data.true_features, run.decode(one_hot) - run.decode(0 * one_hot))
