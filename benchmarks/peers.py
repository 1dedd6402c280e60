"""Training speed against a textbook loop, Pythae and the CPU's matrix-product rate.

All train the 784-400-20 VAE on full MNIST, with Adam and the same number of threads.
"""

import argparse
import contextlib
import io
import logging
import time
import timeit
from collections.abc import Callable
from functools import partial
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from pythae.data.datasets import BaseDataset
from pythae.models import VAE, VAEConfig
from pythae.models.base.base_utils import ModelOutput
from pythae.models.nn import BaseDecoder, BaseEncoder
from pythae.trainers import BaseTrainer, BaseTrainerConfig
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from aecore import Config, Run, load_data, train
from aecore.devices import NATIVE_BFLOAT16
from aecore.paths import get_home_directory
from aecore.randomness import create_generator
from aecore.training.computation import configure_arithmetic, select_computation
from aecore.training.plan import Plan
from aecore.training.trainer import Trainer, create_initial_state
from benchmarks.published import compute_variational_loss
from benchmarks.reporting import Results, print_results

TARGET_LOSS, MAX_TEXTBOOK_EPOCHS = 105.6, 10
CONFIG = Config.preset("paper-vae")
PRECISION_LABELS = {"auto": "default", "float32": "float32"}
PIXEL_COUNT, HIDDEN_SIZE, CODE_SIZE = 784, 400, 20
MATRIX_SIZE = 1536  # of the square product that measures the CPU's rate
# Two operations per weight, in three products: forward, and a gradient for each factor. The first
# layer's input needs no gradient.
FLOP_PER_SAMPLE = 2 * (5 * PIXEL_COUNT * HIDDEN_SIZE + 9 * HIDDEN_SIZE * CODE_SIZE)


class Measurement(NamedTuple):
    seconds: float
    value: float  # a loss, or the shortest time of a matrix product


class Encoder(BaseEncoder):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(PIXEL_COUNT, HIDDEN_SIZE)
        self.mean, self.log_variance = (
            nn.Linear(HIDDEN_SIZE, CODE_SIZE),
            nn.Linear(HIDDEN_SIZE, CODE_SIZE),
        )

    def forward(self, x: Tensor) -> Any:
        h = self.hidden(x.flatten(1)).relu()
        return ModelOutput(embedding=self.mean(h), log_covariance=self.log_variance(h))


class Decoder(BaseDecoder):
    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.output = (
            nn.Linear(CODE_SIZE, HIDDEN_SIZE),
            nn.Linear(HIDDEN_SIZE, PIXEL_COUNT),
        )

    def forward(self, z: Tensor) -> Any:
        return ModelOutput(reconstruction=self.output(self.hidden(z).relu()).sigmoid())


def time_textbook_loop(seed: int) -> Measurement:
    """Time training until TARGET_LOSS or the last epoch. The value is the test loss by then."""
    torch.manual_seed(seed)
    images = datasets.MNIST(get_home_directory() / "data", transform=transforms.ToTensor())
    encoder, decoder, test_images = Encoder(), Decoder(), load_data("mnist").test
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=0.001)

    def compute_loss(x: Tensor) -> Tensor:
        mean, log_variance = encoder(x).values()
        x_hat = decoder(mean + (0.5 * log_variance).exp() * torch.randn_like(mean)).reconstruction
        kl = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum()
        return F.binary_cross_entropy(x_hat, x.flatten(1), reduction="sum") + kl

    seconds = 0.0
    for _ in range(MAX_TEXTBOOK_EPOCHS):
        start_time = time.perf_counter()
        for x, _ in DataLoader(images, batch_size=128, shuffle=True):
            optimiser.zero_grad()
            compute_loss(x).backward()
            optimiser.step()
        seconds += time.perf_counter() - start_time
        with torch.no_grad():
            loss = compute_loss(test_images).item() / len(test_images)
        if loss <= TARGET_LOSS:
            break
    return Measurement(seconds, loss)


def time_run(precision: str, seed: int) -> Measurement:
    """Time a whole run, its set-up and its records included. The value is the test loss."""
    dataset, config = load_data("mnist"), CONFIG.replace_settings(precision=precision, seed=seed)
    start_time = time.perf_counter()
    run = train(config, dataset, progress=False, device="cpu", threads=torch.get_num_threads())
    return Measurement(time.perf_counter() - start_time, compute_variational_loss(run))


def time_epoch(precision: str, seed: int) -> Measurement:
    """Time only the steps of one epoch, as for Pythae. The value is the last batch's loss."""
    dataset = load_data("mnist")
    plan = Plan(CONFIG.replace_settings(precision=precision, seed=seed), len(dataset.train))
    computation = select_computation(plan.config, dataset.schema, "cpu", torch.get_num_threads())
    trainer = Trainer(create_initial_state(plan, dataset), dataset, computation)
    with configure_arithmetic(computation.threads):
        start_time = time.perf_counter()
        loss_terms = [trainer.take_step(plan) for _ in range(plan.steps_per_epoch)]
        return Measurement(time.perf_counter() - start_time, sum(loss_terms[-1].values()))


