"""Panels that show a network's outputs, filters and response to noise."""
