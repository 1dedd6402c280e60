"""A download mirror on loopback, with an MNIST of two images for each split."""

import gzip
import hashlib
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

lazy from torchvision.datasets import MNIST

IMAGES = gzip.compress(struct.pack(">4i", 2051, 2, 28, 28) + bytes(2 * 784))
LABELS = gzip.compress(struct.pack(">2i", 2049, 2) + bytes([3, 7]))


def get_archive(name):
    return IMAGES if "images" in name else LABELS


class MirrorHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault, content = self.server.fault, get_archive(self.path)
        if fault == "missing":
            self.send_error(404)
        elif fault != "no response":
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:10] if fault else content)
        if fault in ("no response", "stalled body"):
            self.server.stop_event.wait(60)

    def log_message(self, *args):
        pass


@contextmanager
def serve_mnist_mirror(monkeypatch):
    """Make it torchvision's only mirror. Set the yielded server's `fault` to make it fail."""
    with ThreadingHTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.fault, server.stop_event = None, threading.Event()
        resources = [(n, hashlib.md5(get_archive(n)).hexdigest()) for n, _ in MNIST.resources]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(MNIST, "mirrors", [f"http://127.0.0.1:{server.server_port}/"])
        monkeypatch.setattr(MNIST, "resources", resources)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.stop_event.set()
            server.shutdown()
