"""The front ends: the Streamlit app, the command line, and plots for notebooks."""

# The lazy import needs Torch, which `aelab --help` must not wait for.
lazy from aeui.notebook.panels import plot

__all__ = ["plot"]
