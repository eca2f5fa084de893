"""Measures livecube, ClickHouse and DuckDB on the clicks workload, in one run."""
