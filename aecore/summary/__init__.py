"""How a run displays itself: as one line of text, and as static HTML in a notebook."""
