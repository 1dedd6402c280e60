"""Panels of a vector-quantised code: its codebook, its tokens and their use."""
