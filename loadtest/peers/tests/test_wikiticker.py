"""The published answers for wikiticker, through Kafka, from every layer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pytest

from peers.kafka import Broker
from peers.livecube import Server, example_cube, run_server, with_source
from peers.tests.conftest import NO_TIMERS

CUBE = "wikiticker"
PARTITIONS = 5


@dataclass(frozen=True)
class Layout:
    """The layers that get an equal share of the rows each, and how the server then stops."""

    layers: tuple[str, ...]
    killed: bool = False


LAYOUTS = {
    "head": Layout(("head",)),
    "sealed": Layout(("sealed",)),
    "compacted": Layout(("historical",)),
    "mixed": Layout(("historical", "sealed", "head")),
    "mixed-then-killed": Layout(("historical", "sealed", "head"), killed=True),
}


@dataclass(frozen=True)
class Reader:
    """Asks queries one way, and checks that they are answered that way."""

    server: Server
    layout: Layout
    cuboids: bool

    def rows(self, sql: str) -> list[list[Any]]:
        reply = self.server.query(sql, cuboids=self.cuboids, cache=False)
        if not self.cuboids:
            assert not reply["stats"]["cuboids"]
        elif self.layout.layers != ("head",):  # the head may not be cubed yet
            assert reply["stats"]["cuboids"]
        rows: list[list[Any]] = reply["rows"]
        return rows

    def column(self, sql: str) -> list[Any]:
        return [value for (value,) in self.rows(sql)]


@pytest.fixture(scope="module", params=LAYOUTS)
def layout(request: pytest.FixtureRequest) -> Layout:
    return LAYOUTS[request.param]


@pytest.fixture(scope="module")
def loaded(
    layout: Layout, edits: list[bytes], broker: Broker, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Server]:
    shares = {layer: edits[i :: len(layout.layers)] for i, layer in enumerate(layout.layers)}
    claimed = {layer: len(share) for layer, share in shares.items()}
    topic = broker.create_topic(PARTITIONS)
    with run_server(tmp_path_factory.mktemp("server"), *NO_TIMERS) as server:
        server.apply(with_source(example_cube(CUBE), broker, topic))
        for layer, share in shares.items():
            broker.produce(topic, share, PARTITIONS)
            server.rows(f"SELECT count(*) FROM {CUBE}", consistency="latest")
            if layer == "sealed":
                server.seal(CUBE)
            elif layer == "historical":
                server.compact(CUBE)
        assert server.layers(CUBE) == claimed
        if layout.killed:
            server.daemon.kill()
            server.start()
            # The very first answer may not go backwards, though the head was lost.
            assert server.rows(f"SELECT count(*) FROM {CUBE}") == [[len(edits)]]
        yield server
        assert server.layers(CUBE) == claimed


@pytest.fixture(params=["cuboids", "detail"])
def wiki(request: pytest.FixtureRequest, loaded: Server, layout: Layout) -> Reader:
    return Reader(loaded, layout, cuboids=request.param == "cuboids")


def test_rows(wiki: Reader) -> None:
    assert wiki.column("SELECT count(*) FROM wikiticker") == [39_244]


def test_most_edited_pages(wiki: Reader) -> None:
    edits = wiki.column("SELECT count(*) FROM wikiticker GROUP BY page ORDER BY 1 DESC LIMIT 10")
    assert edits == [33, 28, 27, 21, 20, 18, 18, 18, 17, 17]


def test_added_by_channel(wiki: Reader) -> None:
    assert wiki.rows("SELECT channel, sum(added) FROM wikiticker GROUP BY 1 ORDER BY 2 DESC LIMIT 5") == [
        ["#en.wikipedia", 3_045_299],
        ["#it.wikipedia", 711_011],
        ["#fr.wikipedia", 642_555],
        ["#ru.wikipedia", 640_698],
        ["#es.wikipedia", 634_670],
    ]


def test_deleted_by_hour(wiki: Reader) -> None:
    rows = wiki.rows("SELECT date_trunc('hour', time), sum(deleted) FROM wikiticker GROUP BY 1 ORDER BY 1")
    hours, deleted = zip(*rows, strict=True)
    assert [hour[:19] for hour in hours] == [f"2015-09-12T{hour:02}:00:00" for hour in range(24)]
    assert deleted[:6] == (1761, 16208, 14543, 13101, 12040, 6399)
    assert deleted[-2:] == (16379, 15289)


def test_distinct_users(wiki: Reader) -> None:
    users = 'SELECT count(DISTINCT "user") FROM wikiticker'
    assert wiki.column(users) == [10_531]
    assert sum(wiki.column(users + " GROUP BY date_trunc('hour', time)")) == 16_999


@pytest.mark.parametrize(
    ("subject", "first", "last", "expected"),
    [
        ("time", "10:07:23.456", "10:22:23.456", [446, 248]),
        ("date_trunc('minute', time)", "10:07:23.456", "10:22:23.456", [445, 247]),
        ("time", "10:00", "11:00", [1792, 785]),
        ("date_trunc('minute', time)", "10:00", "11:00", [1828, 796]),
    ],
    ids=["ragged", "ragged-minutes", "inclusive-end", "inclusive-end-minutes"],
)
def test_between(wiki: Reader, subject: str, first: str, last: str, expected: list[int]) -> None:
    where = f"{subject} BETWEEN '2015-09-12 {first}+00' AND '2015-09-12 {last}+00'"
    assert wiki.rows(f'SELECT count(*), count(DISTINCT "user") FROM wikiticker WHERE {where}') == [expected]
