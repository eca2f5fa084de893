"""A server is killed again and again under load, and must lose and double nothing."""

import json
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any

import pytest

from peers.connection import HTTPError
from peers.kafka import Broker, flush, run_broker
from peers.livecube import Server, query_request, run_server, with_source
from peers.process import wait_until

CUBE = {
    "cube": "sales",
    "time": "ts",
    "columns": {"ts": "timestamptz", "user_id": "text", "shop": "text", "amt": "bigint"},
    "measures": ["sum(amt)", "count(distinct user_id)"],
    "cuboids": [{"grain": "day", "by": ["shop"]}],
}
# So small that a kill often lands in a seal, a compaction or a merge.
FLAGS = ("--seal-rows=300", "--compact-rows=1000", "--seal-after=100ms", "--compact-after=1s")
PARTITIONS = 3
KILLS_PER_BROKER_RESTART = 50
TOTALS = """
SELECT count(*), coalesce(sum(amt), 0), count(DISTINCT user_id), (SELECT count(*) FROM system.rejects) FROM sales
"""


@dataclass
class Events:
    """Makes records, and keeps what they add up to."""

    random: random.Random
    rows: int = 0
    amount: int = 0
    rejects: int = 0
    users: set[str] = field(default_factory=set)

    def next(self) -> bytes:
        if self.random.random() < 0.01:
            self.rejects += 1
            return b'{"amt": "lots"}'
        user, amount = f"u{self.random.randrange(10 + self.rows)}", self.random.randrange(1000)
        self.rows, self.amount = self.rows + 1, self.amount + amount
        self.users.add(user)
        ts = 1_770_000_000 + self.random.randrange(40 * 86_400)
        return json.dumps({"ts": ts, "user_id": user, "shop": f"s{amount % 7}", "amt": amount}).encode()


def attempt(server: Server, request: bytes) -> Any:
    """Returns the reply, or None if the server is down or asks for patience."""
    try:
        with closing(server.connect()) as connection:
            return json.loads(connection.call(request))
    except HTTPError as error:
        if error.status != HTTPStatus.SERVICE_UNAVAILABLE:
            raise
    except (OSError, json.JSONDecodeError):  # killed before or while it answered
        pass
    return None


class Load:
    """A producer, an uploader and a reader, which run until `done` is set."""

    def __init__(self, server: Server, broker: Broker, topic: str):
        self._server, self._broker, self._topic = server, broker, topic
        self._produced, self._uploaded = Events(random.Random(1)), Events(random.Random(2))
        self.done = threading.Event()
        self.answers = 0

    def tasks(self) -> list[Callable[[], None]]:
        return [self._produce, self._upload, self._read]

    def expected(self) -> list[int]:
        a, b = self._produced, self._uploaded
        return [a.rows + b.rows, a.amount + b.amount, len(a.users | b.users), a.rejects + b.rejects]

    def _produce(self) -> None:
        producer = self._broker.producer({"log_level": 0, "reconnect.backoff.max.ms": 500})
        while not self.done.wait(0.01):
            for index in range(10 * PARTITIONS):
                producer.produce(self._topic, self._produced.next(), partition=index % PARTITIONS)
            while len(producer) > 10_000 and not self.done.is_set():
                producer.poll(0.1)
            producer.poll(0)
        flush(producer)

    def _upload(self) -> None:
        """Repeats each upload, under its key, until it is acknowledged."""
        while not self.done.wait(0.1):
            body = b"\n".join(self._uploaded.next() for _ in range(50))
            request = (
                "POST /v1/tables/sales/rows?skip_bad=true HTTP/1.1\r\nHost: localhost\r\n"
                f"Idempotency-Key: {self._uploaded.rows}\r\nContent-Length: {len(body)}\r\n\r\n"
            ).encode() + body
            deadline = time.monotonic() + 120
            while attempt(self._server, request) is None:
                assert time.monotonic() < deadline, "an upload was never acknowledged"
                time.sleep(0.02)

    def _read(self) -> None:
        last = [0, 0, 0, 0]
        while not self.done.wait(0.02):
            if reply := attempt(self._server, query_request(TOTALS)):
                totals = reply["rows"][0]
                assert all(now >= before for now, before in zip(totals, last, strict=True)), f"{last}, {totals}"
                last = totals
                self.answers += 1


def test_kills_lose_and_double_nothing(pytestconfig: pytest.Config, tmp_path: Path) -> None:
    kills: int = pytestconfig.getoption("kills")
    chance = random.Random(3)
    with run_broker(tmp_path / "kafka") as broker, run_server(tmp_path, *FLAGS) as server, ThreadPoolExecutor() as pool:
        topic = broker.create_topic(PARTITIONS)
        server.apply(with_source(CUBE, broker, topic))
        load = Load(server, broker, topic)
        tasks = [pool.submit(task) for task in load.tasks()]

        def await_answer() -> None:
            before = load.answers
            wait_until(lambda: load.answers > before or any(task.done() for task in tasks), "an answer", every=0.01)

        try:
            for kill in range(kills):
                if any(task.done() for task in tasks):
                    break
                if chance.random() < 0.75:  # the other kills land in the replay
                    await_answer()
                if kill % KILLS_PER_BROKER_RESTART == 3:
                    broker.restart()
                time.sleep(chance.uniform(0, 0.4))
                server.daemon.kill()
                server.start()
        finally:
            load.done.set()
        for task in tasks:
            task.result()

        expected = [load.expected()]
        assert server.rows(TOTALS, consistency="latest") == expected
        server.compact("sales")
        assert server.rows(TOTALS) == server.rows(TOTALS, cuboids=False) == expected
        listed = server.rows("SELECT count(*) FROM system.files")[0][0]
        wait_until(lambda: len(list(server.data.glob("history/**/*.parquet"))) == listed, "the clean-up")
        print(f"\n{kills} kills, {load.answers} answers; rows, sum, users and rejects: {expected[0]}")
