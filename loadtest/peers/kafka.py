"""A real Apache Kafka broker, written to through librdkafka."""

import base64
import subprocess
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from peers import TOOLS
from peers.process import HOST, Daemon, free_ports, wait_until

CODEC = "lz4"
TIMEOUT = 120

_JAVA = ["java", "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{TOOLS}/kafka/*"]
_PROPERTIES = """
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{host}:{port},CONTROLLER://{host}:{controller}{listeners}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{host}:{controller}
log.dirs={folder}/logs
auto.create.topics.enable=false
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
offsets.topic.num.partitions=1
log.cleaner.backoff.ms=500
"""


@dataclass
class Broker:
    address: str
    _start: Callable[[], Daemon]
    _daemon: Daemon

    def restart(self) -> None:
        """Kills the broker, and starts it again on the same files and ports."""
        self.kill()
        self._daemon = self._start()

    def kill(self) -> None:
        self._daemon.kill()

    def admin(self) -> AdminClient:
        """The caller must hold the client until its requests are answered."""
        return AdminClient({"bootstrap.servers": self.address, "log_level": 2})

    def create_topic(self, partitions: int, name: str = "", config: dict[str, str] | None = None) -> str:
        """Returns the name of a new topic, once it can be written to."""
        name = name or f"topic-{uuid.uuid4().hex[:8]}"
        admin = self.admin()
        admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result(TIMEOUT)
        wait_until(lambda: admin.list_topics(name, TIMEOUT).topics[name].partitions, f"topic {name}")
        return name

    def producer(self, settings: dict[str, str | int] | None = None) -> Producer:
        """Returns a producer whose `flush` raises if a record was not delivered."""
        return Producer(
            {
                "bootstrap.servers": self.address,
                "compression.type": CODEC,
                "enable.idempotence": True,
                "log_level": 3,  # errors only
                "delivery.report.only.error": True,
                "on_delivery": _raise_failure,
                **(settings or {}),
            }
        )

    def produce(self, topic: str, values: Iterable[bytes | None], partitions: int = 1) -> None:
        """Deals the values out over the partitions, and returns once all are acknowledged."""
        producer = self.producer({"linger.ms": 50})
        for index, value in enumerate(values):
            while True:
                try:
                    producer.produce(topic, value, partition=index % partitions)
                    break
                except BufferError:
                    producer.poll(0.01)
        flush(producer)


def flush(producer: Producer) -> None:
    if waiting := producer.flush(TIMEOUT):
        raise TimeoutError(f"Kafka did not acknowledge {waiting} records")


def _raise_failure(error: KafkaError | None, _: Message) -> None:
    if error is not None:
        raise KafkaException(error)


@contextmanager
def run_broker(folder: Path, listeners: Iterable[str] = (), settings: str = "") -> Iterator[Broker]:
    """Runs a single node in KRaft mode, with its files in the folder, and any further listeners."""
    port, controller = free_ports(2)
    folder.mkdir(exist_ok=True)
    properties = folder / "server.properties"
    more = "".join(f",{listener}" for listener in listeners)
    usual = _PROPERTIES.format(host=HOST, port=port, controller=controller, folder=folder, listeners=more)
    properties.write_text(usual + settings)
    cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    subprocess.run(
        [*_JAVA, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", f"--config={properties}"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    start = partial(Daemon, [*_JAVA, "kafka.Kafka", properties], port, folder / "broker.log")
    broker = Broker(f"{HOST}:{port}", start, start())
    try:
        yield broker
    finally:
        broker.kill()
