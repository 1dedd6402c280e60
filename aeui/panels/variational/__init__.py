"""Panels for a variational model: KL terms, posteriors and the evidence bound."""
