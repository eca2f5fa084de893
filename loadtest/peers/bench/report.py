"""Lays out the figures, their ratios and the targets as Markdown tables."""

import os
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from peers.bench.measure import CLIENTS, RUNS, WARM_UPS
from peers.bench.on_livecube import FRESHNESS_CLIENTS, FRESHNESS_PAUSE, LIVE_RATE, Results
from peers.bench.on_peers import Peers
from peers.bench.queries import COVERED, UNCOVERED
from peers.kafka import CODEC

Row = Sequence[str | float]

_MIB = 1 << 20


@dataclass(frozen=True)
class Report:
    events: int
    own: Results
    peers: Peers

    def __str__(self) -> str:
        sections = [self._heading(), self._ingest(), self._covered(), self._uncovered(), self._loads(), self._targets()]
        return "\n\n".join(filter(None, sections))

    def _heading(self) -> str:
        when = (
            f"REUSED from {self.peers.earlier}, so ratios are a guide only" if self.peers.earlier else "from this run"
        )
        return (
            f"{self.events:,} clicks on {os.cpu_count()} {platform.machine()} cores, beside ClickHouse"
            f" {self.peers.text_ids.version} and DuckDB {self.peers.duckdb.version}.\n"
            f"The peers' figures are {when}.\n"
            f"All engines gave the same answers. Times are the best of {RUNS} runs after {WARM_UPS} warm-ups."
        )

    def _ingest(self) -> str:
        peers = (self.peers.text_ids, self.peers.integer_ids, self.peers.duckdb)
        peers_cpu = [peer.ingest_cpu_seconds * 1e6 / self.events for peer in peers]
        rows: list[Row] = [
            [f"CPU µs an event, livecube from {source}", cpu * 1e6 / self.events, *peers_cpu]
            for source, cpu in self.own.ingest_cpu.items()
        ]
        if self.own.stored_bytes:
            sizes = [self.own.stored_bytes, *(peer.stored_bytes for peer in peers)]
            rows.append(["Bytes an event", *(size / self.events for size in sizes)])
        if self.own.queries_per_second:
            rates = [self.own.queries_per_second, *(peer.queries_per_second for peer in peers[:2])]
            rows.append([f"Small queries a second, {CLIENTS} clients", *rates, ""])
        figures = table(["", "livecube", "ClickHouse, text ids", "ClickHouse, integer ids", "DuckDB, no cuboids"], rows)
        return f"{figures}\n\nThe peers read a JSON file. The Kafka topic is compressed with {CODEC}."

    def _clickhouse_speedups(self) -> dict[str, float]:
        return {
            q.name: min(self.peers.text_ids.query_ms[q.name], self.peers.integer_ids.query_ms[q.name]) / timing.best_ms
            for q in COVERED
            if (timing := self.own.at_rest.get(q.name))
        }

    def _duckdb_speedups(self) -> dict[str, float]:
        return {
            q.name: self.peers.duckdb.query_ms[q.name] / timing.best_ms
            for q in UNCOVERED
            if (timing := self.own.at_rest.get(q.name))
        }

    def _live_slowdowns(self) -> dict[str, float]:
        return {name: timing.best_ms / self.own.at_rest[name].best_ms for name, timing in self.own.live.items()}

    def _covered(self) -> str:
        peers = (self.peers.text_ids, self.peers.integer_ids, self.peers.duckdb)
        at_rest = table(
            ["Covered by cuboids, ms", "livecube", "ClickHouse, text", "integer", "DuckDB", "× faster than ClickHouse"],
            [
                [name, self.own.at_rest[name].best_ms, *(peer.query_ms[name] for peer in peers), speedup]
                for name, speedup in self._clickhouse_speedups().items()
            ],
        )
        live = table(
            [f"At {LIVE_RATE:,} events/s, ms", "best", "median", "median at rest", "× slower, best against best"],
            [
                [name, self.own.live[name].best_ms, self.own.live[name].median_ms, self.own.at_rest[name].median_ms, by]
                for name, by in self._live_slowdowns().items()
            ],
        )
        return f"{at_rest}\n\n{live}".strip()

    def _uncovered(self) -> str:
        return table(
            ["Covered by no cuboid, ms", "livecube", "DuckDB", "× faster"],
            [
                [name, self.own.at_rest[name].best_ms, self.peers.duckdb.query_ms[name], speedup]
                for name, speedup in self._duckdb_speedups().items()
            ],
        )

    def _loads(self) -> str:
        loads = {
            "Beside the timed queries": self.own.live_load,
            f"Beside {FRESHNESS_CLIENTS} clients that pause {FRESHNESS_PAUSE}": self.own.freshness_load,
        }
        return table(
            ["Freshness, ms", "p50", "p90", "p99", "max", "p99 of the probe", "events/s"],
            [
                [
                    name,
                    *(load["freshness"][f"{at}_ms"] for at in ("p50", "p90", "p99", "max")),
                    load["probe"]["p99_ms"],
                    load["events_per_second"],
                ]
                for name, load in loads.items()
                if load
            ],
        )

    def _targets(self) -> str:
        return table(["Target", "measured", "wanted", ""], list(self._target_rows()))

    def _target_rows(self) -> Iterator[Row]:
        own, text_ids = self.own, self.peers.text_ids
        for source, cpu in own.ingest_cpu.items():
            yield _at_least(f"Ingest from {source}: × less CPU than ClickHouse", text_ids.ingest_cpu_seconds / cpu, 3)
        if speedups := self._clickhouse_speedups().values():
            yield _at_least("Cuboid queries: × faster than ClickHouse, geometric mean", geometric_mean(speedups), 10)
            yield _at_least("Cuboid queries: the worst", min(speedups), 1)
        if slowdowns := self._live_slowdowns().values():
            yield _at_most("While events arrive: × slower, geometric mean", geometric_mean(slowdowns), 2)
        if speedups := self._duckdb_speedups().values():
            yield _at_least("Other queries: × faster than DuckDB, geometric mean", geometric_mean(speedups), 2)
            yield _at_least("Other queries: the worst", min(speedups), 0.5)
        if own.freshness_load:
            yield _at_most("Freshness: p99, ms", own.freshness_load["freshness"]["p99_ms"], 100)
        if rates := [load["events_per_second"] for load in (own.live_load, own.freshness_load) if load]:
            # Figures under load mean little if the producer fell short.
            yield _at_least("Load tests: % of the event rate reached", 100 * min(rates) / LIVE_RATE, 98)
        if own.queries_per_second:
            clickhouse = max(text_ids.queries_per_second, self.peers.integer_ids.queries_per_second)
            yield _at_least("Small queries: × as many as ClickHouse", own.queries_per_second / clickhouse, 10)
        if own.stored_bytes:
            yield _at_least("Bytes: × fewer than ClickHouse on text ids", text_ids.stored_bytes / own.stored_bytes, 4)
        for activity, peak in own.peak_memory.items():
            yield _at_most(f"Peak memory, {activity}: MiB", peak / _MIB, 1024)
        if own.start_seconds:
            yield _at_most("Start to first answer: s (wanted at 100 million events)", own.start_seconds, 2)


def _at_least(what: str, measured: float, wanted: float) -> Row:
    return [what, measured, f"≥ {wanted}", "met" if measured >= wanted else "MISSED"]


def _at_most(what: str, measured: float, wanted: float) -> Row:
    return [what, measured, f"≤ {wanted}", "met" if measured <= wanted else "MISSED"]


def table(header: Row, rows: list[Row]) -> str:
    if not rows:
        return ""
    cells = [[_cell(cell) for cell in row] for row in [header, *rows]]
    first, *others = (max(len(cell) for cell in column) for column in zip(*cells, strict=True))
    cells.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    return "\n".join("| " + " | ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) + " |" for row in cells)


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
