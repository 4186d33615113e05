"""Columns and tables of pandas, Polars and Arrow answer as the lists of their values do."""

import datetime
import gc
import pickle
import subprocess
import sys
import uuid
from decimal import Decimal
from functools import partial

import nearwise as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


class Stream:
    """What any other library offers, and only once."""

    def __init__(self, source):
        self.sources = [source]

    def __arrow_c_stream__(self, requested_schema=None):
        return self.sources.pop().__arrow_c_stream__(requested_schema)


def chunked(values, kind):
    """Sliced chunks, one of them empty."""
    whole = pa.array(values[::-1] + values + values, kind)[len(values) : 2 * len(values)]
    return pa.chunked_array([whole[:1], whole[1:1], whole[1:]])


LAYOUTS = {
    "array": pa.array,
    "sliced": lambda values, kind: pa.array(values[::-1] + values + values[:1], kind)[len(values) : -1],
    "chunked": chunked,
    "stream": lambda values, kind: Stream(chunked(values, kind)),
    "pandas": lambda values, kind: pd.Series(pd.arrays.ArrowExtensionArray(chunked(values, kind))),
    "polars": lambda values, kind: pl.Series(pa.array(values[::-1] + values, kind))[len(values) :],
}


def columns(*kinds, **others):
    """Each type in each layout. Polars has no list views."""
    made = {
        f"{name} of {kind}": lambda values, layout=layout, kind=kind: layout(values, kind)
        for kind in kinds
        for name, layout in LAYOUTS.items()
        if name != "polars" or "list_view" not in str(kind)
    }
    return pytest.mark.parametrize("column", [*(made | others).values()], ids=[*(made | others)])


text_columns = columns(
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.dictionary(pa.int8(), pa.string()),
    str=lambda values: pd.Series(values, dtype="str"),
    python_strings=lambda values: pd.Series(values, dtype="string[python]"),
    category=lambda values: pd.Series(values, dtype="category"),
    polars_categorical=lambda values: pl.Series(values, dtype=pl.Categorical),
    polars_objects=lambda values: pl.Series(values, dtype=pl.Object),
)


def answer(data, queries, metric, **options):
    index = nw.Index(data, metric, invalid="skip", **options)
    hits = index.within(queries, limit=9)
    return index.skipped, hits.skipped, hits.indptr.tolist(), hits.indices.tolist(), hits.distances.tolist()


def check(column, values, metric, error):
    """With and without the nulls, as data and as queries."""
    assert answer(column(values), column(values), metric) == answer(values, values, metric)
    sound = [values[row] for row in np.flatnonzero(nw.Index(values, metric, invalid="skip").live)]
    assert answer(column(sound), sound, metric) == answer(sound, column(sound), metric) == answer(sound, sound, metric)
    assert len(nw.Index(sound, metric).within(column([]), 1)) == len(nw.Index(column([]), metric)) == 0
    with pytest.raises(ValueError, match=error):
        nw.Index(column(values), metric)
    with pytest.raises(ValueError, match=error):
        nw.Index(sound, metric).knn(column(values))


@text_columns
def test_strings(column):
    check(column, ["cat", "", None, "çà", "longer than a view holds", "cat"], "levenshtein", "2: the value is missing")
    check(column, ["SIINFEKL", None, "SIVNFEKL"], "blosum62", "1: the value is missing")


@text_columns
def test_hex_and_fragments(column, tmp_path):
    digits = [None, "00ff", "0x0F0F", "f0f0"]
    made, listed = nw.from_hex(column(digits)), nw.from_hex(digits)
    for part in slice(None), slice(1, 3), slice(None, None, -2), slice(3, 1):
        assert answer(listed, made[part], "hamming") == answer(listed, listed[part], "hamming")
    assert answer(pickle.loads(pickle.dumps(made)), listed, "hamming") == answer(made, listed, "hamming")
    assert made[1:].strings == digits[1:]
    assert nw.Index(made[1:], "hamming").knn(made[-2]).indices.tolist() == [1]
    with pytest.raises(ValueError, match="row 0: the value is missing"):
        nw.Index(made, "hamming")

    windows = nw.fragments(column(["MKTAY", "GG", "AYLAK"]), 4)
    assert (windows[:], windows.sequence_ids.tolist()) == (["MKTA", "KTAY", "AYLA", "YLAK"], [0, 1, 2])
    index = nw.Index(windows, "blosum62")
    index.add(nw.fragments(column(["WWWW"]), 4))
    index.save(tmp_path / "windows.nwi")
    found = nw.load(tmp_path / "windows.nwi").knn(column(["YLAK", "WWWW"]))
    assert found.to_pandas()["sequence_id"].tolist() == [2, 3]
    with pytest.raises(ValueError, match="row 1: the value is missing"):
        nw.fragments(column(["MKTAY", None]), 4)


