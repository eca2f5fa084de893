"""An HTTP/1.1 client lean enough to time answers that take 100 microseconds."""

import socket
from http import HTTPStatus

from peers.process import HOST


class HTTPError(Exception):
    def __init__(self, status: int, body: bytes):
        super().__init__(f"HTTP {status}: {body.decode(errors='replace')}")
        self.status = status


def encode_request(method: str, path: str, body: bytes = b"") -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return head.encode() + b"\r\n\r\n" + body


class Connection:
    """One kept-alive connection, with one request in flight at most."""

    def __init__(self, port: int):
        self.socket = socket.create_connection((HOST, port), timeout=900)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader = self.socket.makefile("rb")

    def close(self) -> None:
        self._reader.close()
        self.socket.close()

    def call(self, request: bytes) -> bytes:
        self.socket.sendall(request)
        return self.receive()

    def receive(self) -> bytes:
        """Reads the body of the next reply, raising HTTPError unless it is a success."""
        status = int(self._line().split()[1])
        length, chunked = 0, False
        while line := self._line():
            if line.startswith(b"Content-Length:"):
                length = int(line.partition(b":")[2])
            elif line == b"Transfer-Encoding: chunked":
                chunked = True
        body = self._chunks() if chunked else self._reader.read(length)
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise HTTPError(status, body)
        return body

    def _chunks(self) -> bytes:
        chunks = []
        while size := int(self._line(), 16):
            chunks.append(self._reader.read(size))
            self._line()
        while self._line():  # trailers
            pass
        return b"".join(chunks)

    def _line(self) -> bytes:
        if not (line := self._reader.readline()):
            raise ConnectionError("the server closed the connection")
        return line[:-2]
