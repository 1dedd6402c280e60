"""Principal components: the linear baseline, and 2-D projections of large codes."""

from functools import cached_property

import torch
from torch import Tensor
lazy from sklearn.utils.extmath import randomized_svd

# With more features, the d × d covariance is too expensive, so a randomized SVD is used.
MAX_EXACT_FEATURES = 2048
# Up to this width, few examples are still decomposed exactly, through their n × n Gram matrix.
MAX_GRAM_FEATURES, MAX_GRAM_ROW_COUNT, GRAM_COMPONENT_COUNT = 4096, 2048, 512
SAMPLED_ROW_COUNT, SAMPLED_COMPONENT_COUNT = 4000, 128


class PCA:
    """Fitted on the training split and evaluated on held-out examples, like the networks.

    Each `size` parameter is a code size: the number of leading components to use.
    """

    def __init__(self, train: Tensor, probe: Tensor) -> None:
        self.mean, self._probe = train.mean(0), probe
        if train.shape[1] <= MAX_EXACT_FEATURES:
            centred_blocks = (block - self.mean for block in train.split(4096))
            scatter = torch.zeros(len(self.mean), len(self.mean), dtype=torch.float64)
            for block in centred_blocks:
                scatter += block.T @ block
            variances, directions = torch.linalg.eigh(scatter / len(train))
            self.components, self.top_variance = directions.flip(1).T.float(), variances[-1].item()
        elif train.shape[1] <= MAX_GRAM_FEATURES and len(train) <= MAX_GRAM_ROW_COUNT:
            centred = train - self.mean
            variances, scores = torch.linalg.eigh((centred @ centred.T).double() / len(train))
            directions = centred.T @ scores.flip(1)[:, :GRAM_COMPONENT_COUNT].float()
            # QR normalises them, and completes the basis if the data's rank is lower.
            self.components = torch.linalg.qr(directions).Q.T.contiguous()
            self.top_variance = variances[-1].item()
        else:
            sample = train[:: -(-len(train) // SAMPLED_ROW_COUNT)] - self.mean
            _, singular_values, components = randomized_svd(
                sample.numpy(), SAMPLED_COMPONENT_COUNT, n_iter=4, random_state=0
            )
            self.components = torch.from_numpy(components)
            self.top_variance = float(singular_values[0]) ** 2 / len(sample)

    def supports_size(self, size: int) -> bool:
        """Return whether enough components were fitted for a code of this size."""
        return min(size, len(self.mean)) <= len(self.components)

    def encode(self, x: Tensor, size: int) -> Tensor:
        return (x - self.mean) @ self.components[:size].T

    def decode(self, z: Tensor) -> Tensor:
        return z @ self.components[: z.shape[1]] + self.mean

    def compute_error(self, x: Tensor, size: int) -> float:
        """Return the squared reconstruction error per example."""
        return (self.decode(self.encode(x, size)) - x).square().sum(1).mean().item()

    @cached_property
    def probe_scores(self) -> Tensor:
        return self.encode(self._probe, len(self.components))

    @cached_property
    def _probe_errors(self) -> list[float]:
        total = (self._probe - self.mean).double().square().sum(1).mean()
        return (total - self.probe_scores.double().square().mean(0).cumsum(0)).clamp(min=0).tolist()

    def get_probe_error(self, size: int) -> float | None:
        return self._probe_errors[:size][-1] if self.supports_size(size) else None


def compute_principal_angles(a: Tensor, b: Tensor) -> Tensor:
    """Return the angles between the row spaces of `a` and `b`, in degrees, ascending."""
    basis_a, basis_b = (torch.linalg.qr(rows.double().T).Q for rows in (a, b))
    return torch.linalg.svdvals(basis_a.T @ basis_b).clamp(max=1).acos().rad2deg()


def fit_stable_plane(codes: Tensor, anchor: Tensor) -> Tensor:
    """Return orthonormal axes [code size, 2] of a plane in which `codes` have high variance.

    Exact principal axes change sign and order between frames. One power iteration from `anchor`
    [n, 2], a fixed embedding of the same examples, approximates them and is continuous in `codes`.
    """
    centred = (codes - codes.mean(0)).double()
    axes = centred.T @ anchor.double()
    for iteration in range(2):
        if iteration:
            axes = centred.T @ (centred @ axes)
        u, _, vh = torch.linalg.svd(axes, full_matrices=False)
        axes = u @ vh
    return axes.float()
