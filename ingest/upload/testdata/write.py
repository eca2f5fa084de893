"""Writes the same three rows with pyarrow, DuckDB and Polars, and a row of rare types, into the working folder."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import polars
import pyarrow as pa
from pyarrow import feather, parquet

times = [
    datetime(2025, 3, 1, 10, 0, 0, 123000, UTC),
    datetime(2025, 3, 2, tzinfo=UTC),
    datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC),
]
rows = pa.table(
    {
        "ts": pa.array(times, pa.timestamp("us", "UTC")),
        "id": [9007199254740993, None, -5],
        "shop": ["a shop with a long café name", None, ""],
        "amt": pa.array([Decimal("90071992547409.93"), None, Decimal("-0.02")], pa.decimal128(18, 2)),
        "ratio": [0.1, None, -2.5],
        "ok": [True, None, False],
        "device": [{"version": 1, "os": "ios"}, None, {"version": 2, "os": None}],
        "tags": [["x", "y"], None, []],
    }
)
encodings = {
    "ts": "DELTA_BINARY_PACKED",
    "shop": "DELTA_BYTE_ARRAY",
    "device.os": "DELTA_LENGTH_BYTE_ARRAY",
    "tags.list.element": "DELTA_BYTE_ARRAY",
    "ratio": "BYTE_STREAM_SPLIT",
}
delta = {"use_dictionary": False, "column_encoding": encodings}

parquet.write_table(rows, "pyarrow-default.parquet")
parquet.write_table(rows, "pyarrow-int96.parquet", use_deprecated_int96_timestamps=True, compression="gzip")
parquet.write_table(rows, "pyarrow-groups.parquet", row_group_size=2, compression="lz4", write_page_checksum=True)
parquet.write_table(rows, "pyarrow-delta1.parquet", compression="brotli", store_decimal_as_integer=True, **delta)
parquet.write_table(rows, "pyarrow-delta2.parquet", compression="zstd", data_page_version="2.0", **delta)
feather.write_feather(rows.set_column(2, "shop", rows["shop"].dictionary_encode()), "pyarrow-feather.arrow")
duckdb.sql("COPY rows TO 'duckdb-v1.parquet'")
duckdb.sql("COPY rows TO 'duckdb-v2.parquet' (PARQUET_VERSION V2, COMPRESSION zstd)")
frame = polars.DataFrame(rows)
frame.write_parquet("polars-default.parquet")
frame.write_ipc("polars-file.arrow")
frame.write_ipc_stream("polars-stream.arrows", compression="zstd")

rare = pa.table(
    {
        "nothing": pa.nulls(1),
        "nothings": pa.array([[None]]),
        "runs": pa.RunEndEncodedArray.from_arrays([1], ["run"]),
        "either": pa.UnionArray.from_sparse(pa.array([1], pa.int8()), [pa.array([1]), pa.array(["b"])]),
        "uuid": pa.array([UUID(int=255).bytes], pa.uuid()),
        "clock": [time(9, 30)],
        "span": [timedelta(seconds=2)],
        "pair": pa.array([[1, 2]], pa.list_(pa.uint8(), 2)),
        "small": pa.array([Decimal("-0.5")], pa.decimal32(3, 2)),
        "large": pa.array(["l"], pa.large_string()),
    }
)
feather.write_feather(rare, "rare.arrow")
