"""livecube runs with default settings, and is asked over HTTP with its caches off."""

import json
import resource
import selectors
import tempfile
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from peers.bench.measure import CLIENTS, THROUGHPUT_SECONDS, Timing, announce, time_query
from peers.bench.queries import ALL_USERS, COVERED, SMALL, UNCOVERED, Answer, Query, check
from peers.bench.workload import FOLDER, Workload
from peers.kafka import Broker, run_broker
from peers.livecube import LAYERS, Server, example_cube, query_request, run_server, with_source
from peers.process import wait_until

PARTS = {
    "kafka": "ingest from Kafka",
    "file": "ingest from a file, bytes stored and start-up; the parts below include it",
    "cuboids": "queries that cuboids cover",
    "scans": "queries that none covers",
    "throughput": "small queries a second",
    "live": "the covered queries while events arrive",
    "freshness": "the time from an acknowledgement to an answer",
}

CUBE = "clicks"
PARTITIONS = 4
LIVE_RATE = 100_000
LIVE_SECONDS = 20
# The queries that run while freshness is measured.
FRESHNESS_CLIENTS = 2
FRESHNESS_PAUSE = "20ms"


@dataclass
class Results:
    """What was measured of livecube. Parts that did not run leave their fields empty."""

    # Seconds of CPU, by source.
    ingest_cpu: dict[str, float] = field(default_factory=dict)
    # Bytes, by what the server had been doing.
    peak_memory: dict[str, int] = field(default_factory=dict)
    stored_bytes: int | None = None
    start_seconds: float | None = None
    at_rest: dict[str, Timing] = field(default_factory=dict)
    live: dict[str, Timing] = field(default_factory=dict)
    queries_per_second: float | None = None
    # The reports of `livecube loadtest`.
    live_load: dict[str, Any] | None = None
    freshness_load: dict[str, Any] | None = None


def measure(workload: Workload, answers: dict[str, Answer], parts: Collection[str]) -> Results:
    with ExitStack() as stack:
        bench = _Bench(workload, answers, Path(stack.enter_context(tempfile.TemporaryDirectory(dir=FOLDER))), stack)
        if "kafka" in parts:
            with run_server(bench.folder / "from-kafka") as server:
                bench.ingest_from_kafka(server)
        if set(parts) - {"kafka"}:
            with run_server(bench.folder / "from-file") as server:
                bench.serve(server, parts)
        return bench.results


