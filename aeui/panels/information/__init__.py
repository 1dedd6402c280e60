"""Panels without a run, driven by sliders: divergences and variational inference."""
