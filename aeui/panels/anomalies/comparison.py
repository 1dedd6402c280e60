"""How well the score detects a labelled class, beside PCA and Isolation Forest."""

from concurrent.futures import Future, ThreadPoolExecutor
from math import isnan
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from aecore.analysis.anomalies import (
    Detection,
    measure_detection,
    score_with_isolation_forest,
    score_with_pca,
)
from aecore.data import Dataset
from aecore.data.text import format_count
from aeui.panels.anomalies.ranking import (
    THRESHOLD_INPUT_NAMES,
    get_anomaly_mask,
    get_log_threshold,
    get_ranking,
    get_source,
    get_upload,
    list_holdout_indices,
)
from aeui.panels.anomalies.sources import NO_LABEL, ExampleSource
from aeui.panels.base import PanelContext, PanelOutput, is_autoencoder, register_panel
from aeui.panels.markup import render_select, render_table, render_tag

type Baselines = dict[str, Tensor]  # by name: a score for each example from `first_test_index` on

OWN_NAME = "This autoencoder"
TIE_MARGIN = 0.005  # of AUC

_executor = ThreadPoolExecutor(1, thread_name_prefix="anomaly-baselines")
# By code size, for as long as the data set or the uploaded file lives.
_baselines: WeakKeyDictionary[Dataset | ExampleSource, dict[int, Future[Baselines]]]
_baselines = WeakKeyDictionary()


def submit_baselines(context: PanelContext) -> Future[Baselines]:
    data, source, code_size = context.data, get_source(context), context.snapshot.code_size
    futures = _baselines.setdefault(source if source is get_upload(context) else data, {})
    if code_size not in futures:
        futures[code_size] = _executor.submit(_compute_baselines, data, source, code_size)
    return futures[code_size]


def _compute_baselines(data: Dataset, source: ExampleSource, code_size: int) -> Baselines:
    x = source.select_examples(torch.arange(source.first_test_index, source.count))
    size = min(code_size, len(data.pca.components), data.schema.features - 1)
    return {
        f"PCA ({size})": score_with_pca(data, x, size),
        "Isolation Forest": score_with_isolation_forest(data, x),
    }


@register_panel(
    "anomaly-comparison",
    "Detection",
    applies=is_autoencoder,
    input_names=(*THRESHOLD_INPUT_NAMES, "anomaly_class"),
)
def render_comparison(context: PanelContext) -> PanelOutput:
    source, mask = get_source(context), get_anomaly_mask(context)
    if not source.classes:
        return PanelOutput("With labels, this compares the score with PCA and Isolation Forest.")
    holdout = [source.classes[index] for index in list_holdout_indices(context)]
    options = {-1: f"held out: {', '.join(holdout)}" if holdout else "choose…"}
    options |= dict(enumerate(source.classes))
    chosen = context.inputs.anomaly_class if context.inputs.anomaly_class in options else -1
    help = "The class whose examples count as anomalies."
    select = render_select("Anomalous class", "anomaly_class", options, chosen, help)
    if mask is None:
        note = "Choose a class, to compare the score with PCA and Isolation Forest."
        return PanelOutput(note, controls=select)

    ranking = get_ranking(context)
    is_used = (ranking.indices >= source.first_test_index) & (
        source.labels[ranking.indices] != NO_LABEL
    )
    indices, is_anomaly = ranking.indices[is_used], mask[ranking.indices[is_used]]
    if is_anomaly.all() or not is_anomaly.any():
        return PanelOutput(
            "The test examples must be both in and out of that class.", controls=select
        )
    future = submit_baselines(context)
    if not future.done():
        return PanelOutput("Fitting PCA and Isolation Forest…", controls=select, pending=True)
    scores = {OWN_NAME: ranking.scores[is_used]}
    scores |= {name: s[indices - source.first_test_index] for name, s in future.result().items()}
    flagged_count = int(is_used[: ranking.count_flagged(get_log_threshold(context))].sum())
    results = {name: measure_detection(s, is_anomaly, flagged_count) for name, s in scores.items()}
    rows = (
        [name, f"{auc:.3f}", "–" if isnan(precision) else f"{precision:.0%}", f"{recall:.0%}"]
        for name, (auc, precision, recall) in results.items()
    )
    table = render_table(["", "AUC", "precision", "recall"], rows, "Detection of the class")
    note = (
        f"On {format_count(len(indices), 'test example')}, {int(is_anomaly.sum()):,} of them "
        f"anomalous. Each method flags its top {flagged_count:,}."
    )
    if (
        chosen >= 0
        and (context.data.train_labels is not None)
        and chosen in context.data.train_labels
    ):
        note += " The class was in the training data: hold it out for a fair test."
    verdict = render_tag("p", render_tag("b", _describe_winner(results)))
    return PanelOutput(note, html=verdict + table, controls=select)


def _describe_winner(results: dict[str, Detection]) -> str:
    best_auc = max(result.auc for result in results.values())
    winners = [name for name, result in results.items() if result.auc > best_auc - TIE_MARGIN]
    if best_auc <= 0.5:
        return "No method beats chance, which is an AUC of 0.5."
    if len(winners) > 1:
        return f"{', '.join(winners[:-1])} and {winners[-1]} tie on AUC."
    return f"{winners[0]} wins on AUC."
