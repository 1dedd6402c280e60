"""The table of file formats that a run can be exported in, at `run.step`."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

from aecore import Run
from aecore.data import get_dataset_inputs
from aecore.portable import export_bytes
from aecore.storage.codes_csv import create_codes_csv
from aeui.export.animation import create_training_gif

RUN_FILE_NOTICE = "The run file of a pretrained run holds reconstructed examples of its data."


class ExportFormat(NamedTuple):
    label: str
    suffix: str  # of the file name
    help: str
    create: Callable[[Run], bytes]


def _create_codes_file(run: Run) -> bytes:
    run = copy(run)  # the original may train while the file is written
    scorer = None if run.config.classifier else run.scorer
    return create_codes_csv(get_dataset_inputs(run.data), run.network, run.depth, scorer)


EXPORT_FORMATS: dict[str, ExportFormat] = {
    "codes": ExportFormat(
        "Codes",
        "-codes.csv",
        "Each example's code, label, reconstruction error and anomaly score.",
        _create_codes_file,
    ),
    "animation": ExportFormat(
        "Animation",
        ".gif",
        "The training up to this step as a GIF, for slides.",
        create_training_gif,
    ),
    "run": ExportFormat(
        "Run file",
        ".aerun",
        f"Opens here again, in Python, or with aelab encode. {RUN_FILE_NOTICE}",
        Run.to_bytes,
    ),
    "model": ExportFormat(
        "PyTorch model", "-model.zip", "Encoder and decoder for plain PyTorch.", export_bytes
    ),
}