def time_pythae_epoch(seed: int) -> Measurement:
    """Time one epoch of its trainer, without set-up or saving. The value is the training loss."""
    x = load_data("mnist").train
    model_config = VAEConfig(
        input_dim=(PIXEL_COUNT,), latent_dim=CODE_SIZE, reconstruction_loss="bce"
    )
    logging.disable(logging.INFO)
    with TemporaryDirectory() as output_directory, contextlib.redirect_stderr(io.StringIO()):
        trainer_config = BaseTrainerConfig(
            output_dir=output_directory,
            per_device_train_batch_size=CONFIG.batch_size,
            no_cuda=True,
            seed=seed,
        )
        model, images = VAE(model_config, Encoder(), Decoder()), BaseDataset(x, torch.zeros(len(x)))
        trainer = BaseTrainer(model, images, training_config=trainer_config)
        trainer.prepare_training()
        start_time = time.perf_counter()
        loss = trainer.train_step(epoch=1)
        return Measurement(time.perf_counter() - start_time, loss)


def time_matrix_product(precision: str, seed: int) -> Measurement:
    """Time a large square product in Torch's fastest backend: the mean, and the shortest."""
    dtype = torch.bfloat16 if NATIVE_BFLOAT16 and precision == "auto" else torch.float32
    a, b = torch.randn(2, MATRIX_SIZE, MATRIX_SIZE, dtype=dtype, generator=create_generator(seed))
    factors = [a, a.to_mkldnn()] if torch.backends.mkldnn.is_available() else [a]
    timings = [timeit.repeat(partial(F.linear, f, b), number=1, repeat=51)[1:] for f in factors]
    return Measurement(min(map(fmean, timings)), min(map(min, timings)))


def collect_measurements(repeats: int, textbook_repeats: int) -> dict[str, list[Measurement]]:
    """Alternate between the workloads, with another seed in each round."""
    workloads: dict[str, Callable[[int], Measurement]] = {"Pythae": time_pythae_epoch}
    for precision in PRECISION_LABELS:
        workloads[f"run {precision}"] = partial(time_run, precision)
        workloads[f"epoch {precision}"] = partial(time_epoch, precision)
        workloads[f"product {precision}"] = partial(time_matrix_product, precision)
    workloads["textbook"] = time_textbook_loop
    measurements: dict[str, list[Measurement]] = {}
    for seed in range(max(repeats, textbook_repeats)):
        for name, time_workload in workloads.items():
            if seed < (textbook_repeats if name == "textbook" else repeats):
                measurements.setdefault(name, []).append(time_workload(seed))
    return measurements


def run_benchmark(repeats: int = 5, textbook_repeats: int = 3) -> Results:
    dataset = load_data("mnist")
    torch.set_num_threads(Run(CONFIG, dataset, device="cpu").threads)
    measurements = collect_measurements(repeats, textbook_repeats)
    seconds = {name: median(m.seconds for m in values) for name, values in measurements.items()}

    def format_loss_range(name: str) -> str:
        losses = [measurement.value for measurement in measurements[name]]
        return f"{min(losses):.2f} to {max(losses):.2f} in {seconds[name]:.2f} s"

    results = {"Threads": str(torch.get_num_threads())}
    pythae_rate = len(dataset.train) / seconds["Pythae"]
    for precision, label in PRECISION_LABELS.items():
        summary = format_loss_range(f"run {precision}")
        if textbook_repeats:
            speedup = seconds["textbook"] / seconds[f"run {precision}"]
            summary += f", {speedup:.1f}× sooner than the textbook loop's "
            summary += format_loss_range("textbook")
        sample_rate = len(dataset.train) / seconds[f"epoch {precision}"]
        flop_rate, product_flop = sample_rate * FLOP_PER_SAMPLE, 2 * MATRIX_SIZE**3
        mean_rate = product_flop / seconds[f"product {precision}"]
        peak_rate = product_flop / min(m.value for m in measurements[f"product {precision}"])
        dtype_name = "bfloat16" if NATIVE_BFLOAT16 and precision == "auto" else "float32"
        results |= {
            f"Time to a test loss of {TARGET_LOSS}, {label}": summary,
            f"Samples a second at batch {CONFIG.batch_size}, {label}": (
                f"{sample_rate:,.0f}, {sample_rate / pythae_rate:.1f}× Pythae's {pythae_rate:,.0f}"
            ),
            f"Share of the matrix-product rate, {label}": (
                f"{flop_rate / mean_rate:.0%} of {mean_rate / 1e9:.0f} GFLOP/s in {dtype_name}; "
                f"{flop_rate / peak_rate:.0%} of the quickest product's {peak_rate / 1e9:.0f}"
            ),
        }
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--textbook-repeats", type=int, default=3, help="0 skips that slow loop")
    print_results(run_benchmark(**vars(parser.parse_args())))
