"""Child processes that listen on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

HOST = "127.0.0.1"


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def wait_until(condition: Callable[[], object], what: str, *, seconds: float = 120, every: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(every)


class Daemon:
    """A program that serves a port. Creating one returns once the port is open."""

    def __init__(self, command: Sequence[str | Path], port: int, log: Path, env: Mapping[str, str] | None = None):
        self._port = port
        self._log = log
        with log.open("ab") as output:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env)
        try:
            wait_until(self._listens, f"{command[0]} to listen", every=0.002)
        except BaseException:
            self.kill()
            raise

    def _listens(self) -> bool:
        if self._process.poll() is not None:
            raise self._failure()
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self._port)) == 0

    def _failure(self) -> RuntimeError:
        tail = self._log.read_text(errors="replace")[-4000:]
        return RuntimeError(f"process ended with status {self._process.returncode}; {self._log} ends:\n{tail}")

    def stop(self) -> None:
        """Asks for a clean shutdown, and insists on one."""
        self._process.terminate()
        if self._process.wait(timeout=120) != 0:
            raise self._failure()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def cpu_seconds(self) -> float:
        """User and system time of all threads so far. Linux only."""
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_memory(self) -> int:
        """The most bytes that were ever resident. Linux only."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
