"""Published results on full MNIST, against the `paper-` presets."""

import time
from collections.abc import Callable

import torch
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F

from aecore import Config, Run, load_data, train
from aecore.randomness import create_generator
from benchmarks.reporting import Results, print_results


def compute_squared_error(run: Run) -> float:
    x = run.data.test
    return (run.decode(run.encode(x)) - x).square().sum(1).mean().item()


def compute_variational_loss(run: Run) -> float:
    """Cross-entropy on grey pixels plus KL, with one sampled code for each test image."""
    x = run.data.test
    mean, log_variance = run.posterior(x)
    posterior = Normal(mean, (0.5 * log_variance).exp())
    z = mean + posterior.scale * torch.randn(mean.shape, generator=create_generator(0, "benchmark"))
    cross_entropy = F.binary_cross_entropy(run.decode(z), x, reduction="sum")
    return (cross_entropy + kl_divergence(posterior, Normal(0, 1)).sum()).item() / len(x)


def compute_accuracy_percent(run: Run) -> float:
    assert run.data.test_labels is not None
    is_correct = run.classify(run.data.test).argmax(1) == run.data.test_labels
    return 100 * is_correct.float().mean().item()


# By preset: the metric's name, its published value, and the function that computes it.
PUBLISHED_RESULTS: dict[str, tuple[str, str, Callable[[Run], float]]] = {
    "paper-vae": ("cross-entropy + KL", "105.6", compute_variational_loss),
    "paper-stacked": ("accuracy in %", "97.6", compute_accuracy_percent),
    "paper-deep": ("squared error", "3.00", compute_squared_error),
}


def run_benchmark() -> Results:
    dataset = load_data("mnist")
    start_time = time.perf_counter()
    error = dataset.pca.compute_error(dataset.test, 30)
    value = f"{error:.2f} (published 13.87), {time.perf_counter() - start_time:.1f} s"
    results = {"PCA, 30 components: squared error": value}
    for preset, (metric_name, published_value, compute_metric) in PUBLISHED_RESULTS.items():
        run = train(Config.preset(preset), dataset, progress=False, device="cpu")
        results[f"{preset}: {metric_name}"] = (
            f"{compute_metric(run):.2f} (published {published_value}), "
            f"{run.config.epochs} epochs, {run.seconds:.1f} s"
        )
    return results


if __name__ == "__main__":
    print_results(run_benchmark())
