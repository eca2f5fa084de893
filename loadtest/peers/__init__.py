"""Runs livecube beside real peers: Apache Kafka, ClickHouse and DuckDB."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
