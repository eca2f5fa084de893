"""Transactions, bad records and tombstones, as a real broker delivers them."""

import json
from collections.abc import Callable

import pytest
from confluent_kafka import Producer

from peers.kafka import TIMEOUT, Broker, flush
from peers.livecube import Server, with_source
from peers.process import wait_until

CUBE = {"cube": "sales", "time": "ts", "columns": {"ts": "timestamptz", "amt": "bigint"}, "measures": ["sum(amt)"]}


@pytest.fixture
def topic(broker: Broker, server: Server) -> str:
    name = broker.create_topic(1)
    server.apply(with_source(CUBE, broker, name))
    return name


@pytest.fixture
def producer(broker: Broker, topic: str) -> Producer:
    transactional = broker.producer({"transactional.id": topic, "transaction.timeout.ms": 600_000})
    transactional.init_transactions(TIMEOUT)
    return transactional


def sale(amount: object) -> bytes:
    return json.dumps({"ts": "2026-03-01T10:00:00Z", "amt": amount}).encode()


def begin(producer: Producer, topic: str, *amounts: int) -> None:
    """Leaves a transaction open, with its records in the log."""
    producer.begin_transaction()
    for amount in amounts:
        producer.produce(topic, sale(amount))
    flush(producer)


def total(server: Server, consistency: str = "latest") -> object:
    return server.rows("SELECT sum(amt) FROM sales", consistency=consistency)[0][0]


def await_total(server: Server, expected: int) -> None:
    """The broker acknowledges a commit before it writes the marker that reveals the records."""
    wait_until(lambda: total(server) == expected, f"the total to be {expected}", seconds=20)


def test_one_transaction_then_silence_and_a_restart(server: Server, producer: Producer, topic: str) -> None:
    begin(producer, topic, 1, 2, 4)
    producer.commit_transaction(TIMEOUT)
    await_total(server, 7)
    server.daemon.stop()
    server.start()
    assert total(server, "live") == 7
    assert total(server) == 7
    assert server.rows("SELECT state, next_offset, lag FROM system.sources") == [["reading", 4, 0]]


def test_only_committed_transactions_count(server: Server, producer: Producer, topic: str) -> None:
    for amount, commit in [(1, True), (100, False), (200, False), (2, True)]:
        begin(producer, topic, amount)
        (producer.commit_transaction if commit else producer.abort_transaction)(TIMEOUT)
    begin(producer, topic, 400)
    assert total(server) == 3

    server.daemon.kill()
    server.start()
    assert total(server, "live") == 3

    producer.commit_transaction(TIMEOUT)
    await_total(server, 403)


@pytest.mark.parametrize("move", [None, Server.seal, Server.compact], ids=["head", "sealed", "compacted"])
def test_bad_records_are_listed_once(
    server: Server, broker: Broker, topic: str, move: Callable[[Server, str], None] | None
) -> None:
    bad = [sale(8)[:-3], sale("lots"), b"[3,4]"]
    broker.produce(topic, [sale(1), *bad, sale(2)])
    assert total(server) == 3
    if move:
        move(server, "sales")
    server.daemon.kill()
    server.start()

    assert total(server) == 3
    rejects = server.rows(
        'SELECT table_name, "partition", record_offset, payload, reason FROM system.rejects ORDER BY 3'
    )
    assert [row[:4] for row in rejects] == [["sales", 0, 1 + i, payload.decode()] for i, payload in enumerate(bad)]
    reasons = [row[4] for row in rejects]
    assert all(reasons)
    assert "amt" in reasons[1]


def test_tombstones_are_counted(server: Server, broker: Broker, topic: str) -> None:
    broker.produce(topic, [sale(5), None, sale(7), None])
    assert total(server) == 12
    assert server.rows("SELECT accepted, rejected, tombstones, lag FROM system.sources") == [[2, 0, 2, 0]]
