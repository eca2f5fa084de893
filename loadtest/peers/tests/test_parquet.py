"""Outside readers get the raw events' answers from the Parquet files, by following docs/formats.md."""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet
import pytest
from pyroaring import BitMap

from peers import ROOT
from peers.kafka import Broker
from peers.livecube import example_cube, run_server, with_source

Row = dict[str, Any]

CUBE = example_cube("wikiticker")
SUMS = ("added", "deleted", "delta")
GRAINS = {"minute": timedelta(minutes=1), "hour": timedelta(hours=1), "day": timedelta(days=1)}
EPOCH = datetime.fromtimestamp(0, UTC)
TABLE = "history/*/tables/wikiticker-*"
USERS = "count(DISTINCT user)"


@pytest.fixture(scope="module")
def data(edits: list[bytes], broker: Broker, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The data folder of a stopped server, whose rows were compacted in two rounds."""
    topic = broker.create_topic(3)
    with run_server(tmp_path_factory.mktemp("server")) as server:
        server.apply(with_source(CUBE, broker, topic))
        for half in (edits[::2], edits[1::2]):
            broker.produce(topic, half, 3)
            server.rows("SELECT count(*) FROM wikiticker", consistency="latest")
            server.run("compact", "wikiticker")
        server.daemon.stop()
        return server.data


@pytest.fixture(scope="module")
def events(edits: list[bytes]) -> list[Row]:
    return [row | {"time": datetime.fromisoformat(row["time"])} for row in map(json.loads, edits)]


@pytest.fixture(scope="module")
def user_names(data: Path) -> dict[int, str]:
    rows = read(data, "history/*/ids/wikiticker.user-*")
    assert sorted(row["code"] for row in rows) == list(range(1, len(rows) + 1))
    return {row["code"]: row["value"] for row in rows}


def read(data: Path, folder: str) -> list[Row]:
    with duckdb.connect() as db:
        rows: list[Row] = db.read_parquet(f"{data}/{folder}/*.parquet").to_arrow_table().to_pylist()
    return rows


def codes(stored: bytes) -> Iterator[int]:
    """Decodes a set from the document's description, not from its example."""
    if stored[0] != 0:
        yield from BitMap.deserialize(stored)
        return
    code = 0
    for varint in re.findall(rb"[\x80-\xff]*[\x00-\x7f]", stored[1:]):
        code += sum((byte & 0x7F) << 7 * place for place, byte in enumerate(varint))
        yield code


def test_the_documents_example(data: Path, events: list[Row]) -> None:
    (example,) = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/formats.md").read_text(), re.DOTALL | re.MULTILINE)
    printed = subprocess.run([sys.executable, "-c", example], cwd=data, check=True, stdout=subprocess.PIPE, text=True)
    edits_by_user = Counter(event["user"] for event in events)
    busiest = sorted(edits_by_user.items(), key=lambda item: (-item[1], item[0]))[:3]
    assert printed.stdout == f"39244 10531 {busiest}\n"


def test_the_dictionary_has_each_user_once(user_names: dict[int, str], events: list[Row]) -> None:
    assert sorted(user_names.values()) == sorted({event["user"] for event in events})


def test_detail_has_each_event_once(data: Path, user_names: dict[int, str], events: list[Row]) -> None:
    def counted(rows: list[Row]) -> Counter[tuple[object, ...]]:
        return Counter(tuple(row[column] for column in CUBE["columns"]) for row in rows)

    stored = [row | {"user": user_names[row["user"]]} for row in read(data, f"{TABLE}/detail")]
    assert counted(stored) == counted(events)


@dataclass
class Cell:
    totals: Counter[str] = field(default_factory=Counter)
    users: set[str] = field(default_factory=set)


def folder_of(cuboid: Row) -> str:
    return ".".join([cuboid["grain"], *(name for name in CUBE["columns"] if name in cuboid.get("by", []))])


@pytest.mark.parametrize("cuboid", CUBE["cuboids"], ids=folder_of)
def test_cuboid(cuboid: Row, data: Path, user_names: dict[int, str], events: list[Row]) -> None:
    grain, dimensions = GRAINS[cuboid["grain"]], cuboid.get("by", [])
    expected: defaultdict[tuple[object, ...], Cell] = defaultdict(Cell)
    for event in events:
        first = event["time"] - (event["time"] - EPOCH) % grain
        cell = expected[first, first + grain - timedelta(microseconds=1), *(event[name] for name in dimensions)]
        cell.totals.update({"count(*)": 1} | {f"sum({name})": event[name] for name in SUMS})
        cell.users.add(event["user"])

    stored: defaultdict[tuple[object, ...], Cell] = defaultdict(Cell)
    for row in read(data, f"{TABLE}/cuboids/{folder_of(cuboid)}"):
        cell = stored[row["bucket_first"], row["bucket_last"], *(row[name] for name in dimensions)]
        cell.totals.update({name: int(row[name]) for name in ("count(*)", *(f"sum({name})" for name in SUMS))})
        cell.users.update(user_names[code] for code in codes(row[USERS]))
    assert stored == expected


def test_sets_take_the_documented_form(data: Path) -> None:
    forms = set()
    for row in read(data, f"{TABLE}/cuboids/hour.channel"):
        members, roaring = list(codes(row[USERS])), row[USERS][0] != 0
        assert roaring == (len(members) >= 256 and len(members) * 32 >= members[-1])
        forms.add(roaring)
    assert forms == {True, False}


def test_pyarrow_finds_sound_files_with_the_documented_layout(data: Path) -> None:
    paths = list(data.rglob("*.parquet"))
    assert paths
    for path in paths:
        file = pyarrow.parquet.ParquetFile(path, page_checksum_verification=True)
        assert file.read().num_rows == file.metadata.num_rows > 0
        assert file.metadata.metadata[b"livecube.format"] == b"1"
        assert file.num_row_groups == 1
        assert all(b"PARQUET:field_id" in column.metadata for column in file.schema_arrow)
        chunks = [file.metadata.row_group(0).column(index) for index in range(file.metadata.num_columns)]
        assert all(chunk.compression == "ZSTD" and chunk.is_stats_set for chunk in chunks)
