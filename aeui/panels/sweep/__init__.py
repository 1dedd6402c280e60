"""Panels and figures of a hyperparameter sweep."""
