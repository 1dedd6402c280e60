"""Superposition, and the features of a sparse code."""
