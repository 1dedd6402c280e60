"""Panels that show the latent space and decode positions in it."""
