"""Class mode's own routes: signing in, the class WebSocket, and the voting page."""
