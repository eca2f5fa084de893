"""The timed queries, and what makes two engines' answers equal."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import zip_longest

Answer = list[list[str]]

# The workload runs from 1 to 14 March 2026.
_LAST_TWO_DAYS = "'2026-03-13 00:00:00'"


@dataclass(frozen=True)
class Query:
    name: str
    # For livecube and DuckDB.
    sql: str
    # For ClickHouse, on each view that might serve best. {users} merges the distinct counts.
    on_views: tuple[str, ...] = ()


# Also the query of the throughput test.
SMALL = Query(
    "Count and revenue by event",
    "SELECT event, count(*), sum(amount) FROM clicks GROUP BY 1 ORDER BY 1",
    ("SELECT event, sum(events), sum(revenue) FROM day_event GROUP BY 1 ORDER BY 1",),
)

ALL_USERS = Query("All users", "SELECT count(DISTINCT user_id) FROM clicks", ("SELECT {users} FROM day",))

COVERED = (
    ALL_USERS,
    Query(
        "Users by day",
        "SELECT ts::date, count(DISTINCT user_id) FROM clicks GROUP BY 1 ORDER BY 1",
        ("SELECT bucket, {users} FROM day GROUP BY 1 ORDER BY 1",),
    ),
    Query(
        "Users by country",
        "SELECT country, count(DISTINCT user_id) FROM clicks GROUP BY 1 ORDER BY 1",
        ("SELECT country, {users} FROM day_country GROUP BY 1 ORDER BY 1",),
    ),
    Query(
        "Top 10 cities by users",
        "SELECT city, count(DISTINCT user_id) FROM clicks GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
        ("SELECT city, {users} FROM day_country_city GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",),
    ),
    Query(
        "Buyers and revenue by platform",
        "SELECT platform, count(DISTINCT user_id), sum(amount) FROM clicks"
        " WHERE event = 'purchase' GROUP BY 1 ORDER BY 1",
        (
            "SELECT platform, {users}, sum(revenue) FROM hour_event_platform_country"
            " WHERE event = 'purchase' GROUP BY 1 ORDER BY 1",
        ),
    ),
    Query(
        "Users by hour, last two days",
        "SELECT date_trunc('hour', ts), count(DISTINCT user_id) FROM clicks"
        f" WHERE ts >= {_LAST_TWO_DAYS} GROUP BY 1 ORDER BY 1",
        tuple(
            f"SELECT toStartOfHour(bucket), {{users}} FROM {view}"
            f" WHERE bucket >= {_LAST_TWO_DAYS} GROUP BY 1 ORDER BY 1"
            for view in ("hour_event_platform_country", "minute_event")
        ),
    ),
    Query(
        "Top 10 categories by users",
        "SELECT category, count(DISTINCT user_id) FROM clicks GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
        ("SELECT category, {users} FROM day_category_page GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",),
    ),
    SMALL,
)

UNCOVERED = (
    Query(
        "Latency by page",
        "SELECT page, round(avg(latency_ms), 3), max(latency_ms) FROM clicks GROUP BY 1 ORDER BY 1",
    ),
    Query(
        "Slow events by version",
        "SELECT app_version, count(*) FROM clicks WHERE latency_ms > 1000 GROUP BY 1 ORDER BY 1",
    ),
    Query(
        "Users by channel and event",
        "SELECT channel, event, count(DISTINCT user_id) FROM clicks GROUP BY 1, 2 ORDER BY 1, 2",
    ),
    Query(
        "Top 10 revenue by country, category",
        "SELECT country, category, sum(amount) FROM clicks WHERE amount IS NOT NULL"
        " GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10",
    ),
    Query(
        "One category by hour, last two days",
        "SELECT date_trunc('hour', ts), count(*), sum(latency_ms) FROM clicks"
        f" WHERE category = 'cat-003' AND ts >= {_LAST_TWO_DAYS} GROUP BY 1 ORDER BY 1",
    ),
    Query(
        "Top 10 users by events",
        "SELECT user_id, count(*) FROM clicks GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    ),
)

_UTC_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:Z|\+00:00)?")


def canonical(rows: Iterable[Sequence[object]]) -> Answer:
    """Spells numbers and times one way, losing no digit."""
    return [[_canonical(cell) for cell in row] for row in rows]


def _canonical(cell: object) -> str:
    if isinstance(cell, int | float | Decimal):
        return format(Decimal(str(cell)).normalize(), "f")
    text = cell.isoformat() if isinstance(cell, date) else str(cell)
    return " ".join(time.groups()) if (time := _UTC_TIME.fullmatch(text)) else text


class WrongAnswerError(Exception):
    pass


def check(engine: str, query: Query, rows: Iterable[Sequence[object]], answers: dict[str, Answer]) -> None:
    """Raises unless the rows are DuckDB's answer."""
    for position, (got, expected) in enumerate(zip_longest(canonical(rows), answers[query.name]), 1):
        if got != expected:
            raise WrongAnswerError(f'"{query.name}", row {position}: {engine} has {got}, DuckDB has {expected}')
