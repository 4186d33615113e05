"""Protein fragments, with Biopython's matrices as the oracle."""

import gzip
import io
import pickle

import nearwise as nw
import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from Bio.Align import substitution_matrices

LETTERS = "ACDEFGHIKLMNPQRSTVWY"
RANDOM = np.random.default_rng(0)
MATRICES = [name for name in nw.METRICS if name.startswith(("blosum", "pam"))]


def protein(length):
    return "".join(RANDOM.choice(list(LETTERS), length))


def score(matrix, query, item):
    return sum(matrix[a][b] for a, b in zip(query, item, strict=True))


@pytest.mark.parametrize("name", MATRICES)
def test_every_matrix_has_the_published_scores(name):
    published = substitution_matrices.load(name.upper())
    found = nw.Index(list(LETTERS), name).knn(list(LETTERS), 20)
    assert found.scores.tolist() == [
        [published[a][LETTERS[at]] for at in row] for a, row in zip(LETTERS, found.indices, strict=True)
    ]
    assert nw.matrix(published).is_quasimetric == name.startswith("blosum")


def test_the_query_comes_first():
    index = nw.Index(["ACDEFGHIKL", "mnpqrstvwy"], "blosum62")
    found = index.knn(k=1)
    assert (found.distances.tolist(), found.scores.tolist()) == ([[66], [68]], [[-9], [-9]])
    assert pickle.loads(pickle.dumps(found)).scores.tolist() == [[-9], [-9]]


@pytest.mark.parametrize("method", ["auto", "scan", "pigeonhole", "fs-index", "vp-tree"])
def test_windows_of_several_lengths_equal_a_scan(method):
    matrix, lengths = substitution_matrices.load("PAM70"), [4, 9, 30]
    sequences = [protein(60) + "X" + protein(35).lower(), "ACD", protein(70) + "*"]
    places = [(n, at, size) for n, s in enumerate(sequences) for at in range(len(s)) for size in lengths]
    places = [(n, at, sequences[n][at : at + size].upper()) for n, at, size in places if at + size <= len(sequences[n])]
    kept = [place for place in places if set(place[2]) <= set(LETTERS)]
    windows = nw.fragments(sequences, lengths)
    assert (windows[:], windows.skipped) == ([place[2] for place in kept], len(places) - len(kept))

    queries, least = [protein(4), kept[1][2], protein(30)], [5, -10, -70.5]
    hits = nw.Index(windows, "pam70", method=method).within(queries, min_score=least)
    for query, threshold, found in zip(queries, least, hits, strict=True):
        scored = [(-score(matrix, query, item), n, at) for n, at, item in kept if len(item) == len(query)]
        expected = [hit for hit in sorted(scored) if -hit[0] >= threshold]
        assert expected
        assert list(zip(-found.scores, *windows.locate(found.indices), strict=True)) == expected


def test_a_score_meets_its_own_threshold():
    index = nw.Index(["AYIAK", "AYLAK"], "blosum62")
    assert [index.count("AYIAK", min_score=least) for least in (22, 22.5, 25)] == [2, 1, 0]
    assert index.count("AYIAK", min_score=22, strict=True) == 1
    with pytest.raises(ValueError, match="substitution matrix"):
        nw.Index(["a"], "levenshtein").within("a", min_score=1)


def test_a_position_specific_query_scores_by_its_own_rows():
    windows, scores = nw.fragments([protein(3000)], 8), RANDOM.integers(-9, 9, (8, 20))
    every = np.array([sum(scores[at, LETTERS.index(a)] for at, a in enumerate(item)) for item in windows[:]])
    index, frame = nw.Index(windows, "blosum62", method="pigeonhole"), pd.DataFrame(scores, columns=list(LETTERS))
    for query in nw.pssm(scores), nw.pssm(scores[:, ::-1], LETTERS[::-1]), nw.pssm(frame.iloc[:, ::-1]):
        found = index.knn(query, 9)
        assert found.indices.tolist() == np.argsort(-every, kind="stable")[:9].tolist()
        assert np.array_equal(found.scores, every[found.indices])
        assert np.array_equal(found.distances, scores.max(axis=1).sum() - found.scores)
    with pytest.raises(ValueError, match="scale and round"):
        nw.pssm(scores / 2)


