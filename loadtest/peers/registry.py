"""As much of a schema registry as a consumer uses."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from peers.process import HOST


class Registry(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.schemas: dict[str, dict[str, str]] = {}
        self.available = True

    def register(self, text: str, kind: str = "AVRO") -> bytes:
        """Returns what the schema's records start with."""
        number = len(self.schemas) + 1
        self.schemas[f"/schemas/ids/{number}"] = {"schema": text, "schemaType": kind}
        return b"\0" + number.to_bytes(4, "big")


class _Handler(BaseHTTPRequestHandler):
    server: Registry

    def do_GET(self) -> None:
        schema = self.server.schemas.get(self.path.partition("?")[0])
        status = 503 if not self.server.available else 200 if schema else 404
        answers = {200: schema, 404: {"error_code": 40403, "message": "Schema not found"}, 503: {}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answers[status]).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def run_registry() -> Iterator[Registry]:
    with Registry() as registry:
        threading.Thread(target=registry.serve_forever).start()
        try:
            yield registry
        finally:
            registry.shutdown()
