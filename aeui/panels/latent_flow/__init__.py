"""Panels of the flow from noise to the codes: its paths and its samples."""
