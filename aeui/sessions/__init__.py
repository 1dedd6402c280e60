"""The server-side state of each browser tab, and the frames rendered from it."""
