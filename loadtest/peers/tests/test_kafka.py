"""Transactions, bad records, gaps and changing topics, as a real broker delivers them."""

import json
import time
from collections.abc import Callable
from contextlib import closing

import pytest
from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.cimpl import NewPartitions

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


def restart(server: Server) -> None:
    server.daemon.kill()
    server.start()


def await_stop(server: Server, cause: str, command: str) -> None:
    """Checks that a stop names its cause and the way out, in the status and in every answer."""
    wait_until(lambda: server.rows("SELECT DISTINCT state FROM system.sources") == [["stopped"]], "a stop", seconds=20)
    status = server.run("status").decode()
    assert cause in status
    assert f"`livecube resume sales {command}`" in status
    assert any(cause in part["reason"] for part in server.query("SELECT count(*) FROM sales")["stats"]["behind"])


def held_offsets(broker: Broker, topic: str) -> list[int | None]:
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": topic, "enable.partition.eof": True})
    consumer.assign([TopicPartition(topic, 0, 0)])
    offsets = []
    while (message := consumer.poll(TIMEOUT)) is not None and message.error() is None:
        offsets.append(message.offset())
    consumer.close()
    return offsets


def end_offset(broker: Broker, topic: str) -> int:
    consumer = Consumer({"bootstrap.servers": broker.address, "group.id": topic, "isolation.level": "read_uncommitted"})
    with closing(consumer):
        return consumer.get_watermark_offsets(TopicPartition(topic, 0), TIMEOUT)[1]


def test_gaps_left_by_log_compaction(server: Server, broker: Broker) -> None:
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    topic = broker.create_topic(1, config=eager)
    writer = broker.producer()
    roller = broker.producer({"transactional.id": topic, "transaction.timeout.ms": 600_000})
    roller.init_transactions(TIMEOUT)

    def write(producer: Producer, keys: str) -> None:
        for key in keys:
            time.sleep(0.01)  # so that the segment rolls
            producer.produce(topic, sale(1), key)
            flush(producer)

    def compact_to(held: list[int]) -> None:
        """The cleaner spares the last segment, so an open transaction takes that place."""
        roller.begin_transaction()
        write(roller, "x")
        wait_until(lambda: held_offsets(broker, topic) == held, f"only {held} to be left", seconds=30, every=0.5)

    write(writer, "abbbb")
    compact_to([0, 4])
    server.apply(with_source(CUBE, broker, topic))
    assert total(server) == 2
    server.daemon.stop()
    roller.abort_transaction(TIMEOUT)
    wait_until(lambda: end_offset(broker, topic) == 7, "the abort's marker")
    write(writer, "ccc")
    compact_to([0, 4, 9])
    server.start()
    assert total(server) == 3
    assert server.rows("SELECT state, next_offset, read, problem FROM system.sources") == [["reading", 10, 3, None]]


@pytest.mark.parametrize("running", [True, False], ids=["running", "down"])
def test_a_recreated_topic(server: Server, broker: Broker, topic: str, running: bool) -> None:
    broker.produce(topic, [sale(1)] * 3)
    assert total(server) == 3
    server.seal("sales")
    if not running:
        server.daemon.kill()
    admin = broker.admin()
    admin.delete_topics([topic])[topic].result(TIMEOUT)
    wait_until(lambda: topic not in admin.list_topics(timeout=TIMEOUT).topics, "the topic to go")
    broker.create_topic(1, topic)
    broker.produce(topic, [sale(10)] * 5)
    if not running:
        server.start()

    await_stop(server, "was deleted and recreated", "--restart-topic")
    assert total(server, "live") == 3
    server.run("resume", "sales", "--restart-topic")
    assert total(server) == 53
    restart(server)
    assert total(server) == 53
    assert server.rows("SELECT cause, from_offset, to_offset FROM system.gaps") == [["recreated", 3, 0]]


def test_expired_offsets(server: Server, broker: Broker, topic: str) -> None:
    broker.produce(topic, [sale(1), sale(2)])
    assert total(server) == 3
    server.daemon.stop()
    broker.produce(topic, [sale(100), sale(100), sale(4)])
    admin = broker.admin()
    for deletion in admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        deletion.result(TIMEOUT)
    server.start()

    await_stop(server, "removed offsets 2 to 3", "--skip-gap")
    server.run("resume", "sales", "--skip-gap")
    assert total(server) == 7
    restart(server)
    assert total(server) == 7
    assert server.rows("SELECT cause, from_offset, to_offset FROM system.gaps") == [["expired", 2, 4]]


def test_a_new_partition_is_read_in_full(server: Server, broker: Broker) -> None:
    topic = broker.create_topic(1)
    cube = with_source(CUBE, broker, topic)
    cube["source"]["kafka"]["start"] = "latest"
    server.apply(cube)
    broker.produce(topic, [sale(1)])
    assert total(server) == 1
    server.daemon.kill()
    admin = broker.admin()
    admin.create_partitions([NewPartitions(topic, 2)])[topic].result(TIMEOUT)
    wait_until(lambda: len(admin.list_topics(topic, TIMEOUT).topics[topic].partitions) == 2, "the partition")
    writer = broker.producer()
    for amount in (2, 4):
        writer.produce(topic, sale(amount), partition=1)
    flush(writer)
    server.start()
    assert total(server) == 7


def test_a_pause_survives_a_kill_and_shows_as_lag(server: Server, broker: Broker) -> None:
    topic = broker.create_topic(1)
    server.apply(with_source(CUBE, broker, topic))
    broker.produce(topic, [sale(1), sale(2)])
    assert total(server) == 3
    server.run("pause", "sales")
    broker.produce(topic, [sale(4)])
    restart(server)
    assert total(server, "live") == 3
    admin = broker.admin()

    def committed() -> int:
        wanted = ConsumerGroupTopicPartitions("livecube-sales", [TopicPartition(topic, 0)])
        offset: int = admin.list_consumer_group_offsets([wanted])["livecube-sales"].result().topic_partitions[0].offset
        return offset

    wait_until(lambda: committed() == 2, "the group's offset", seconds=30)
    assert server.rows("SELECT state, lag FROM system.sources") == [["paused", 1]]
    server.run("resume", "sales")
    assert total(server) == 7
    wait_until(lambda: committed() == 3, "the group's offset", seconds=30)


def test_every_codec_on_its_own_topic_with_keys_headers_and_a_filter(server: Server, broker: Broker) -> None:
    topics = {codec: broker.create_topic(1) for codec in ("none", "gzip", "snappy", "lz4", "zstd")}
    columns = {
        "ts": {"type": "timestamptz", "kafka": "timestamp"},
        "codec": {"type": "text", "kafka": "key"},
        "keep": {"type": "boolean", "header": "keep"},
        "amt": "bigint",
    }
    source = {"kafka": {"brokers": [broker.address], "topics": list(topics.values())}, "filter": "keep"}
    server.apply(CUBE | {"columns": columns, "source": source})
    now = int(time.time())
    for codec, topic in topics.items():
        writer = broker.producer({"compression.type": codec, "linger.ms": 50})
        for i in range(1000):
            writer.produce(topic, sale(i), codec, timestamp=now * 1000, headers={"keep": str(i < 100)})
        flush(writer)

    rows = server.rows("SELECT codec, ts, sum(amt) FROM sales GROUP BY 1, 2 ORDER BY 1", consistency="latest")
    assert rows == [[codec, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now)), 4950] for codec in sorted(topics)]
    assert server.rows("SELECT read, accepted, filtered FROM system.sources") == [[1000, 100, 900]] * len(topics)