def test_fasta_and_a_matrix_come_from_files(tmp_path):
    (fasta := tmp_path / "p.fa.gz").write_bytes(
        gzip.compress(b">sp|1 one\r\nmktay\r\nIAKQR\r\n\r\n>two\r\nGGSAYLAKXG*")
    )
    (scores := tmp_path / "own").write_text(str(substitution_matrices.load("BLOSUM62")))
    frame = nw.Index(nw.fragments(str(fasta), 5), scores).within("ayiak", min_score=20).to_pandas()
    assert frame[["sequence_id", "offset", "score"]].values.tolist() == [["sp|1", 3, 24], ["two", 3, 22]]

    fasta.write_text(">one\nMK1\n")
    with pytest.raises(ValueError, match=r"p\.fa\.gz: line 2: '1' is not a residue"):
        nw.fragments(fasta)
    scores.write_text("A C D E\nA 1 0 0 0\n")
    with pytest.raises(ValueError, match="own: line 2: the residue F has no scores"):
        nw.matrix(scores)


def test_one_bad_residue_names_its_row_or_is_skipped():
    peptides = ["CASSLGF", "CAS*LGF", "CAS_LGF", "CASSLAF"]
    with pytest.raises(ValueError, match=r"row 1: '\*' at offset 3"):
        nw.Index(peptides, "blosum62")
    index = nw.Index(peptides, "blosum62", invalid="skip")
    assert (index.skipped, index.knn(k=1).indices.tolist()) == ([1, 2], [[3], [0]])


def test_a_query_that_fits_no_window_is_refused():
    with pytest.raises(ValueError, match="query 1: 9 residues, where the windows have 10"):
        nw.Index(nw.fragments([protein(30)]), "blosum62").knn([protein(10), protein(9)])


def test_sequences_come_as_text_open_files_or_records(tmp_path, monkeypatch):
    text = ">a first\nMKTAY\nIA\n>b\nggsayl\n"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "proteins").write_text(text)
    records = list(SeqIO.parse(io.StringIO(text), "fasta"))
    files = io.StringIO(text), io.BytesIO(gzip.compress(text.encode())), "proteins"
    for given in text, *files, iter(records), SeqIO.to_dict(records):
        windows = nw.fragments(given, 6)
        assert (windows[:], windows.sequence_ids.tolist()) == (["MKTAYI", "KTAYIA", "GGSAYL"], ["a", "b"])
    for one in records[0], records[0].seq, "MKTAY\nIA*":
        assert nw.fragments(one, 6)[:] == ["MKTAYI", "KTAYIA"]
    index = nw.Index(windows, "blosum62")
    assert windows[index.knn(records[1].seq).indices] == ["GGSAYL"]
    assert windows[index.knn(records[1:]).indices] == [["GGSAYL"]]
    with pytest.raises(FileNotFoundError):
        nw.fragments("missing.fa")


def test_the_rows_of_a_matrix_are_matched_by_name():
    scores = RANDOM.integers(-9, 9, (20, 20))
    frame = pd.DataFrame(scores, list(LETTERS), list(LETTERS))
    lower = {(a, b): scores[i, j] for i, a in enumerate(LETTERS) for j, b in enumerate(LETTERS[: i + 1])}
    for given, expected in [
        (frame[::-1].rename(index=str.lower), scores),
        (frame.assign(X=0), scores),
        (frame.to_dict("index"), scores),
        (lower, np.tril(scores) + np.tril(scores, -1).T),
    ]:
        found = nw.Index(list(LETTERS), nw.matrix(given)).knn(list(LETTERS), 20)
        assert np.array_equal(found.scores, np.take_along_axis(expected, found.indices, 1))
    with pytest.raises(ValueError, match="the pair 'AA' has no score"):
        nw.matrix(frame[1:])
