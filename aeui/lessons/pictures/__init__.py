"""Drawings that explain a lesson's idea. They read settings and data, and never a run's weights."""
