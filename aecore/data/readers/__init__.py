"""Parsers for user-supplied tables, arrays and images."""
