"""An analyst's questions, read from a file, and the events to ask them of."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from peers.livecube import Server, example_cube

EVENTS: dict[str, Any] = {
    "cube": "events",
    "time": "ts",
    "zone": "UTC",
    "columns": {
        "ts": "timestamptz",
        **dict.fromkeys(["user_id", "session_id", "event", "page", "country", "platform", "campaign"], "text"),
        "revenue": "decimal(18,2)",
        "latency_ms": "integer",
    },
    "measures": ["sum(revenue)", "count(distinct user_id)"],
    "cuboids": [
        {"grain": "minute"},
        *({"grain": "day", "by": by} for by in ([], ["platform"], ["event"], ["country"])),
        *({"grain": "day", "by": by} for by in (["country", "page"], ["event", "campaign"])),
    ],
}
COUNTRIES: dict[str, Any] = {
    "cube": "countries",
    "columns": {"code": "text", "region": "text"},
    "cuboids": [{"by": ["code", "region"]}],
}


@dataclass(frozen=True)
class Question:
    name: str
    sql: str
    # Whether cuboids can answer it.
    covered: bool


def read_questions(path: Path) -> list[Question]:
    """Each starts with a comment such as `-- 3. [cuboid] Title` or `-- 4. [detail] Title`."""
    pattern = r"^-- (\d+)\. \[(cuboid|detail)\] ([^\n(]*)[^\n]*\n(.*?);"
    found = re.findall(pattern, path.read_text(), flags=re.MULTILINE | re.DOTALL)
    return [Question(f"{number}. {title.strip(' .')}", sql, kind == "cuboid") for number, kind, title, sql in found]


def derive_tables(db: duckdb.DuckDBPyConnection, clicks: Path) -> None:
    """Makes `events` and `countries` of generated clicks.

    Time is stretched to four weeks, so that they reach back into February. A session is a user's hour, one
    event in fifty has no user, the busiest user is called u42, and some countries have no region.
    """
    columns = example_cube("clicks")["columns"] | {"ts": "timestamp"}
    db.execute("SET enable_progress_bar = false")
    db.execute(f"CREATE TEMP TABLE clicks AS FROM read_json($1, columns = {columns})", [str(clicks)])
    db.execute(
        """
        CREATE TABLE events AS
        SELECT ts - (timestamp '2026-03-15' - ts) AS ts,
               CASE WHEN rowid % 50 = 0 THEN NULL WHEN user_id = (SELECT mode(user_id) FROM clicks) THEN 'u42'
                    ELSE user_id END AS user_id,
               user_id || strftime(ts, '-%d%H') AS session_id,
               event, page, country, platform, campaign, amount AS revenue, latency_ms
        FROM clicks ORDER BY rowid;
        CREATE TABLE countries AS
        SELECT country AS code, 'region-' || ascii(country) % 6 AS region FROM clicks
        GROUP BY country QUALIFY row_number() OVER (ORDER BY country) % 10 > 0;
        DROP TABLE clicks
        """
    )


def load_tables(db: duckdb.DuckDBPyConnection, server: Server, folder: Path) -> None:
    for cube in (EVENTS, COUNTRIES):
        name, path = cube["cube"], folder / f"{cube['cube']}.jsonl"
        db.execute(f"COPY {name} TO $1 (FORMAT json)", [str(path)])
        server.apply(cube)
        server.run("load", name, str(path))
        server.compact(name)
        path.unlink()


def differences(got: Sequence[Sequence[object]], want: Sequence[Sequence[object]], tolerance: float) -> str:
    """Describes the first difference between two answers, or returns nothing. Floats agree to a relative tolerance."""
    for number, (a, b) in enumerate(zip(got, want, strict=False)):
        if len(a) != len(b) or not all(_same(x, y, tolerance) for x, y in zip(a, b, strict=True)):
            return f"row {number} is {a}, not {b}"
    return "" if len(got) == len(want) else f"{len(got)} rows, not {len(want)}"


def _same(got: object, want: object, tolerance: float) -> bool:
    if isinstance(want, float) and isinstance(got, int | Decimal):
        return math.isclose(got, want, rel_tol=tolerance, abs_tol=1e-12)
    if isinstance(want, datetime) and isinstance(got, str):
        return datetime.fromisoformat(got) == want.replace(tzinfo=want.tzinfo or UTC)
    if isinstance(want, date):
        return got == want.isoformat()
    return got == want
