"""The training plan, the training loop, and snapshots of its results."""
