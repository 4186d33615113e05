use crate::{Folder, gzipped};

/// The rows (0, 0), (3, 4) and (6, 8).
const VALUES: [u8; 6] = [0, 0, 3, 4, 6, 8];
const HITS: [&str; 3] = ["3,0 1 0 0 3.0", "3,0 2 1 1 4.0", "3,0 3 2 2 8.54400374531753"];

pub fn npy(dtype: &str, shape: &str, fortran: &str, values: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), values].concat()
}

fn little_endian(kind: char, size: usize, value: u8) -> Vec<u8> {
    match (kind, size) {
        ('f', 2) => npyz::half::f16::from(value).to_le_bytes().into(),
        ('f', 4) => f32::from(value).to_le_bytes().into(),
        ('f', _) => f64::from(value).to_le_bytes().into(),
        _ => u64::from(value).to_le_bytes()[..size].into(),
    }
}

fn fvecs(rows: &[&[f32]]) -> Vec<u8> {
    let words = |row: &&[f32]| [vec![row.len() as u32], row.iter().map(|value| value.to_bits()).collect()].concat();
    rows.iter().flat_map(words).flat_map(u32::to_le_bytes).collect()
}

#[test]
fn every_real_dtype_byte_order_and_layout() {
    let dtypes = ['f', 'i', 'u'].into_iter().flat_map(|kind| [1, 2, 4, 8].map(|size| (kind, size)));
    for (kind, size) in dtypes.filter(|&dtype| dtype != ('f', 1)) {
        let little = VALUES.map(|value| little_endian(kind, size, value));
        let big = [0, 2, 4, 1, 3, 5].map(|at| Vec::from_iter(little[at].iter().rev().copied()));
        let folder = Folder::with(&[("v.npy", &npy(&format!("<{kind}{size}"), "(3, 2)", "False", &little.concat()))]);
        assert_eq!(folder.run("search v.npy 3,0").says(&["--metric euclidean"]).rows(), HITS);
        let by_column = npy(&format!(">{kind}{size}"), "(3, 2)", "True", &big.concat());
        assert_eq!(folder.feed("search - 3,0", &gzipped(&by_column)).rows(), HITS);
    }
}

#[test]
fn one_axis_holds_scalars_or_one_query() {
    let folder = Folder::with(&[("v.npy", &npy("|i1", "(3,)", "False", &[4, 0xfe, 9]))]);
    assert_eq!(folder.run("search v.npy -3 8 -k 1").rows(), ["-3 1 1 1 1.0", "8 1 2 2 1.0"]);
    let folder = Folder::with(&[("v.npy", &npy("|u1", "(3, 2)", "False", &VALUES))]);
    let lone = npy("|u1", "(2,)", "False", &[3, 4]);
    assert_eq!(folder.feed("search v.npy --queries - -k 1", &lone).rows(), ["0 1 1 1 0.0"]);
}

#[test]
fn a_bad_array_names_its_fault() {
    let long = [1, 1, 1 << 60, (1i64 << 53) + 1].map(i64::to_le_bytes).concat();
    let cases = [
        (npy("<i8", "(2, 2)", "False", &long), "row 1, column 1: float64 cannot hold 9007199254740993"),
        (npy("<f4", "(2, 2)", "True", &[0.0, f32::NAN, 0.0, 0.0].map(f32::to_le_bytes).concat()), "row 1, column 0"),
        (npy("|u1", "(4, 2)", "False", &VALUES), "cut short in row 3"),
        (npy("|u1", "(2, 2)", "False", &VALUES), "more data follows"),
        (npy("|u1", "(1, 2, 3)", "False", &VALUES), "3 axes"),
        (npy("|u1", "(3, 0)", "False", &[]), "no columns"),
        (npy("<f8", "(4000000000, 1000000000)", "False", &[]), "memory"),
        (npy("<c8", "(0, 2)", "False", &[]), "<c8"),
        (npy("|O", "(0, 2)", "False", &[]), "dtype"),
        (b"PK\x03\x04".into(), "zip"),
        (b"1,2\n".into(), "not a .npy file"),
    ];
    for (bytes, fault) in cases {
        Folder::with(&[("v.npy", &bytes)]).run("search v.npy").fails(1, &["v.npy: ", fault]);
    }
}

#[test]
fn fvecs_as_data_and_as_queries() {
    let rows = fvecs(&[&[0.0, 0.0], &[3.0, 4.0], &[6.0, 8.0]]);
    let folder = Folder::with(&[("v.fvecs", &rows), ("t.csv", b"x,y\n3,4\n")]);
    assert_eq!(folder.run("search v.fvecs 3,0").rows(), HITS);
    assert_eq!(folder.run("search t.csv --columns x,y --queries v.fvecs -r 0").rows(), ["1 1 0 0 0.0"]);
    let ask = |queries: &[u8]| folder.feed("search v.fvecs --queries - --input-format fvecs -k 1", queries);
    assert_eq!(ask(&gzipped(&rows[12..24])).rows(), ["0 1 1 1 0.0"]);
    assert!(ask(b"").rows().is_empty());
    ask(&rows[..30]).fails(1, &["standard input: cut short in row 2"]);
    ask(&fvecs(&[&[1.0, 2.0], &[1.0]])).fails(1, &["row 1 has 1 value"]);
    ask(&fvecs(&[&[1.0, 2.0, 3.0]])).fails(1, &["standard input", "3", "2"]);
    ask(&[0xff; 8]).fails(1, &["not a .fvecs file"]);
    for options in ["--metric osa", "--column x", "--encoding utf-8", "--lat x --lon y"] {
        folder.run(&format!("search v.fvecs {options}")).fails(2, &[]);
    }
}
