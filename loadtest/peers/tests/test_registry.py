"""Avro and Protobuf from other people's encoders, through a real broker."""

import io
import json
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import fastavro
import pytest
import yaml
from google.protobuf import descriptor_pool, message_factory, timestamp_pb2
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from peers.kafka import Broker
from peers.livecube import PROGRAM, Server, with_source
from peers.process import wait_until
from peers.registry import Registry, run_registry

NOON = datetime(2026, 3, 1, 12, 0, 0, 123000, UTC)


@pytest.fixture
def registry() -> Iterator[Registry]:
    with run_registry() as running:
        yield running


class AvroWriter:
    def __init__(self, registry: Registry, **types: object):
        fields = [{"name": name, "type": kind} for name, kind in types.items()]
        self._schema = {"type": "record", "name": "Sale", "fields": fields}
        self._header = registry.register(json.dumps(self._schema))

    def __call__(self, **values: object) -> bytes:
        body = io.BytesIO()
        fastavro.schemaless_writer(body, self._schema, values)
        return self._header + body.getvalue()


def infer(broker: Broker, topic: str, registry: Registry) -> dict[str, Any]:
    arguments = [f"kafka://{broker.address}/{topic}", "--name=sales", f"--registry={registry.url}"]
    cube: dict[str, Any] = yaml.safe_load(subprocess.check_output([PROGRAM, "init", *arguments]))
    return cube


def test_an_outage_waits_and_rejects_nothing(broker: Broker, server: Server, registry: Registry) -> None:
    topic, sale = broker.create_topic(1), AvroWriter(registry, amt="int")
    cube = with_source({"cube": "sales", "columns": {"amt": "bigint"}}, broker, topic)
    cube["source"] |= {"format": "avro", "registry": {"url": registry.url}}
    server.apply(cube)
    broker.produce(topic, [sale(amt=1), b"\xca\xfe", b"\0\0\0\0\x63\x02", sale(amt=2)])
    assert server.rows("SELECT sum(amt) FROM sales", consistency="latest") == [[3]]

    registry.available = False
    broker.produce(topic, [AvroWriter(registry, shop="string", amt="long")(shop="north", amt=4)])
    state = "SELECT state, rejected, lag, problem LIKE '%503%' FROM system.sources"
    wait_until(lambda: server.rows(state) == [["retrying", 2, 1, True]], "the outage to show", seconds=20)
    assert server.rows("SELECT sum(amt) FROM sales") == [[3]]

    registry.available = True
    wait_until(lambda: server.rows("SELECT sum(amt) FROM sales") == [[7]], "the source to go on", seconds=20)
    assert server.rows("SELECT record_offset FROM system.rejects ORDER BY 1") == [[1], [2]]


def test_avro_decimals_are_exact_in_an_inferred_cube(broker: Broker, server: Server, registry: Registry) -> None:
    topic = broker.create_topic(3)
    sale = AvroWriter(
        registry,
        at={"type": "long", "logicalType": "timestamp-millis"},
        price=["null", {"type": "bytes", "logicalType": "decimal", "precision": 18, "scale": 2}],
        tags={"type": "map", "values": "string"},
    )
    prices = ["90071992547409.93", "0.10", "-0.02"]
    broker.produce(topic, [sale(at=NOON, price=Decimal(price), tags={"os": "ios"}) for price in prices], partitions=3)
    server.apply(infer(broker, topic, registry))
    query = "SELECT tags_os, max(at), sum(price)::text FROM sales GROUP BY 1"
    assert server.rows(query, consistency="latest") == [["ios", "2026-03-01T12:00:00.123Z", "90071992547410.01"]]


SALE_PROTO = """
syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Other {}
message Sale { google.protobuf.Timestamp at = 1; sint64 amt = 2; string shop = 3; repeated int32 sizes = 4; }
"""


def sale_message() -> Any:
    """Builds the class that protoc would make of SALE_PROTO."""
    file = FileDescriptorProto(name="sale.proto", syntax="proto3", dependency=[timestamp_pb2.DESCRIPTOR.name])
    fields = file.message_type.add(name="Sale").field
    fields.add(name="at", number=1, type=Field.TYPE_MESSAGE, type_name=".google.protobuf.Timestamp")
    fields.add(name="amt", number=2, type=Field.TYPE_SINT64)
    fields.add(name="shop", number=3, type=Field.TYPE_STRING)
    fields.add(name="sizes", number=4, type=Field.TYPE_INT32, label=Field.LABEL_REPEATED)
    pool: Any = descriptor_pool.Default()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Sale"))


def test_protobuf_in_an_inferred_cube(broker: Broker, server: Server, registry: Registry) -> None:
    topic, sale = broker.create_topic(1), sale_message()
    header = registry.register(SALE_PROTO, "PROTOBUF") + b"\x02\x02"  # one index, which is 1
    sales = [sale(at=NOON, amt=-5, shop="Zürich", sizes=[1, -2]), sale(at=NOON)]
    broker.produce(topic, [header + message.SerializeToString() for message in sales])
    server.apply(infer(broker, topic, registry))
    assert server.rows("SELECT at, amt, shop, sizes FROM sales ORDER BY amt", consistency="latest") == [
        ["2026-03-01T12:00:00.123Z", -5, "Zürich", "[1,-2]"],
        ["2026-03-01T12:00:00.123Z", 0, "", "[]"],
    ]
