"""Downloadable files made from a run at the displayed step."""
