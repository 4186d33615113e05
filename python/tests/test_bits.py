"""Bit strings and sets of tokens."""

import nearwise as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

RANDOM = np.random.default_rng(0)


def distances(bits, queries, metric):
    differing = (bits[None] != queries[:, None]).sum(axis=2)
    return differing if metric == "hamming" else differing / np.maximum((bits[None] | queries[:, None]).sum(axis=2), 1)


def assert_scan(found, table):
    order = np.argsort(table, axis=1, kind="stable")[:, : found.indices.shape[1]]
    assert np.array_equal(found.indices, order)
    assert np.array_equal(found.distances, np.take_along_axis(table, order, 1))


class ExplicitBitVect:
    """What is used of RDKit's."""

    def __init__(self, bits):
        self.bits = bits

    def __len__(self):
        return len(self.bits)

    def __getitem__(self, at):
        return int(self.bits[at])

    def ToBitString(self):
        return "".join("01"[int(bit)] for bit in self.bits)


FORMS = {
    "rdkit": lambda bits: [ExplicitBitVect(row) for row in bits],
    "bool": lambda bits: bits,
    "uint8": lambda bits: bits.astype(np.uint8),
    "int64": lambda bits: np.asfortranarray(bits, np.int64),
    "float": lambda bits: bits.astype(float),
    "lists": lambda bits: bits.astype(int).tolist(),
    "frame": pd.DataFrame,
    "sparse": scipy.sparse.csr_array,
    "packed": lambda bits: np.packbits(bits, axis=1),
    "bytes": lambda bits: [row.tobytes() for row in np.packbits(bits, axis=1)],
    "hex": lambda bits: nw.from_hex([row.tobytes().hex() for row in np.packbits(bits, axis=1)]),
}


@pytest.mark.parametrize(("rows", "width", "metric"), [(9, 64, "hamming"), (200, 166, "tanimoto"), (9, 881, "hamming")])
@pytest.mark.parametrize("form", FORMS)
def test_items_and_queries_in_any_two_forms_agree(rows, width, metric, form):
    bits, queries = RANDOM.random((rows, width)) < 0.3, RANDOM.random((3, width)) < 0.3
    index = nw.Index(FORMS[form](bits), metric)
    for name, other in FORMS.items():
        assert_scan(found := index.knn(other(queries), 5), distances(bits, queries, metric))
        may_be_integers = width == 64 and form in ("bytes", "hex", "sparse") and name in ("int64", "float", "lists")
        if name != "frame" and not may_be_integers:
            assert np.array_equal(index.knn(other(queries)[1], 5).distances, found.distances[1]), name


def test_packed_bytes_that_happen_to_be_0_and_1_stay_packed():
    assert nw.Index(np.array([[0], [1]], np.uint8), "hamming").knn(np.array([3], np.uint8), 2)[0].tolist() == [1, 2]
    packed = RANDOM.integers(0, 256, (50, 8), np.uint8)
    assert nw.Index(packed, "hamming").knn(np.zeros(8, np.uint8))[0][0] == np.unpackbits(packed, axis=1).sum(1).min()


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, lambda values: pd.array(values, "Int64")])
def test_signed_integers_are_their_64_bits(column):
    index = nw.Index(column([-1, 0, 15]), "hamming")
    assert index.knn(0, 3).distances.tolist() == [0, 4, 64]
    assert index.knn([2**64 - 1, -1, 2**63], 1).distances.tolist() == [[0], [0], [1]]
    assert index.knn(nw.from_hex("0xF", bits=64)).indices.tolist() == [2]
    assert index.knn((15).to_bytes(8, "big")).distances.tolist() == [0]


def test_a_narrow_integer_has_only_its_own_bits():
    assert nw.Index(np.array([-1, 0], np.int32), "hamming").knn([-1, 0], 2).distances.tolist() == [[0, 32], [0, 32]]


def test_words_are_read_highest_byte_first():
    words = RANDOM.integers(0, 2**64, (20, 4), np.uint64)
    found = nw.Index(words, "hamming").knn(nw.from_hex("".join(f"{word:016x}" for word in words[7])))
    assert (found.distances.tolist(), found.indices.tolist()) == ([0], [7])


def test_a_query_as_wide_as_a_table_has_its_kind_of_cells():
    for words in [[1, 2], [3, 4]], [[1, 2], [3, 2**63]]:
        assert nw.Index(np.array(words, np.uint64), "hamming").knn(words[1], 2).distances.tolist() == [0, 3]
    bits = RANDOM.random((4, 70)) < 0.5
    for items, queries in (bits, bits.astype(np.uint32)), (bits.astype(np.uint32), bits):
        assert_scan(nw.Index(items, "tanimoto").knn(queries, 3), distances(bits, bits, "tanimoto"))