@dataclass
class _Bench:
    workload: Workload
    answers: dict[str, Answer]
    folder: Path
    stack: ExitStack
    results: Results = field(default_factory=Results)

    @cached_property
    def broker(self) -> Broker:
        announce("starting Kafka")
        return self.stack.enter_context(run_broker(self.folder / "kafka"))

    def ingest_from_kafka(self, server: Server) -> None:
        topic = self.broker.create_topic(PARTITIONS)
        announce("filling a topic")
        with self.workload.path.open("rb") as lines:
            self.broker.produce(topic, (line[:-1] for line in lines), PARTITIONS)

        announce("livecube: ingest from Kafka")
        start = server.daemon.cpu_seconds()
        server.apply(with_source(example_cube(CUBE), self.broker, topic))
        wait_until(lambda: _rows(server) >= self.workload.events, "the topic to be read", seconds=1800, every=0.25)
        self._finish_ingest(server, "Kafka", -start)

    def serve(self, server: Server, parts: Collection[str]) -> None:
        cube, topic = example_cube(CUBE), ""
        if {"live", "freshness"} & set(parts):
            topic = self.broker.create_topic(PARTITIONS)
            cube = with_source(cube, self.broker, topic)
        server.apply(cube)
        self._ingest_from_file(server)
        self._restart(server)
        if {"cuboids", "live"} & set(parts):
            self._time_at_rest(server, COVERED)
        if "scans" in parts:
            self._time_at_rest(server, UNCOVERED)
        if "throughput" in parts:
            announce("livecube: throughput")
            self.results.queries_per_second = _throughput(server)
        if "live" in parts:
            self._time_live(server, topic)
        if "freshness" in parts:
            announce("livecube: freshness")
            queries = (f"--clients={FRESHNESS_CLIENTS}", f"--pause={FRESHNESS_PAUSE}")
            self.results.freshness_load = json.loads(server.run("loadtest", *self._load_flags(topic), *queries))
        self.results.peak_memory["serving"] = server.daemon.peak_memory()

    def _ingest_from_file(self, server: Server) -> None:
        announce("livecube: ingest from a file")
        start = server.daemon.cpu_seconds() + _finished_children_cpu()
        server.run("load", CUBE, str(self.workload.path))
        self._finish_ingest(server, "a file", _finished_children_cpu() - start)

    def _finish_ingest(self, server: Server, source: str, cpu_correction: float) -> None:
        server.compact(CUBE)
        self.results.ingest_cpu[source] = server.daemon.cpu_seconds() + cpu_correction
        self.results.peak_memory[f"ingest from {source}"] = server.daemon.peak_memory()
        _expect_layers(server, ["historical"])
        self._check(server, COVERED)

    def _restart(self, server: Server) -> None:
        server.daemon.stop()
        start = time.perf_counter()
        server.start()
        self._check(server, [ALL_USERS])
        self.results.start_seconds = time.perf_counter() - start
        self.results.stored_bytes = sum(path.stat().st_size for path in server.data.rglob("*") if path.is_file())

    def _check(self, server: Server, queries: Iterable[Query]) -> None:
        for query in queries:
            reply = server.query(query.sql, cache=False)
            check("livecube", query, reply["rows"], self.answers)
            if bool(reply["stats"]["cuboids"]) != (query in COVERED):
                announce(f'note: "{query.name}" was not answered as its heading says: {reply["stats"]}')

    def _time_at_rest(self, server: Server, queries: Collection[Query]) -> None:
        announce(f"livecube: {len(queries)} queries at rest")
        self._check(server, queries)
        self.results.at_rest |= _time_queries(server, queries)

    def _time_live(self, server: Server, topic: str) -> None:
        """Times the queries amid a load test, which checks the cube's answers when it ends."""
        announce("livecube: queries while events arrive")
        before = _rows(server)
        with server.spawn("loadtest", *self._load_flags(topic), "--clients=0") as load:

            def await_seconds_of_events(seconds: int) -> None:
                wait_until(
                    lambda: _rows(server) >= before + seconds * LIVE_RATE or load.poll() is not None,
                    "live events",
                    every=0.25,
                )

            await_seconds_of_events(4)
            server.seal(CUBE)
            await_seconds_of_events(7)
            _expect_layers(server, LAYERS)
            self.results.live = _time_queries(server, COVERED)
            arrived = _rows(server) - before
            report = load.communicate()[0]
        self.results.live_load = json.loads(report)
        if arrived >= json.loads(report)["events"]:
            raise RuntimeError("the events stopped before the queries had been timed")

    def _load_flags(self, topic: str) -> list[str]:
        return [
            f"--brokers={self.broker.address}",
            f"--cube={CUBE}",
            f"--topic={topic}",
            f"--rate={LIVE_RATE}",
            f"--duration={LIVE_SECONDS}s",
            "--format=json",
        ]


def _rows(server: Server) -> int:
    return int(server.table(CUBE)["rows"])


def _expect_layers(server: Server, expected: Iterable[str]) -> None:
    if (layers := server.layers(CUBE)).keys() != set(expected):
        raise RuntimeError(f"the rows should be in the layers {expected}, but are in {layers}")


def _finished_children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _time_queries(server: Server, queries: Iterable[Query]) -> dict[str, Timing]:
    with closing(server.connect()) as connection:
        return {q.name: time_query(partial(connection.call, query_request(q.sql, cache=False))) for q in queries}


def _throughput(server: Server) -> float:
    """Each connection sends its next query as soon as it has an answer."""
    request = query_request(SMALL.sql, cache=False)
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for _ in range(CLIENTS):
            connection = stack.enter_context(closing(server.connect()))
            selector.register(connection.socket, selectors.EVENT_READ, connection)
            connection.socket.sendall(request)
        answered, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < THROUGHPUT_SECONDS:
            for ready, _ in selector.select():
                ready.data.receive()
                ready.data.socket.sendall(request)
                answered += 1
    return answered / elapsed
