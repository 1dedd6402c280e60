"""Panels for a sparse code."""
