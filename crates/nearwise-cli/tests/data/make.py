"""Writes the Parquet files of the tests, the first with a row group for each two rows and every common compression."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

columns = {
    "code": ["007", "008", None],
    "name": pa.array(["Acme", "Acne", None]).dictionary_encode(),
    "count": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "price": [Decimal("1.50"), Decimal("-0.05"), None],
    "day": [dt.date(2024, 2, 29), dt.date(2025, 1, 1), None],
    "seen": pa.array([1_700_000_000_000_000_001, 0, None], pa.timestamp("ns")),
    "hash": [b"\x00\xff", b"\x01\xff", None],
    "tags": [["a", 'b"'], [], None],
    "vector": pa.array([[0.1, 0.0], [0.0, 0.0], None], pa.list_(pa.float32())),
}
compression = {"code": "snappy", "name": "zstd", "count": "gzip", "price": "lz4"}
path = Path(__file__).with_name("typed.parquet")
pq.write_table(pa.table(columns), path, 2, compression=compression, store_schema=False, write_statistics=False)

clocks = pa.table({"name": ["a", "b"], "at": pa.array([1, 3600 * 10**9], pa.time64("ns"))})
for name, codec in [("clocks", "none"), ("brotli", "brotli")]:
    pq.write_table(clocks, path.with_stem(name), compression=codec, store_schema=False, write_statistics=False)
