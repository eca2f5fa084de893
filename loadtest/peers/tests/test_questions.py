"""An analyst's questions get PostgreSQL's answers."""

import os
from pathlib import Path

import duckdb
import psycopg
import pytest

from peers.bench.workload import generate
from peers.livecube import Server
from peers.questions import COUNTRIES, EVENTS, derive_tables, differences, load_tables, read_questions

# Only these have a time range that cuts through minutes.
RAGGED = "BETWEEN '2026"


def test_questions_get_postgres_answers(pytestconfig: pytest.Config, server: Server, tmp_path: Path) -> None:
    path, url = pytestconfig.getoption("questions"), os.environ.get("LIVECUBE_TEST_POSTGRES")
    if not path.exists() or not url:
        pytest.skip(f"needs {path} (`make interop QUESTIONS=...`) and scripts/with-postgres")
    with duckdb.connect() as db, psycopg.connect(url, options="-c timezone=UTC") as postgres:
        derive_tables(db, generate(100_000).path)
        load_tables(db, server, tmp_path)
        for cube in (EVENTS, COUNTRIES):
            columns = [
                f"{name} {kind}{' COLLATE ucs_basic' * (kind == 'text')}" for name, kind in cube["columns"].items()
            ]
            postgres.execute(f"CREATE TEMP TABLE {cube['cube']} ({', '.join(columns)})")
            with postgres.cursor().copy(f"COPY {cube['cube']} FROM STDIN") as copy:
                for row in db.execute(f"FROM {cube['cube']}").fetchall():
                    copy.write_row(row)
            postgres.execute(f"ANALYZE {cube['cube']}")

        questions = read_questions(path)
        assert questions
        for question in questions:
            want = postgres.execute(question.sql).fetchall()
            assert want, question.name
            for cuboids in (True, False):
                reply = server.query(question.sql, cuboids=cuboids)
                assert not differences(reply["rows"], want, tolerance=1e-9), question.name
                if cuboids and question.covered:
                    assert reply["stats"]["cells"] > 0, question.name
                    assert reply["stats"]["detail_rows"] <= (20 if RAGGED in question.sql else 0), question.name
