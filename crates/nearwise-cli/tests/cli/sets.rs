//! Hashes, fingerprints and sets of tokens.

use super::arrays::npy;
use super::{Folder, gzipped};

const PHOTOS: &[u8] =
    b"name,phash,signed\na,ffffffffffffffff,-1\nb,000000000000000F,15\nc,,\nd,8000000000000000,9223372036854775808\n";

#[test]
fn hex_and_integer_columns_hold_the_same_bits() {
    let folder = Folder::with(&[("p.csv", PHOTOS)]);
    for options in
        ["phash --as hex 0000000000000007", "phash --bits 64 7", "signed --metric hamming 7", "signed --as integer 0x7"]
    {
        let run = folder.run(&format!("search p.csv --id name --column {options}"));
        let hits = Vec::from_iter(run.rows().iter().map(|row| row.split_once(' ').unwrap().1.to_owned()));
        assert_eq!(hits, ["1 1 b 1", "2 3 d 4", "3 0 a 61"], "{options}");
        run.says(&["1 blank row"]);
    }
    assert_eq!(folder.run("search p.csv --id name --column signed --as integer -1 -r 0").rows(), ["-1 1 0 a 0"]);
}

#[test]
fn what_looks_like_hex_must_be_declared() {
    let folder = Folder::with(&[("p.csv", PHOTOS)]);
    folder.run("search p.csv --column phash -r 6").fails(2, &["p.csv", "--as hex", "--as text"]);
    folder.run("search p.csv --column phash --metric hamming").fails(2, &["--as hex"]);
    assert_eq!(folder.run("search p.csv --column phash --as text -k 1").rows().len(), 3);
}

#[test]
fn bad_codes_name_their_line() {
    let folder = Folder::with(&[
        ("h", b"00ff\n0f0f\nf\n"),
        ("g", b"00ff\n00fg\n"),
        ("f", b"12\n9.22E+18\n"),
        ("b", b"01\n12\n"),
    ]);
    folder.run("search h --as hex").fails(1, &["h: line 3", "1 hex digits, where rows have 4"]);
    folder.run("search g --as hex").fails(1, &["g: line 2", "'g' is not a hex digit"]);
    folder.run("search f --metric hamming").fails(1, &["f: line 2", "float"]);
    folder.run("search b --as binary").fails(1, &["b: line 2", "'2' is not 0 or 1"]);
    folder.run("search h --bits 16 fffff").fails(1, &["query 1", "more than the 16 bits"]);
    folder.run("search g --as hex --skip-invalid 00").fails(1, &["the queries have 8 bits, and the items 16"]);
}

#[test]
fn fps_gives_ids_and_its_bits_meet_those_of_other_forms() {
    let fps = b"#FPS1\n#num_bits=12\n0700\tmol one\textra\n\n0308\ttwo\r\n";
    let bits = [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let folder = Folder::with(&[
        ("m.fps.gz", &gzipped(fps)),
        ("q.npy", &npy("|b1", "(1, 12)", "False", &bits)),
        ("short.fps", b"#FPS1\n#num_bits=12\n0700\ta\n07\tb\n"),
    ]);
    assert_eq!(
        folder.run("search m.fps.gz 0700").says(&["tanimoto"]).rows(),
        ["0700 1 0 mol one 0.0", "0700 2 1 two 0.5"]
    );
    assert_eq!(
        folder.run("search m.fps.gz --queries q.npy --min-similarity 0.5").rows(),
        ["0 1 0 mol one 0.0", "0 2 1 two 0.5"]
    );
    folder.run("search short.fps").fails(1, &["short.fps: line 4", "2 hex digits, where 12 bits take 4"]);
}

#[test]
fn arrays_hold_packed_bytes_or_integers_but_no_float_codes() {
    let integers = [(-1i64).to_le_bytes(), 3i64.to_le_bytes()].concat();
    let folder = Folder::with(&[
        ("packed.npy", &npy("|u1", "(2, 8)", "False", &[[255; 8], [0, 0, 0, 0, 0, 0, 0, 3]].concat())),
        ("integers.npy", &npy("<i8", "(2,)", "False", &integers)),
        ("floats.npy", &npy("<f8", "(2,)", "False", &[0; 16])),
        ("t.csv", b"a,b,c\n1,0,1\n0,0,1\n"),
    ]);
    let run = folder.run("search packed.npy --metric hamming --queries integers.npy");
    assert_eq!(run.rows(), ["0 1 0 0 0", "0 2 1 1 62", "1 1 1 1 0", "1 2 0 0 62"]);
    assert_eq!(folder.run("search integers.npy --metric hamming 1 -k 1").rows(), ["1 1 1 1 1"]);
    folder.run("search floats.npy --metric hamming").fails(1, &["floats.npy", "float"]);
    assert_eq!(
        folder.run("search t.csv --columns a..c --metric tanimoto 101").rows(),
        ["101 1 0 0 0.0", "101 2 1 1 0.5"]
    );
}

#[test]
fn lines_split_into_tokens() {
    let folder = Folder::with(&[("s", b"red fox red\nred;hen\n"), ("q", b"fox  red den\n")]);
    assert_eq!(folder.run("search s --as tokens --queries q --min-similarity 0.6").says(&["jaccard"]).rows().len(), 1);
    assert_eq!(folder.run("search s --metric jaccard --split ; hen -k 1").rows(), ["hen 1 1 red;hen 0.5"]);
}

#[test]
fn what_would_be_misread_is_refused() {
    let folder = Folder::with(&[
        ("a.fps", b"#FPS1\n#num_bits=14\n0700\ta\n"),
        ("b.fps", b"#FPS1\n#num_bits=15\n0e00\ta\n"),
        ("digits", b"1010\n1100\n"),
        ("signs.npy", &npy("|i1", "(1, 32)", "False", &[1, 255].repeat(16))),
        ("halves.npy", &npy("<f2", "(2, 1)", "False", &[0, 0, 0, 0x3c])),
    ]);
    folder.run("search a.fps --queries b.fps").fails(1, &["the queries have 15 bits, and the items 14"]);
    folder.run("search a.fps --bits 64").fails(1, &["num_bits is 14"]);
    folder.run("search digits --metric hamming").fails(2, &["--as binary"]);
    folder.run("search signs.npy --metric hamming").fails(1, &["1 and -1"]);
    assert_eq!(folder.run("search halves.npy --metric hamming").rows(), ["0 1 1 1 1", "1 1 0 0 1"]);
}
