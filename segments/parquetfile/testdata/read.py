"""Reads each NAME.parquet in a folder with pyarrow and DuckDB, and compares it with NAME.json."""

import json
import pathlib
import sys

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyroaring import BitMap


def decode_set(data):
    if data[0] != 0:
        return list(BitMap.deserialize(data))
    codes, code, shift = [], 0, 0
    for byte in data[1:]:
        code += (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            codes.append(code)
            shift = 0
    return codes


def cells(column, is_set):
    """Spells values as the Go test does."""
    column, kind, spell = column.combine_chunks(), column.type, lambda x: x
    if is_set:
        spell = lambda data: "[" + " ".join(map(str, decode_set(data))) + "]"
    elif pa.types.is_binary(kind):
        spell = bytes.hex
    elif pa.types.is_decimal(kind):
        spell = lambda x: format(x, "f")
    elif pa.types.is_boolean(kind):
        spell = int
    elif pa.types.is_floating(kind):
        column = column.view(pa.uint64())
    elif pa.types.is_temporal(kind):
        column = column.view(pa.int32() if pa.types.is_date(kind) else pa.int64())
    return [x if x is None else spell(x) for x in column.to_pylist()]


def check_statistics(path, index, column):
    """Bounds and bloom filters must not hide a value from a reader that prunes."""
    statistics = pq.read_metadata(path).row_group(0).column(index).statistics
    assert statistics.null_count == column.null_count
    if statistics.has_min_max:
        bounds = pc.min_max(column)
        assert (statistics.min, statistics.max) == (bounds["min"].as_py(), bounds["max"].as_py())
    if column.type == pa.uint32():
        name = pq.read_schema(path).names[index]
        for code in column.drop_null().to_pylist()[:20]:
            probe = duckdb.execute("select bloom_filter_excludes from parquet_bloom_probe(?, ?, ?)", [path, name, code])
            assert probe.fetchall() == [(False,)]


def check(path, want):
    arrow = pq.read_table(path, page_checksum_verification=True)
    duck = pa.table(duckdb.read_parquet(path))
    for index, field in enumerate(arrow.schema):
        expected, where = want[field.name], f"{path}: {field.name}"
        assert int(field.metadata[b"PARQUET:field_id"]) == expected["id"], where
        assert cells(arrow[index], expected["set"]) == expected["cells"], f"pyarrow, {where}"
        assert cells(duck[index], expected["set"]) == expected["cells"], f"DuckDB, {where}"
        if len(arrow) > 0:
            check_statistics(path, index, arrow[index])


paths = sorted(pathlib.Path(sys.argv[1]).glob("*.parquet"))
assert paths
for path in paths:
    check(str(path), json.loads(path.with_suffix(".json").read_text()))
print(f"DuckDB {duckdb.__version__} and pyarrow {pa.__version__} agree on {len(paths)} files")
