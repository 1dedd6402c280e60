"""Panels that compare a network with PCA."""
