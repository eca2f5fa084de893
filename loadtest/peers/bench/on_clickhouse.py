"""ClickHouse keeps raw rows and one aggregating view for each of the cube's cuboids."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from chdb.session import Session

from peers.bench.measure import CLIENTS, THROUGHPUT_SECONDS, Figures, time_query
from peers.bench.queries import COVERED, SMALL, Answer, check
from peers.bench.workload import Workload
from peers.livecube import example_cube


@dataclass(frozen=True)
class Variant:
    name: str
    id_type: str
    distinct: str


TEXT_IDS = Variant("ClickHouse, text ids", "String", "uniqExact")
INTEGER_IDS = Variant("ClickHouse, integer ids", "UInt32", "groupBitmap")

_TEXT = "LowCardinality(String)"
_TYPES = {
    "ts": "DateTime64(3, 'UTC')",
    "campaign": "LowCardinality(Nullable(String))",
    "amount": "Nullable(Decimal(18, 2))",
    "latency_ms": "Int32",
}
_BUCKETS = {
    "minute": ("DateTime('UTC')", "toStartOfMinute(ts)"),
    "hour": ("DateTime('UTC')", "toStartOfHour(ts)"),
    "day": ("Date", "toDate(ts)"),
}


def measure(variant: Variant, workload: Workload, answers: dict[str, Answer], folder: Path) -> Figures:
    cube = example_cube("clicks")
    types = {name: _TYPES.get(name, _TEXT) for name in cube["columns"]} | {"user_id": variant.id_type}
    with closing(Session(str(folder))) as db:
        db.query(f"CREATE TABLE clicks ({_declare(types)}) ENGINE = MergeTree ORDER BY ts")
        views = [_create_view(db, variant, types, cuboid["grain"], cuboid.get("by", [])) for cuboid in cube["cuboids"]]

        source = workload.path if variant == TEXT_IDS else workload.dense_path
        start = time.process_time()
        _load(db, source, types, ["clicks", *views])
        cpu = time.process_time() - start
        ((version, size),) = _rows(db, "SELECT version(), sum(bytes_on_disk) FROM system.parts WHERE active")
        figures = Figures(version, cpu, int(size))

        users = f"{variant.distinct}Merge(users)"
        for query in COVERED:
            spellings = [sql.format(users=users) for sql in query.on_views]
            for sql in spellings:
                check(variant.name, query, _rows(db, sql), answers)
            timings = [time_query(partial(db.query, sql, "JSONCompact")) for sql in spellings]
            figures.query_ms[query.name] = min(timing.best_ms for timing in timings)
        figures.queries_per_second = _throughput(folder, SMALL.on_views[0])
    return figures


def _declare(types: dict[str, str]) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in types.items())


def _create_view(db: Session, variant: Variant, types: dict[str, str], grain: str, by: list[str]) -> str:
    name = "_".join([grain, *by])
    bucket_type, bucket = _BUCKETS[grain]
    columns = (
        {"bucket": bucket_type}
        | {dimension: types[dimension] for dimension in by}
        | {
            "events": "SimpleAggregateFunction(sum, UInt64)",
            "revenue": "SimpleAggregateFunction(sum, Nullable(Decimal(38, 2)))",
            "users": f"AggregateFunction({variant.distinct}, {variant.id_type})",
        }
    )
    # With the first dimension ahead of time, the index serves filters on either.
    key = ", ".join([*by[:1], "bucket", *by[1:]])
    db.query(
        f"CREATE TABLE {name} ({_declare(columns)}) ENGINE = AggregatingMergeTree"
        f" ORDER BY ({key}) SETTINGS allow_nullable_key = 1"
    )
    db.query(
        f"CREATE MATERIALIZED VIEW to_{name} TO {name} AS SELECT {', '.join([f'{bucket} AS bucket', *by])},"
        f" count() AS events, sum(amount) AS revenue, {variant.distinct}State(user_id) AS users"
        f" FROM clicks GROUP BY {key}"
    )
    return name


def _load(db: Session, source: Path, types: dict[str, str], tables: list[str]) -> None:
    """Spends as little CPU as it can: it parses on one thread, and merges only once, at the end."""
    db.query("SYSTEM STOP MERGES")
    structure = _declare(types).replace("'", "''")
    db.query(
        f"INSERT INTO clicks SELECT * FROM file('{source}', JSONEachRow, '{structure}')"
        " SETTINGS date_time_input_format = 'best_effort', input_format_parallel_parsing = 0"
    )
    db.query("SYSTEM START MERGES")
    for table in tables:
        db.query(f"OPTIMIZE TABLE {table} FINAL SETTINGS optimize_skip_merged_partitions = 1")


def _rows(db: Session, sql: str) -> list[list[Any]]:
    result = db.query(f"{sql} SETTINGS output_format_json_quote_64bit_integers = 0", "JSONCompact")
    rows: list[list[Any]] = json.loads(result.bytes(), parse_float=Decimal)["data"]
    return rows


def _throughput(folder: Path, sql: str) -> float:
    def client(db: Session) -> int:
        answered = 0
        while time.perf_counter() < start + THROUGHPUT_SECONDS:
            db.query(sql, "JSONCompact")
            answered += 1
        return answered

    with ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as pool:
        sessions = [stack.enter_context(closing(Session(str(folder)))) for _ in range(CLIENTS)]
        for db in sessions:
            db.query("SET max_threads = 1")  # the clients already fill the cores
        start = time.perf_counter()
        return sum(pool.map(client, sessions)) / (time.perf_counter() - start)
