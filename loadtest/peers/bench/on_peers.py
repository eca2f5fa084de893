"""Measures the peers, or recalls their last figures."""

import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from peers import ROOT
from peers.bench import on_clickhouse, on_duckdb
from peers.bench.measure import Figures, announce
from peers.bench.queries import Answer
from peers.bench.workload import FOLDER, Workload, fingerprint

T = TypeVar("T")

# Saved figures hold only for these versions of the queries, schemas and peers.
_INPUTS = (
    *(Path(__file__).with_name(name) for name in ("queries.py", "measure.py", "on_duckdb.py", "on_clickhouse.py")),
    ROOT / "scripts/requirements.txt",
    ROOT / "configs/clicks.yaml",
)


@dataclass(frozen=True)
class Peers:
    duckdb: Figures
    text_ids: Figures
    integer_ids: Figures
    answers: dict[str, Answer]
    # When the figures were measured, unless that was in this run.
    earlier: str | None = None


def measure(workload: Workload, *, reuse: bool) -> Peers:
    saved = workload.path.with_suffix(f".peers-{fingerprint(*_INPUTS)}.json")
    if reuse and saved.exists():
        old = json.loads(saved.read_text())
        figures = {peer: Figures(**old[peer]) for peer in ("duckdb", "text_ids", "integer_ids")}
        return Peers(**figures, answers=old["answers"], earlier=time.ctime(saved.stat().st_mtime))

    duckdb, answers = _alone("DuckDB", partial(on_duckdb.measure, workload))
    text_ids, integer_ids = (
        _alone(variant.name, partial(on_clickhouse.measure, variant, workload, answers))
        for variant in (on_clickhouse.TEXT_IDS, on_clickhouse.INTEGER_IDS)
    )
    peers = Peers(duckdb, text_ids, integer_ids, answers)
    saved.write_text(json.dumps(asdict(peers)))
    return peers


def _alone(name: str, run: Callable[[Path], T]) -> T:
    """Gives a peer its own process and folder, so that its threads and memory end with it."""
    announce(name)
    with (
        tempfile.TemporaryDirectory(dir=FOLDER) as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(run, Path(folder)).result()