def test_a_list_of_integers_is_a_batch_against_packed_rows():
    index = nw.Index(np.array([[255] * 8, [0] * 6 + [1, 0]], np.uint8), "hamming")
    assert index.knn([256, -1, 2**63]).distances.tolist() == [[0], [0], [2]]


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (["ff", "00"], TypeError, "from_hex"),
        (np.array([2.0**63, 1.0]), ValueError, "row 0: a float"),
        (pd.Series([1, None]), ValueError, "row 0: a float"),
        (pl.Series([1, None]), ValueError, "row 1: the value is missing"),
        ([1, 2**64], ValueError, "row 1: .* no 64-bit integer"),
        ([b"ab", b"a", b"cd"], ValueError, "row 1: 1 bytes, where rows have 2"),
        ([[0, 1], [1, 1], [1]], ValueError, "row 2"),
        (FORMS["rdkit"]([[0, 1], [1], [1, 1]]), ValueError, "row 1: 1 bits"),
        (np.array([[1, -1] * 16], np.int8), ValueError, "give rows > 0"),
        ([[0, 1], [1, 256]], ValueError, "row 1, column 1"),
        (np.array([[0, 0.5]]), ValueError, "row 0, column 1: 0.5 is not 0 or 1"),
        (nw.from_hex(["00ff", "f", "0f0f"]), ValueError, "row 1: 1 hex digits, where rows have 4"),
        (nw.from_hex(["00", "0g"]), ValueError, "row 1: 'g' is not a hex digit"),
        (nw.from_hex(["1ff"], bits=8), ValueError, "row 0: 3 hex digits"),
    ],
)
def test_bad_bits_name_their_row(data, error, message):
    with pytest.raises(error, match=message):
        nw.Index(data, "hamming")


def test_bad_rows_can_be_skipped_and_ids_follow_a_series():
    column = pd.Series(["f", "000000000000000f", None, "xyz"], list("abcd"))
    index = nw.Index(nw.from_hex(column, bits=64), "hamming", invalid="skip")
    assert index.skipped == [2, 3]
    assert index.within(15, 0).to_pandas()["id"].tolist() == ["a", "b"]


def test_another_width_is_refused():
    with pytest.raises(ValueError, match="the queries have 167 bits, and the items 166"):
        nw.Index(np.zeros((3, 166), bool), "hamming").knn(np.zeros(167, bool))


def test_a_similarity_meets_its_own_threshold_and_empty_sets_are_alike():
    bits = np.arange(16) < np.array([[10], [7], [0], [0]])
    for index, query in (
        (nw.Index(bits, "tanimoto"), bits[0]),
        (nw.Index([set(np.flatnonzero(row)) for row in bits], "jaccard"), set(range(10))),
    ):
        assert index.within(query, min_similarity=0.7).similarities.tolist() == [1, 0.7]
        assert index.count(query, min_similarity=0.7, strict=True) == 1
        assert index.knn(k=2).distances[2].tolist() == [0, 1]


def test_a_small_radius_on_many_codes_gets_tables_and_a_large_one_does_without():
    codes = RANDOM.integers(0, 2**64, 300_000, np.uint64)
    queries = codes[:20] ^ np.uint64(0b1000_0001)
    index = nw.Index(codes, "hamming")
    index.prepare(radius=2)
    assert list(index.stats()["structures"]) == ["bit-slices", "pigeonhole"]
    table = np.unpackbits((codes ^ queries[:3, None]).view(np.uint8), axis=1).reshape(3, -1, 64).sum(axis=2)
    for radius in 2, 18:
        hits = index.within(queries[:3], radius)
        assert np.diff(hits.indptr).tolist() == (table <= radius).sum(axis=1).tolist()
        assert (hits.cost.bins == 3).all() == (radius == 2)
    assert_scan(index.knn(queries[:3], 4), table)


def test_tokens_are_equal_where_python_says_so():
    tokens = ["1", 1, 1.5, b"1", ("a", "b"), ("ab",), ("a", ("b",)), "\0n1;", 2**200, -1, ""]
    index = nw.Index([{token} for token in tokens], "jaccard")
    assert index.count([[token] for token in tokens], 0).tolist() == [1] * len(tokens)
    for same in 1.0, True, np.int8(1), np.float32(1):
        assert index.within({same}, 0).indices.tolist() == [1]
    assert index.within({float(2**200)}, 0).indices.tolist() == [8]


def test_token_sets_in_any_container_equal_a_scan():
    sets = [set(RANDOM.zipf(1.3, RANDOM.integers(0, 30)).tolist()) for _ in range(1500)]
    table = np.array([[len(a ^ b) / max(len(a | b), 1) for b in sets[10:]] for a in sets[:10]])
    for column in list, pd.Series, lambda rows: [[*row, *row] for row in rows]:
        assert_scan(nw.Index(column(sets[10:]), "jaccard").knn(column(sets[:10]), 7), table)
    assert nw.Index(pl.Series([["a", "b"], ["c"]]), "jaccard").knn(["b", "z"]).distances.tolist() == [2 / 3]


@pytest.mark.parametrize(("row", "message"), [("a b", "split it"), (None, "missing"), ([None], "a token must be")])
def test_what_is_no_set_names_its_row(row, message):
    with pytest.raises(ValueError, match=f"row 1: .*{message}"):
        nw.Index([{"a"}, row], "jaccard")


@pytest.mark.parametrize("form", [FORMS["bool"], FORMS["lists"], FORMS["rdkit"], list])
def test_rows_of_bits_are_not_taken_for_sets(form):
    with pytest.raises(TypeError, match="tanimoto"):
        nw.Index(form(np.eye(3, dtype=bool)), "jaccard")


def test_an_odd_number_of_hex_digits_meets_only_hex_and_bytes():
    index = nw.Index(nw.from_hex(["abc", "00f"]), "hamming")
    for query in nw.from_hex("00f"), nw.from_hex("f", bits=10), b"\x00\x0f":
        assert index.within(query, 0).indices.tolist() == [1]
    with pytest.raises(ValueError, match="odd number of hex digits"):
        index.knn(np.ones(12, bool))


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": [1, 0], "b": [0, 1]})
    assert nw.Index(frame, "hamming").knn(frame[["b", "a"]]).indices.tolist() == [[0], [1]]
