"""Panels that show the architecture and the objective."""
