"""Measurements of codes and networks. Nothing here trains."""