def test_a_stream_that_fails_is_not_cut_short():
    def batches():
        yield pa.record_batch({"x": [1.0]})
        raise OSError("the disk is gone")

    with pytest.raises(ValueError, match="the disk is gone"):
        nw.Index(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches()), "euclidean")


def test_bytes_that_are_no_text_are_named():
    with pytest.raises(ValueError, match="row 1: the string is not UTF-8"):
        nw.Index(pa.array([b"a", b"\xff"]).view(pa.string()), "levenshtein")


@columns(
    pa.list_(pa.float32()),
    pa.large_list(pa.int64()),
    pa.list_view(pa.float64()),
    pa.large_list_view(pa.uint8()),
    pa.list_(pa.float64(), 3),
    pa.list_(pa.decimal128(9, 2)),
)
def test_vectors(column):
    check(column, [[1, 2, 3], [4, None, 6], None, [7, 8, 10], [0, 0, 1]], "euclidean", "1, column 1: the value is miss")


@columns(pa.list_(pa.float32()))
def test_ragged_vectors(column):
    check(column, [[1.5], [1, 2], [], [3, 4]], "euclidean", "0: 1 values, where rows have 2")
    assert answer([[1, 2]], column([[1], [2], [1, 2]]), "euclidean")[1] == [0, 1]


def test_a_tensor_or_a_table_of_one_list_is_vectors():
    rows = np.arange(12, dtype=np.float32).reshape(4, 3)
    for data in pa.FixedShapeTensorArray.from_numpy_ndarray(rows), pl.DataFrame({"v": rows}), pl.Series(rows):
        assert answer(data, data, "euclidean") == answer(rows, rows, "euclidean")


@columns(
    pa.int64(),
    pa.int16(),
    pa.float32(),
    pa.decimal128(9, 2),
    masked=lambda values: pd.Series(values, dtype="Int64"),
    category=lambda values: pd.Series(values, dtype="category"),
    dictionary=lambda values: pa.array(values, pa.int64()).dictionary_encode(),
)
def test_scalars_and_places(column):
    values = [5, None, -7, 80]
    check(column, values, "manhattan", "1: the value is missing")
    made, listed = (nw.places(lat=form(values), lon=form(values[::-1])) for form in (column, list))
    assert answer(made, made, "haversine") == answer(listed, listed, "haversine")
    assert nw.Index(made, "haversine", invalid="skip").skipped == [1, 2]


def test_decimals_are_rounded_once():
    values = [Decimal("0.1"), Decimal("123456789012345678.123456789"), Decimal("-33.868819")]
    assert nw.Index(pa.array(values), "manhattan").count(list(map(float, values)), 0).tolist() == [1, 1, 1]


@columns(pa.int64(), masked=lambda values: pd.array(values, "Int64"))
def test_integer_codes_keep_every_bit_beside_a_null(column):
    check(column, [2**62 + 1, None, -1, 2**62], "hamming", "1: the value is missing")
    with pytest.raises(ValueError, match=r"row 0.*float64 cannot hold 9223372036854775807"):
        nw.Index(column([2**63 - 1, 2**62]), "manhattan")


def test_a_null_does_not_widen_narrow_codes():
    values = [-1, None, 0]
    for column in pa.array(values, pa.int16()), pd.array(values, "Int16"), np.ma.masked_equal(np.int16([-1, 9, 0]), 9):
        assert nw.Index(column, "hamming", invalid="skip").pairs(64).distances.tolist() == [16]


