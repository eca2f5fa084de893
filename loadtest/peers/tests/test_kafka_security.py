"""TLS and SASL, and a restart, against a real broker of their own."""

import base64
import json
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from peers.kafka import TIMEOUT, Broker, run_broker
from peers.livecube import Server, run_server
from peers.process import HOST, free_ports, wait_until
from peers.tests.test_kafka import CUBE, await_total, sale, total

PASSWORD = "open-sesame"

_SECURITY = "org.apache.kafka.common.security"
_SETTINGS = f"""
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_SSL,MUTUAL:SSL
ssl.keystore.type=PEM
ssl.keystore.location={{keys}}/broker.both
ssl.truststore.type=PEM
ssl.truststore.location={{keys}}/client.crt
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.login.plain.sasl.jaas.config={_SECURITY}.plain.PlainLoginModule required user_cube="{PASSWORD}";
listener.name.login.scram-sha-256.sasl.jaas.config={_SECURITY}.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config={_SECURITY}.scram.ScramLoginModule required;
listener.name.login.oauthbearer.sasl.jaas.config={_SECURITY}.oauthbearer.OAuthBearerLoginModule required \
unsecuredLoginStringClaim_sub="broker";
"""


@dataclass(frozen=True)
class Guarded:
    broker: Broker
    keys: Path
    login: str
    mutual: str


def make_identity(stem: Path) -> None:
    key, certificate = stem.with_suffix(".key"), stem.with_suffix(".crt")
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", f"/CN={stem.name}"]
    files = ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", str(key), "-out", str(certificate)]
    subprocess.run(["openssl", *request, *files], check=True, capture_output=True)
    stem.with_suffix(".both").write_text(key.read_text() + certificate.read_text())


@pytest.fixture(scope="module")
def guarded(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Guarded]:
    keys = tmp_path_factory.mktemp("keys")
    for name in ("broker", "client", "stranger"):
        make_identity(keys / name)
    login, mutual = (f"{HOST}:{port}" for port in free_ports(2))
    listeners = [f"LOGIN://{login}", f"MUTUAL://{mutual}"]
    with run_broker(tmp_path_factory.mktemp("guarded"), listeners, _SETTINGS.format(keys=keys)) as broker:
        admin = broker.admin()
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            user = UserScramCredentialUpsertion("cube", ScramCredentialInfo(mechanism, 4096), PASSWORD.encode())
            admin.alter_user_scram_credentials([user])["cube"].result(TIMEOUT)
        yield Guarded(broker, keys, login, mutual)


@pytest.fixture
def server(tmp_path: Path, guarded: Guarded) -> Iterator[Server]:
    with run_server(tmp_path, f"--secret-dir={guarded.keys}") as running:
        yield running


def apply(server: Server, guarded: Guarded, address: str, **connection: Any) -> str:
    """Returns the cube's topic, which holds a total of 3."""
    topic = guarded.broker.create_topic(1)
    guarded.broker.produce(topic, [sale(1), sale(2)])
    server.apply(CUBE | {"source": {"kafka": {"brokers": [address], "topic": topic, **connection}}})
    return topic


def await_refusal(server: Server, cause: str) -> None:
    sql = "SELECT state FROM system.sources WHERE position($1 IN problem || coalesce(hint, '')) > 0"
    wait_until(lambda: server.rows(sql, params=[cause]) == [["retrying"]], cause, seconds=20)


def unsigned_token(life: int) -> str:
    """Returns what Kafka's default validator takes, if it has not expired."""
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": "cube", "iat": now - 7200, "exp": now + life}]
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"])
def test_sasl_over_tls(server: Server, guarded: Guarded, tmp_path: Path, mechanism: str) -> None:
    secret = guarded.keys / mechanism
    named = {"file": str(secret)}
    if mechanism == "OAUTHBEARER":
        wrong, right, sasl = unsigned_token(-3600), unsigned_token(3600), {"mechanism": mechanism, "token": named}
    else:
        wrong, right, sasl = "shut-sesame", PASSWORD, {"mechanism": mechanism, "username": "cube", "password": named}
    secret.write_text(wrong)
    apply(server, guarded, guarded.login, tls={"ca": {"file": str(guarded.keys / "broker.crt")}}, sasl=sasl)
    await_refusal(server, "authentication failed")
    shown = server.run("status", "--format=json")
    secret.write_text(right)
    assert total(server) == 3

    server.daemon.stop()
    kept = shown + b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert wrong.encode() not in kept
    assert right.encode() not in kept


def test_mutual_tls(server: Server, guarded: Guarded) -> None:
    identity = guarded.keys / "identity"
    identity.write_text((guarded.keys / "stranger.both").read_text())
    named = {"file": str(identity)}
    trusted = {"file": str(guarded.keys / "broker.crt")}
    apply(server, guarded, guarded.mutual, tls={"ca": trusted, "cert": named, "key": named})
    await_refusal(server, "refused the TLS connection")
    identity.write_text((guarded.keys / "client.both").read_text())
    assert total(server) == 3


@pytest.mark.parametrize(
    ("listener", "tls", "cause"),
    [("login", False, "tls"), ("login", True, "sasl"), ("plain", True, "TLS")],
    ids=["no-tls", "no-sasl", "needless-tls"],
)
def test_the_wrong_kind_of_connection(server: Server, guarded: Guarded, listener: str, tls: bool, cause: str) -> None:
    address = guarded.login if listener == "login" else guarded.broker.address
    apply(server, guarded, address, tls=tls and {"ca": {"file": str(guarded.keys / "broker.crt")}})
    await_refusal(server, cause)


def test_a_broker_restart(server: Server, guarded: Guarded) -> None:
    topic = apply(server, guarded, guarded.broker.address)
    assert total(server) == 3
    guarded.broker.restart()
    guarded.broker.produce(topic, [sale(4)])
    await_total(server, 7)
    assert server.rows("SELECT state, read FROM system.sources") == [["reading", 3]]
