"""DuckDB scans a native table. Its answers are the reference for the others."""

import time
from functools import partial
from pathlib import Path

import duckdb

from peers.bench.measure import Figures, time_query
from peers.bench.queries import COVERED, UNCOVERED, Answer, canonical
from peers.bench.workload import Workload
from peers.livecube import example_cube


def measure(workload: Workload, folder: Path) -> tuple[Figures, dict[str, Answer]]:
    path = folder / "clicks.duckdb"
    # All times are UTC, and DuckDB is much faster on those without a zone.
    columns = example_cube("clicks")["columns"] | {"ts": "timestamp"}
    with duckdb.connect(path) as db:
        db.execute("SET enable_progress_bar = false")
        start = time.process_time()
        db.execute(
            f"CREATE TABLE clicks AS FROM read_json($1, format = 'newline_delimited', columns = {columns})",
            [str(workload.path)],
        )
        db.execute("CHECKPOINT")
        figures = Figures(duckdb.__version__, time.process_time() - start, path.stat().st_size)

        def run(sql: str) -> list[tuple[object, ...]]:
            return db.execute(sql).fetchall()

        answers = {}
        for query in COVERED + UNCOVERED:
            answers[query.name] = canonical(run(query.sql))
            figures.query_ms[query.name] = time_query(partial(run, query.sql)).best_ms
        if not workload.dense_path.exists():
            _write_dense(db, workload.dense_path)
    return figures, answers


def _write_dense(db: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Numbers the users as they first appear, and keeps the events in their order."""
    unfinished = path.with_suffix(".partial")
    db.execute(
        """
        COPY (
            WITH users AS (SELECT user_id, row_number() OVER (ORDER BY min(rowid)) AS code FROM clicks GROUP BY 1)
            SELECT clicks.* REPLACE (strftime(ts, '%Y-%m-%dT%H:%M:%S.%gZ') AS ts, code AS user_id)
            FROM clicks JOIN users USING (user_id) ORDER BY clicks.rowid
        ) TO $1 (FORMAT json)
        """,
        [str(unfinished)],
    )
    unfinished.rename(path)
