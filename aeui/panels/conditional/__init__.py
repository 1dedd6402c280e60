"""Panels for a model that is given each example's class."""
