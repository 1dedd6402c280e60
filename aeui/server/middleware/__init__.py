"""ASGI middleware that runs before every route, in the order that app.py lists."""
