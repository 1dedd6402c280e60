"""Panels for layerwise pretraining and deep classifiers."""
