"""Nonlinear 2-D embeddings that need no network: t-SNE and UMAP."""

import torch
from torch import Tensor
lazy from sklearn.manifold import TSNE
lazy from torchdr import UMAP

MIN_POINT_COUNT = 5
TSNE_PERPLEXITY, UMAP_NEIGHBOUR_COUNT = 30, 15
ITERATION_COUNT = 500


def fit_tsne(x: Tensor) -> Tensor:
    """Embed at least MIN_POINT_COUNT rows of `x`. Constant rows all get the origin."""
    if not x.std(0).any():
        return torch.zeros(len(x), 2)
    perplexity = min(TSNE_PERPLEXITY, (len(x) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=ITERATION_COUNT, random_state=0)
    return torch.from_numpy(tsne.fit_transform(_pad_columns(x).numpy()))


def fit_umap(x: Tensor) -> Tensor:
    """Like `fit_tsne`."""
    if not x.std(0).any():
        return torch.zeros(len(x), 2)
    umap = UMAP(
        n_neighbors=min(UMAP_NEIGHBOUR_COUNT, len(x) - 2),
        max_iter=ITERATION_COUNT,
        device="cpu",
        backend=None,
        distributed=False,
        process_duplicates=False,
    )
    # `random_state` would also enable cuDNN's benchmark mode, in which replays are not exact.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return umap.fit_transform(_pad_columns(x)).detach()


def _pad_columns(x: Tensor) -> Tensor:
    """Both methods start from two principal components, so they need two columns."""
    return torch.nn.functional.pad(x, (0, max(2 - x.shape[1], 0)))
