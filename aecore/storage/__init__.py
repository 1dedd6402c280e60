"""File formats: run files, data set files and code tables."""
