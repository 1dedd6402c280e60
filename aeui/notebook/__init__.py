"""The app's panels as objects that a notebook displays."""
