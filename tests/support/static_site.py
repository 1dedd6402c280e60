"""A plain file server on loopback, which neither compresses nor rewrites anything."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self


class _FileHandler(SimpleHTTPRequestHandler):
    server: StaticServer

    def do_GET(self) -> None:
        self.server.requested_paths.append(Path(self.translate_path(self.path)))
        super().do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class StaticServer(ThreadingHTTPServer):
    def __init__(self, directory: Path) -> None:
        super().__init__(("127.0.0.1", 0), partial(_FileHandler, directory=str(directory)))
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requested_paths: list[Path] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.shutdown()
        self.server_close()
