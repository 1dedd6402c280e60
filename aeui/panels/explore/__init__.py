"""The Explore page: every example of a run, on a map with an inspector."""