@columns(pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2), pa.dictionary(pa.int32(), pa.binary()))
def test_bytes(column):
    check(column, [b"\x01\xff", None, b"\x00\x00", b"\x03\xf0"], "hamming", "1: the value is missing")


@columns(pa.list_(pa.bool_()), pa.list_(pa.bool_(), 3))
def test_lists_of_bits(column):
    check(column, [[True, False, True], None, [True, True, None], [False] * 3], "tanimoto", "1: the value is missing")


def test_what_holds_no_bits():
    with pytest.raises(ValueError, match="row 1: 1 bytes, where rows have 2 bytes"):
        nw.Index(pa.array([b"ab", b"c", b"de"]), "hamming")
    with pytest.raises(TypeError, match="from_hex"):
        nw.Index(pl.Series(["ff"]), "hamming")
    with pytest.raises(ValueError, match="1 and -1"):
        nw.Index(pa.array([None, [1, -1] * 16], pa.list_(pa.int8())), "hamming", invalid="skip")


@columns(pa.list_(pa.string()), pa.large_list(pa.string_view()), pa.list_(pa.dictionary(pa.int32(), pa.string())))
def test_sets_of_words(column):
    check(column, [["a", "b", "a"], [], None, ["b", None], ["\0n1;", "b"]], "jaccard", "2: the value is missing")


def test_tokens_are_equal_where_python_says_so():
    index = nw.Index([{1, 2}, {b"a"}, {"a"}, {0.5}], "jaccard")
    for tokens, row in ([1, 2], 0), ([1.0, 2.0], 0), ([True], 0), ([b"a"], 1), (["a"], 2), ([0.5], 3):
        assert index.within(pa.array([tokens]), 0.5).indices.tolist() == [row]
    assert index.knn(pa.array([1, 2])).indices.tolist() == [0]
    with pytest.raises(TypeError, match="tanimoto"):
        nw.Index(pl.Series([[0, 1, 1], [1, 0, 0]]), "jaccard")


