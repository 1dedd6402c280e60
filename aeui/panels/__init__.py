"""Panels: pure functions from snapshots to figures and HTML. None imports Streamlit."""
