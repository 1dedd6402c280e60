"""The examples above the anomaly threshold as a CSV file, in the order of their scores."""

from collections.abc import Iterator

from aecore.data.columns import list_columns
from aecore.storage.codes_csv import (
    encode_csv,
    escape_formula,
    format_feature_columns,
    get_identifier_columns,
    get_source_columns,
    make_header_unique,
)
from aeui.panels.anomalies.causes import MAX_LISTED_CAUSES, list_cells
from aeui.panels.anomalies.ranking import get_log_threshold, get_ranking, get_source, split_indices
from aeui.panels.base import PanelContext, has_image_data

MAX_EXPLAINED_ROWS = 10_000  # a row's causes take several passes for each of its cells


def create_anomalies_csv(context: PanelContext) -> bytes:
    """A table's rows also get their causes, and their values as the network received them."""
    return encode_csv(_iterate_rows(context))


def _iterate_rows(context: PanelContext) -> Iterator[list[str]]:
    snapshot, source, ranking = context.snapshot, get_source(context), get_ranking(context)
    schema, (inputs, source_rows) = context.data.schema, source.get_source_rows()
    text_columns = [*get_source_columns(inputs).items(), *get_identifier_columns(inputs).items()]
    header = ["rank", "anomaly_score", *(name for name, _ in text_columns)]
    if not has_image_data(snapshot):
        header += ["causes", *(column.name for column in list_columns(schema))]
    yield make_header_unique(header)
    flagged_count = ranking.count_flagged(get_log_threshold(context))
    rank, scores = 0, ranking.scores[:flagged_count].tolist()
    for indices in split_indices(snapshot, ranking.indices[:flagged_count]):
        x, table_columns = source.select_examples(indices), []
        if not has_image_data(snapshot):
            explained = x[: max(MAX_EXPLAINED_ROWS - rank, 0)]
            rows = (
                list_cells(snapshot.scorer, explained, MAX_LISTED_CAUSES) if len(explained) else []
            )
            causes = [" | ".join(str(cell) for cell in row if cell.is_cause) for row in rows]
            table_columns = [
                causes + [""] * (len(x) - len(rows)),
                *format_feature_columns(x, schema),
            ]
        for row, *cells in zip(source_rows[indices].tolist(), *table_columns, strict=True):
            score, rank = scores[rank], rank + 1
            texts = [values[row] for _, values in text_columns] + cells
            yield [str(rank), f"{score:.8g}", *map(escape_formula, texts)]