TABLES = {
    "arrow": lambda cells: pa.table({name: chunked(column, None) for name, column in cells.items()}),
    "batch": pa.record_batch,
    "struct": lambda cells: pa.record_batch({name: part * 2 for name, part in cells.items()}).to_struct_array()[3:],
    "stream": lambda cells: Stream(pa.table(cells)),
    "not nullable": lambda cells: pa.table(
        cells, pa.schema(field.with_nullable(False) for field in pa.table(cells).schema)
    ),
    "polars": pl.DataFrame,
    "pandas": lambda cells: pd.DataFrame({name: pd.array(column) for name, column in cells.items()}),
    "pandas on arrow": lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_tables(table):
    cells = {"x": [0.5, 1.5, 9.0], "n": [7, None, 3], "on": [True, False, False]}
    rows, turned = list(zip(*cells.values(), strict=True)), dict(reversed(cells.items()))
    assert answer(table(cells), table(turned), "euclidean") == answer(rows, rows, "euclidean")
    with pytest.raises(ValueError, match="row 1, column 1: the value is missing"):
        nw.Index(table(cells), "euclidean")
    with pytest.raises(ValueError, match="row 2, column 1: float64 cannot hold"):
        nw.Index(table(cells | {"n": [1, 2**60, 2**60 + 1]}), "euclidean")
    bits = {"a": [True, None, True], "b": [False, True, True]}
    assert answer(table(bits), table(dict(reversed(bits.items()))), "hamming")[:4] == (
        *([1], [1]),
        *([0, 2, 2, 4], [0, 2, 2, 0]),
    )


def test_a_null_row_of_a_struct():
    points = pa.StructArray.from_arrays([pa.array([1, 2, 3])] * 2, ["x", "y"], mask=pa.array([False, True, False]))
    assert nw.Index(points[1:], "euclidean", invalid="skip").skipped == [0]


def check_labels(column, values, tmp_path):
    """The first and the last value are equal, and the second is null."""
    index = nw.Index(["a"] * 4, "indel", ids=column(values), block=column(values))
    assert index.count(radius=0).tolist() == [1, 0, 0, 1]
    for keys in column(values), values:
        assert index.count(["a"] * 4, 0, query_block=keys).tolist() == [2, 0, 1, 2]
    index.add(["a"] * 4, ids=column(values), block=column(values))
    copies = [index, pickle.loads(pickle.dumps(index))]
    if tmp_path:
        index.save(tmp_path / "labels.nwi")
        copies.append(nw.load(tmp_path / "labels.nwi"))
    for copy in copies:
        assert copy.count("a", 0, query_block=values[0]) == 4
        assert copy.ids[[0, 2, 7]].tolist() == [values[0], values[2], values[0]] and pd.isna(copy.ids[5])
        shown = copy.within("a", 0, query_block=values[2]).to_pandas()["id"]
        assert (shown.dt.date if shown.dtype.kind == "M" else shown).tolist() == [values[2]] * 2


@text_columns
def test_text_as_ids_and_keys(column, tmp_path):
    check_labels(column, ["Zürich", None, "", "Zürich"], tmp_path)


@columns(pa.int64(), masked=lambda values: pd.array(values, "Int64"), category=pd.Categorical)
def test_integers_as_ids_and_keys_keep_their_digits(column, tmp_path):
    check_labels(column, [2**60, None, 2**60 + 1, 2**60], tmp_path)


@pytest.mark.parametrize("column", [pa.array, pl.Series, lambda values: chunked(values, None)])
def test_other_ids_and_keys(column):
    day = datetime.date(2024, 2, 29)
    for one, other in (day, day.replace(day=1)), (b"a", b"a\0"), ("a", "a\0"), (Decimal("0.1"), Decimal("0.2")):
        check_labels(column, [one, None, other, one], None)


@pytest.mark.parametrize("table", ["arrow", "batch", "polars", "pandas", "pandas on arrow"])
def test_a_table_of_keys(table):
    keys = TABLES[table]({"n": [2**60, 2**60 + 1, 2**60, None, None], "rate": [1.5] * 5, "land": list("aaabb")})
    index = nw.Index(["a"] * 5, "indel", block=keys)
    assert index.count(["a"] * 5, 0, query_block=keys).tolist() == [2, 1, 2, 0, 0]
    assert index.count("a", 0, query_block=(2**60 + 1, 1.5, "a")) == 1


@pytest.mark.parametrize("table", [pa.table, pl.DataFrame, lambda cells: Stream(pa.table(cells))])
def test_a_stored_index_of_pandas_is_no_column(table):
    frame = pd.DataFrame({"x": [0, 3, 0], "y": [0, 4, 0]}, index=[7, 100, 2])
    stored = pa.Table.from_pandas(frame).to_pydict()
    assert nw.Index(table(stored), "euclidean").knn(frame, 3).distances[0].tolist() == [0, 0, 5]
    assert nw.Index(frame, "euclidean").count(table(stored), 0).tolist() == [2, 1, 2]
    assert nw.Index(["a"] * 3, "indel", block=pa.table(stored)).count(radius=0).tolist() == [1, 0, 1]


@pytest.mark.parametrize("table", [pa.table, pl.DataFrame])
def test_times_are_no_coordinates(table):
    with pytest.raises(TypeError, match="the column 'day' holds times"):
        nw.Index(table({"x": [1], "day": [datetime.date(2024, 2, 29)]}), "euclidean")


@pytest.mark.parametrize("empty", [pa.array([], pa.list_(pa.bool_())), np.array([]), np.array([], bool)])
def test_no_bits_at_all_are_saved(empty, tmp_path):
    nw.Index(empty, "hamming").save(tmp_path / "empty.nwi")
    assert nw.load(tmp_path / "empty.nwi").add([[True, False]]).tolist() == [0]


NOON = datetime.datetime(2024, 2, 29, 12)


@pytest.mark.parametrize("one", [NOON, NOON.replace(tzinfo=datetime.UTC), datetime.timedelta(1)])
def test_equal_times_are_one_key_in_every_library(one, tmp_path):
    values = [one, None, one + datetime.timedelta(microseconds=1), one]
    fine = pd.Series(values).dt.as_unit("ns")
    forms = [values, pd.Series(values), fine, fine.to_numpy(), list(fine.to_numpy()), pa.array(fine), pl.Series(values)]
    for form in forms:
        nw.Index(["a"] * 4, "indel", ids=fine, block=form).save(tmp_path / "times.nwi")
        index = nw.load(tmp_path / "times.nwi")
        assert index.ids[2] == fine[2]
        assert all(index.count(["a"] * 4, 0, query_block=keys).tolist() == [2, 0, 1, 2] for keys in forms)
    index = nw.Index(["a"] * 4, "indel", block=pl.DataFrame({"time": values, "n": [1] * 4}))
    assert index.count("a", 0, query_block=(fine.to_numpy()[0], 1)) == 2


def test_keys_keep_their_nanoseconds_and_digits():
    times, long = np.array([1000, 1001, 1001], "M8[ns]"), [Decimal(10**30 + n) for n in (0, 1, 1)]
    for keys, asked in (times, pd.Series(times)), (pa.array(long).dictionary_encode(), long):
        assert nw.Index(["a"] * 3, "indel", block=keys).count(["a"] * 3, 0, query_block=asked).tolist() == [1, 2, 2]


def test_ids_that_numpy_would_change():
    code = uuid.UUID(int=1)
    for column, ids in (
        (pl.Series([None, None]), [None, None]),
        (pl.Series([2**100, None], dtype=pl.Int128), [2**100, None]),
        (pa.array([code.bytes, None], pa.uuid()), [code, None]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
    ):
        assert nw.Index(["a", "b"], "indel", ids=column).ids.tolist() == ids


def test_a_view_outlives_its_column():
    numbers = nw._native.Column.open(pa.array(np.arange(100_000.0)).cast(pa.float32())).numbers(None)[0]
    gc.collect()
    assert not numbers.flags.writeable and np.array_equal(numbers, np.arange(100_000))


def same(value):
    return value


def python_work(call):
    """The lines of Python that a call runs, and the most new objects that are alive meanwhile."""
    lines = most = 0

    def trace(frame, event, argument):
        nonlocal lines, most
        lines, most = lines + 1, max(most, sys.getallocatedblocks())
        return trace

    call()
    before, previous = sys.getallocatedblocks(), sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(previous)
    return lines, most - before


@pytest.mark.parametrize("layout", ["chunked", "pandas", "polars"])
def test_no_row_meets_python(layout):
    rows = range(10_000)  # well above the fixed work, most of which is Polars' own

    def column(value):
        return LAYOUTS[layout]([None if row == 7 else value(row) for row in rows], None)

    digits, numbers = column("{:016x}".format), column(lambda row: row / 1000)
    options = {"ids": digits, "block": column(lambda row: f"land {row % 5}"), "invalid": "skip", "method": "scan"}
    proteins = LAYOUTS[layout](["SIINFEKL"] * len(rows), None)
    cases = {
        "levenshtein": lambda: digits,
        "haversine": partial(nw.places, lat=numbers, lon=numbers),
        "blosum62": partial(nw.fragments, proteins, 8),
        "euclidean": partial(same, column(lambda row: [row, 0.5])),
        "jaccard": partial(same, column(lambda row: [f"t{row}", "all"])),
        "tanimoto": partial(same, column(lambda row: row.to_bytes(4))),
        "hamming": partial(same, column(lambda row: row << 40)),
    }

    def job(metric, data):
        nw.Index(data(), metric, **options)
        nw.Index(data(), metric, invalid="skip", method="scan").count(data(), 0, where=np.zeros(len(rows), bool))

    for metric, data in [*cases.items(), ("hamming", partial(nw.from_hex, digits))]:
        lines, objects = python_work(partial(job, metric, data))
        assert lines < len(rows) / 2 and objects < len(rows) / 4, metric


def test_no_library_is_needed():
    script = """if True:
        import sys
        sys.modules["pyarrow"] = None
        import nearwise as nw
        assert not {"pandas", "polars", "scipy", "sklearn", "dask"} & sys.modules.keys()
        import pandas, polars
        for column in polars.Series, pandas.Series, pandas.Categorical:
            words = column(["a", None, "a"])
            assert nw.Index(words, "indel", ids=words, block=words, invalid="skip").pairs(0).j.tolist() == [2]
    """
    subprocess.run([sys.executable, "-c", script], check=True)
