"""The encoder and decoder as `torch.export` programs, which PyTorch loads without this package."""

import io
import logging
import subprocess
import sys
import tempfile
import threading
import zipfile
from math import prod
from pathlib import Path
from typing import Literal, cast

import torch
from safetensors.torch import load, save
from torch import Tensor

from aecore.config.settings import Config
from aecore.data import Schema
from aecore.errors import LabError
from aecore.models.flow import integrate_flow
from aecore.models.layers import LayerStack
from aecore.models.network import Network
from aecore.models.quantisation import look_up_tokens, split_tokens
from aecore.module import NetworkModule
from aecore.run import Run
from aecore.training.replay import RERUN_NOTICE

logger = logging.getLogger(__name__)

type Part = Literal["encoder", "decoder", "flow"]

USAGE = """\
encode, decode = (torch.export.load(f"{name}.pt2").module() for name in ("encoder", "decoder"))
z = encode(x); x_hat = decode(z)  # x is float32 [n, features]; an image is flat, channels first
In preprocessing.json, x = (value - offset) / scale; if those are empty, x is pixels in 0..1.
Each of its categorical_columns is one-hot in x, and holds the categories' probabilities in x_hat.
"""
EXPORT_TIMEOUT_SECONDS = 300

_export_lock = threading.Lock()  # each export's subprocess loads its own copy of Torch


def export_bytes(run: Run) -> bytes:
    """A zip of `run.encode` and `run.decode` at `run.step`, with the data's preprocessing.

    During layerwise pretraining it contains only the layers that training has reached. A flow
    is included once its stage has begun.
    """
    network = run.network
    parts: list[Part] = ["encoder", "decoder"]
    if run.stage.task == "flow":
        parts.append("flow")
    with _export_lock, tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        (directory / "weights").write_bytes(save(network.weights))
        (directory / "config.json").write_text(network.config.model_dump_json(), "utf-8")
        (directory / "preprocessing.json").write_text(run.schema.model_dump_json(indent=1), "utf-8")
        (directory / "README.txt").write_text(_create_readme(run), "utf-8")
        _run_export_process(directory, run.depth, parts)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for filename in (
                *(f"{part}.pt2" for part in parts),
                "preprocessing.json",
                "README.txt",
            ):
                archive.write(directory / filename, filename)
        return buffer.getvalue()


def _create_readme(run: Run) -> str:
    network, config = run.network, run.config
    arguments, lines = ", labels" * config.conditional, []
    if config.conditional:
        lines.append("labels is int64 [n]: indices into the classes in preprocessing.json.")
    if config.quantised:
        lines.append(
            f"z is quantised: each z[i].view({config.token_size}, -1)[:, t] is a row of "
            "encode.codebook."
        )
    if run.stage.task == "flow":
        lines.append(
            f'To sample: z = torch.export.load("flow.pt2").module()'
            f"(torch.randn(n, {network.code_size}){arguments})"
        )
    lines.append(f"These are the weights at step {run.step} of {run.plan.steps}.")
    lines += [RERUN_NOTICE] * run.is_rerun
    if run.depth < network.depth:
        lines.append(
            f"Pretraining is incomplete: the encoder has {run.depth} of {network.depth} layers."
        )
    usage = USAGE.replace("(x)", f"(x{arguments})").replace("(z)", f"(z{arguments})")
    return usage + "".join(f"{line}\n" for line in lines)


def _run_export_process(directory: Path, depth: int, parts: list[Part]) -> None:
    """Call `_write_programs` in a subprocess, because tracing changes Torch's global state."""
    try:
        subprocess.run(
            [sys.executable, "-m", "aecore.portable", directory, str(depth), *parts],
            cwd=Path(__file__).parent.parent,
            capture_output=True,
            check=True,
            timeout=EXPORT_TIMEOUT_SECONDS,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        stderr = (error.stderr or b"").decode(errors="replace")
        logger.exception("The export process failed. Its stderr:\n%s", stderr)
        if isinstance(error, subprocess.TimeoutExpired):
            cause = f"timed out after {EXPORT_TIMEOUT_SECONDS} s"
        else:
            cause = f"exited with status {error.returncode}"
        raise LabError(
            f"Torch could not export this network: the process {cause}. Save the run instead."
        ) from error


class _ExportModule(NetworkModule):
    """One part of the first `depth` layers, with only the weights that it uses."""

    def __init__(self, network: Network, part: Part, depth: int) -> None:
        super().__init__(network, _list_used_weights(network, part, depth))
        self.part, self.depth = part, depth
        self.requires_grad_(False)

    def forward(self, x: Tensor, labels: Tensor | None = None) -> Tensor:
        # Network's overrides and `find_tokens` branch on the batch size, which must stay symbolic.
        network = self.bind_network()
        if self.part == "decoder":
            return LayerStack.decode(network, x, self.depth, labels)
        if self.part == "flow":
            z = integrate_flow(network.weights, x, labels)[-1]
        else:
            z = LayerStack.encode(network, x, self.depth, labels)
        if not self.config.quantised:
            return z
        codebook, vectors = network.weights["codebook"], split_tokens(z, self.config.token_size)
        tokens = (codebook.square().sum(1) - 2 * vectors @ codebook.T).argmin(2)
        return look_up_tokens(tokens, codebook)


def _list_used_weights(network: Network, part: Part, depth: int) -> list[str]:
    if part == "flow":
        return [name for name in network.weights if name.startswith(("flow", "codebook"))]
    prefixes = ["mean", "codebook"] if part == "encoder" else []
    for index in range(depth):
        prefixes += [f"{part}.{index}.", *[f"encoder.{index}.weight"] * network.config.tied]
    return [name for name in network.weights if name.startswith(tuple(prefixes))]


def _write_programs(directory: Path, depth: int, parts: list[Part]) -> None:
    config = Config.model_validate_json((directory / "config.json").read_bytes())
    schema = Schema.model_validate_json((directory / "preprocessing.json").read_bytes())
    network = Network(config, schema, load((directory / "weights").read_bytes()))
    for part in parts:
        width = schema.features if part == "encoder" else prod(network.shapes[depth])
        arguments = (torch.zeros(2, width), *[torch.zeros(2).long()] * config.conditional)
        program = torch.export.export(
            _ExportModule(network, part, depth),
            arguments,
            dynamic_shapes=({0: torch.export.Dim.DYNAMIC},) * len(arguments),  # any batch size
        )
        program.example_inputs = None  # they would be pickled
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)  # it contains local file paths
        with (directory / f"{part}.pt2").open("wb") as file:
            torch.export.save(program, file)


if __name__ == "__main__":
    _write_programs(Path(sys.argv[1]), int(sys.argv[2]), cast(list[Part], sys.argv[3:]))
