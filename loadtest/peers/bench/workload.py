"""The events as files, made once and kept in .tools/bench."""

import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

from peers import ROOT, TOOLS
from peers.bench.measure import announce

FOLDER = TOOLS / "bench"


@dataclass(frozen=True)
class Workload:
    events: int
    path: Path

    @property
    def dense_path(self) -> Path:
        """The same events with a dense integer for each user_id, which the DuckDB run writes."""
        return self.path.with_suffix(".dense.jsonl")


def fingerprint(*sources: Path) -> str:
    """Changes with the files, so that nothing made by older code is reused."""
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]


def generate(events: int) -> Workload:
    sources = sorted(path for path in (ROOT / "loadtest/clicks").glob("*.go") if not path.stem.endswith("_test"))
    path = FOLDER / f"clicks-{events}-{fingerprint(*sources)}.jsonl"
    if not path.exists():
        announce(f"generating {path}")
        FOLDER.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as output:
            command = ["go", "run", "./loadtest/cmd/genclicks", f"-events={events}"]
            subprocess.run(command, cwd=ROOT, stdout=output, check=True)
        partial.rename(path)
    return Workload(events, path)
