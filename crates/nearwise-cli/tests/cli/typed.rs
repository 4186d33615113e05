//! JSON Lines and Parquet.

use super::{Folder, gzipped};

const PARQUET: &[u8] = include_bytes!("../data/typed.parquet");
const JSONL: &str = "\u{feff}{\"code\":\"007\",\"Name\":\"Acme\",\"price\":1.50}\r\n\r\n\
    {\"Name\":\"Ac\\u006ee\",\"tags\":[1, {\"a\":null}],\"price\":18446744073709551615}\r\n{\"Name\":null}";

#[test]
fn json_lines_come_back_with_their_types() {
    let folder = Folder::with(&[("a.jsonl", JSONL.as_bytes()), ("a.ndjson.gz", &gzipped(JSONL.as_bytes()))]);
    let expected = [
        r#"{"code":"007","Name":"Acme","price":1.50,"tags":null,"group":0,"group_size":2,"distance":0}"#,
        r#"{"code":null,"Name":"Acne","price":18446744073709551615,"tags":[1, {"a":null}],"group":0,"group_size":2,"distance":1}"#,
        r#"{"code":null,"Name":null,"price":null,"tags":null,"group":2,"group_size":1,"distance":null}"#,
    ];
    for file in ["a.jsonl", "a.ndjson.gz", "-"] {
        let run = folder.feed(&format!("dedup {file} --column name -r 1 --format jsonl"), JSONL.as_bytes());
        assert_eq!(Vec::from_iter(run.says(&["first line 4"]).out.lines()), expected);
    }
}

#[test]
fn a_list_of_numbers_is_a_vector() {
    let objects = b"{\"id\":\"a\",\"v\":[0,0]}\n{\"id\":\"b\",\"v\":[3,4]}\n";
    let quoted = b"id,v\na,\"[0, 0]\"\nb,\"[3, 4]\"\n";
    let folder = Folder::with(&[("a.jsonl", objects), ("b.jsonl", b"[0,0]\n[3,4]\n[1]\n"), ("c.csv", quoted)]);
    assert_eq!(folder.run("pairs a.jsonl --column v --id id -r 5").rows(), ["0 1 a b 5.0"]);
    assert_eq!(folder.run("pairs c.csv --column v --id id -r 5 --metric euclidean").rows(), ["0 1 a b 5.0"]);
    folder.run("pairs b.jsonl -r 5").fails(1, &["line 3", "1 value, but the vectors have 2"]);
}

#[test]
fn a_list_of_strings_is_a_set() {
    let run =
        Folder::with(&[]).feed("pairs - --column v -r 0.5", b"{\"v\":[]}\n{\"v\":[\"a b\",\"c\"]}\n{\"v\":[\"c\"]}");
    assert_eq!(run.says(&["jaccard", "1 blank"]).rows(), [r#"1 2 ["a b","c"] ["c"] 0.5"#]);
}

#[test]
fn a_bad_line_of_json_is_named_or_kept() {
    let folder = Folder::with(&[("a.jsonl", b"{\"a\":\"x\"}\n{\"a\":\n{\"a\":\"x\"}\n"), ("b.json", b"[\n{\"a\":1}]")]);
    folder.run("dedup a.jsonl -r 0").fails(1, &["a.jsonl: line 2", "JSON", "--skip-invalid"]);
    let run = folder.run("dedup a.jsonl -r 0 --skip-invalid");
    assert_eq!(run.says(&["1 skipped, first line 2"]).rows(), ["x 0 2 0", "{\"a\": 1 1 ", "x 0 2 0"]);
    folder.run("dedup b.json -r 0").fails(1, &["one JSON array"]);
    folder.run("dedup a.jsonl --column b -r 0 --skip-invalid").fails(2, &["no column \"b\"", "\"a\""]);
}

#[test]
fn parquet_comes_back_with_its_values() {
    let folder = Folder::with(&[("a.parquet", PARQUET)]);
    let expected = [
        r#"{"code":"007","name":"Acme","count":18446744073709551615,"price":1.50,"day":"2024-02-29","seen":"2023-11-14 22:13:20.000000001","hash":"00ff","tags":["a","b\""],"vector":[0.1,0.0],"group":1,"group_size":2,"distance":1}"#,
        r#"{"code":"008","name":"Acne","count":0,"price":-0.05,"day":"2025-01-01","seen":"1970-01-01 00:00:00","hash":"01ff","tags":[],"vector":[0.0,0.0],"group":1,"group_size":2,"distance":0}"#,
    ];
    for file in ["a.parquet", "-"] {
        let run = folder.feed(&format!("dedup {file} --column name -r 1 --keep max:day --format jsonl"), PARQUET);
        assert_eq!(Vec::from_iter(run.says(&["3 rows, 2 groups", "1 blank"]).out.lines().take(2)), expected);
    }
    let run = folder.run("pairs a.parquet --column vector --id code -r 1");
    assert_eq!(run.rows(), [format!("0 1 007 008 {}", f64::from(0.1f32))]);
}

#[test]
fn damaged_parquet_is_an_error() {
    let folder = Folder::with(&[("cut.parquet", &PARQUET[..PARQUET.len() / 2])]);
    folder.run("pairs cut.parquet --column name -r 1").fails(1, &["cut.parquet", "Parquet"]);
    for at in (4..PARQUET.len()).step_by(97) {
        let mut bytes = PARQUET.to_vec();
        bytes[at] ^= 0x55;
        let run = folder.feed("pairs - --input-format parquet --column name -r 1", &bytes);
        assert!(run.status <= 2 && !run.err.contains("panicked"), "byte {at}: {}", run.err);
    }
}

#[test]
fn the_row_labels_that_pandas_stores_are_no_coordinate() {
    let folder = Folder::with(&[("a.csv", b"x,y,__index_level_0__\n0,0,7\n3,4,100\n")]);
    assert_eq!(folder.run("pairs a.csv --metric euclidean -r 1000").rows(), ["0 1 0 1 5.0"]);
}
