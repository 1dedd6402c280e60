"""Panels that control an experiment."""
