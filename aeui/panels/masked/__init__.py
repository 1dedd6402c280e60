"""Panels for a model that fills in hidden patches."""
