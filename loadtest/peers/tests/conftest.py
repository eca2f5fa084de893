import gzip
import random
from collections.abc import Iterator
from pathlib import Path

import pytest

from peers.kafka import Broker, run_broker
from peers.livecube import Server, run_server

# Rows then move between layers only when a test moves them.
NO_TIMERS = ("--seal-after=24h", "--compact-after=24h")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--data", type=Path, required=True, help="the folder that holds wikiticker.jsonl.gz")
    parser.addoption("--kills", type=int, default=10, help="how many times test_kill.py kills the server")
    parser.addoption("--questions", type=Path, default=Path("questions.sql"), help="a file of analyst's questions")


@pytest.fixture(scope="session")
def edits(pytestconfig: pytest.Config) -> list[bytes]:
    """The wikiticker events, shuffled so that nearly all are late."""
    path: Path = pytestconfig.getoption("data") / "wikiticker.jsonl.gz"
    if not path.exists():
        pytest.skip(f"{path} is absent; name its folder with `make interop DATA=...`")
    lines = gzip.decompress(path.read_bytes()).splitlines()
    random.Random(1).shuffle(lines)
    return lines


@pytest.fixture(scope="session")
def broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    with run_broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def server(tmp_path: Path) -> Iterator[Server]:
    with run_server(tmp_path, *NO_TIMERS) as running:
        yield running
