"""A livecube server, driven through its command line and its HTTP interface."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from http import HTTPStatus
from pathlib import Path
from typing import Any

import yaml

from peers import ROOT
from peers.connection import Connection, HTTPError, encode_request
from peers.kafka import Broker
from peers.process import HOST, Daemon, free_ports

PROGRAM = ROOT / "bin" / "livecube"
LAYERS = ("head", "sealed", "historical")

# The caller's own settings must not reach the server under test.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("LIVECUBE_")}
# How long a 503 is retried, as livecube's own commands do.
_PATIENCE = 30


def example_cube(name: str) -> dict[str, Any]:
    """Returns a cube of configs/, without its source."""
    cube: dict[str, Any] = yaml.safe_load((ROOT / "configs" / f"{name}.yaml").read_text())
    del cube["source"]
    return cube


def with_source(cube: dict[str, Any], broker: Broker, topic: str) -> dict[str, Any]:
    return cube | {"source": {"kafka": {"brokers": [broker.address], "topic": topic}}}


def query_request(sql: str, **options: object) -> bytes:
    return encode_request("POST", "/v1/query", json.dumps({"sql": sql, **options}).encode())


class Server:
    """One node with its files in a folder. It can be stopped and started again."""

    def __init__(self, folder: Path, *flags: str):
        folder.mkdir(exist_ok=True)
        self.data = folder / "data"
        self._log = folder / "server.log"
        self._flags = flags
        self.start()

    def start(self) -> None:
        (self.port,) = free_ports(1)
        command = [str(PROGRAM), "serve", f"--data={self.data}", f"--listen={HOST}:{self.port}", *self._flags]
        self.daemon = Daemon(command, self.port, self._log, _ENVIRONMENT)

    def connect(self) -> Connection:
        return Connection(self.port)

    def call(self, request: bytes) -> Any:
        """Returns the decoded reply, with decimals kept exact."""
        deadline = time.monotonic() + _PATIENCE
        with closing(self.connect()) as connection:
            while True:
                try:
                    return json.loads(connection.call(request) or "null", parse_float=Decimal)
                except HTTPError as error:
                    if error.status != HTTPStatus.SERVICE_UNAVAILABLE or time.monotonic() > deadline:
                        raise
                time.sleep(0.005)

    def query(self, sql: str, **options: object) -> Any:
        return self.call(query_request(sql, **options))

    def rows(self, sql: str, **options: object) -> list[list[Any]]:
        rows: list[list[Any]] = self.query(sql, **options)["rows"]
        return rows

    def apply(self, cube: dict[str, Any]) -> None:
        self.call(encode_request("PUT", f"/v1/tables/{cube['cube']}", json.dumps(cube).encode()))

    def table(self, name: str) -> Any:
        return self.call(encode_request("GET", f"/v1/tables/{name}"))

    def seal(self, name: str) -> None:
        self.call(encode_request("POST", f"/v1/tables/{name}/seal"))

    def compact(self, name: str) -> None:
        self.call(encode_request("POST", f"/v1/tables/{name}/compact"))

    def layers(self, name: str) -> dict[str, int]:
        """Returns the rows of each layer that has any."""
        sql = 'SELECT layer, sum("rows") FROM system.segments WHERE table_name = $1 AND "rows" > 0 GROUP BY 1'
        return {layer: int(rows) for layer, rows in self.rows(sql, params=[name])}

    @contextmanager
    def spawn(self, command: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a client command against this server. It must succeed by the end of the block."""
        line = [str(PROGRAM), command, f"--server=http://{HOST}:{self.port}", *arguments]
        with subprocess.Popen(line, stdout=subprocess.PIPE, env=_ENVIRONMENT) as process:
            try:
                yield process
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, line)

    def run(self, command: str, *arguments: str) -> bytes:
        """Returns what a client command prints."""
        with self.spawn(command, *arguments) as process:
            return process.communicate()[0]


@contextmanager
def run_server(folder: Path, *flags: str) -> Iterator[Server]:
    server = Server(folder, *flags)
    try:
        yield server
    finally:
        server.daemon.kill()
