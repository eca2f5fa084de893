"""Times an analyst's questions on livecube and on DuckDB."""

import argparse
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duckdb

from peers.bench.measure import announce, time_query
from peers.bench.report import Row, table
from peers.bench.workload import FOLDER, generate
from peers.livecube import Server, query_request, run_server
from peers.questions import Question, derive_tables, differences, load_tables, read_questions

TARGETS = {True: 20, False: 1}


def _for_duckdb(sql: str) -> str:
    """DuckDB does not name a function's column after its alias, and its bare numeric has three decimals."""
    return sql.replace("interval '1 day') d", "interval '1 day') d(d)").replace("::numeric", "::double")


def _measure(question: Question, db: duckdb.DuckDBPyConnection, server: Server) -> tuple[float, float, int]:
    announce(question.name)
    sql, reply = _for_duckdb(question.sql), server.query(question.sql, cache=False)
    if wrong := differences(reply["rows"], db.execute(sql).fetchall(), tolerance=1e-9):
        raise AssertionError(f"{question.name}: {wrong}")
    with closing(server.connect()) as connection:
        own = time_query(partial(connection.call, query_request(question.sql, cache=False)))
    # Arrow spares DuckDB the making of Python objects, as the raw reply does livecube.
    peer = time_query(lambda: db.execute(sql).to_arrow_table())
    return own.best_ms, peer.best_ms, reply["stats"]["detail_rows"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m peers.bench.on_questions")
    parser.add_argument("--events", type=int, required=True)
    parser.add_argument("--questions", type=Path, required=True)
    arguments = parser.parse_args()
    if not arguments.questions.exists():
        announce(f"{arguments.questions} is absent; name it with `make bench QUESTIONS=...`")
        return

    clicks = generate(arguments.events).path
    rows: list[Row] = []
    speedups: dict[bool, list[float]] = {True: [], False: []}
    with (
        tempfile.TemporaryDirectory(dir=FOLDER) as folder,
        duckdb.connect(Path(folder) / "events.duckdb", config={"integer_division": True}) as db,
        run_server(Path(folder) / "livecube") as server,
    ):
        announce("loading the events")
        derive_tables(db, clicks)
        db.execute("CHECKPOINT")
        load_tables(db, server, Path(folder))
        for question in read_questions(arguments.questions):
            own, peer, detail_rows = _measure(question, db, server)
            speedups[question.covered].append(peer / own)
            rows.append([question.name, f"{detail_rows:,}", own, peer, peer / own])

    print(table(["Question", "Rows of detail", "livecube, ms", "DuckDB, ms", "Times faster"], rows), end="\n\n")
    for covered, ratios in speedups.items():
        kind = "Questions for cuboids" if covered else "Questions for detail"
        print(f"{kind}: {geometric_mean(ratios):.1f} times faster by geometric mean (target {TARGETS[covered]})")


if __name__ == "__main__":
    main()
