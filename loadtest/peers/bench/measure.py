"""How every engine is timed."""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

WARM_UPS = 2
RUNS = 10
# The throughput test.
CLIENTS = 16
THROUGHPUT_SECONDS = 5


@dataclass(frozen=True)
class Timing:
    best_ms: float
    median_ms: float


@dataclass
class Figures:
    """What was measured of one peer."""

    version: str
    ingest_cpu_seconds: float
    stored_bytes: int
    # The best time of each query, by name.
    query_ms: dict[str, float] = field(default_factory=dict)
    queries_per_second: float = 0


def time_query(run: Callable[[], object]) -> Timing:
    times = []
    for _ in range(WARM_UPS + RUNS):
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1000)
    return Timing(min(times[WARM_UPS:]), statistics.median(times[WARM_UPS:]))


def announce(step: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {step}", file=sys.stderr, flush=True)
