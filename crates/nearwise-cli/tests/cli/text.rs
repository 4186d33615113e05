use crate::{Folder, gzipped};

const WORDS: &str = "receive\nrelieve\nrecipe\ncafé\n";
const NEAREST: [&str; 3] = ["recieve 1 1 relieve 1", "recieve 2 0 receive 2", "recieve 3 2 recipe 2"];

#[test]
fn search_prints_ranked_hits_and_names_its_metric() {
    let run = Folder::with(&[("w.txt", WORDS.as_bytes())]).run("search w.txt recieve -k 3 --stats");
    assert!(run.out.starts_with("query\trank\tposition\titem\tdistance\n"));
    assert_eq!(run.rows(), NEAREST);
    assert!(run.err.contains("--metric levenshtein") && run.err.contains("4.0 evaluations a query"), "{}", run.err);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{WORDS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let members = [gzipped(&WORDS.as_bytes()[..9]), gzipped(&WORDS.as_bytes()[9..])].concat();
    let forms = [
        WORDS.replace('\n', "\r\n").into_bytes(),
        WORDS.replace('\n', "\r").into_bytes(),
        WORDS.trim_end().into(),
        format!("\u{feff}{WORDS}\n \n").into_bytes(),
        utf16,
        members,
    ];
    for bytes in forms {
        let folder = Folder::with(&[("w", &bytes)]);
        assert_eq!(folder.run("search w recieve -k 3").rows(), NEAREST);
        assert_eq!(folder.feed("search - cafe -r 1", &bytes).rows(), ["cafe 1 3 café 1"]);
    }
}

#[test]
fn undecodable_text_names_its_line_and_the_option() {
    let folder =
        Folder::with(&[("w.txt", b"tea\r\ncaf\xe9\n"), ("wide.txt", b"t\0e\0a\0"), ("cut", &gzipped(b"tea")[..15])]);
    folder.run("search w.txt cafe").fails(1, &["w.txt", "line 2", "--encoding"]);
    folder.run("search wide.txt tea").fails(1, &["line 1", "--encoding utf-16le"]);
    folder.run("search cut tea").fails(1, &["cut", "gzip"]);
    assert_eq!(folder.run("search w.txt café -r 0 --encoding latin-1").rows(), ["café 1 1 café 0"]);
}

#[test]
fn blank_lines_keep_their_rows_and_match_nothing() {
    let folder = Folder::with(&[("w.txt", b"a\n\nb\n"), ("q.txt", b"\nb\n")]);
    let run = folder.run("search w.txt --queries q.txt -r 5");
    assert_eq!(run.rows(), ["b 1 2 b 0", "b 2 0 a 1"]);
    assert!(run.err.contains("w.txt: 1 blank row") && run.err.contains("q.txt: 1 blank row"));
    assert_eq!(folder.run("search w.txt").rows(), ["a 1 2 b 1", "b 1 0 a 1"]);
}

#[test]
fn thresholds_folds_and_methods() {
    let folder = Folder::with(&[("w.txt", b"Acme\nACME\nplans\n")]);
    assert_eq!(folder.run("search w.txt plant --min-similarity 0.8").rows(), ["plant 1 2 plans 0.2"]);
    assert!(folder.run("search w.txt plant --min-similarity 0.8 --strict").rows().is_empty());
    let run = folder.run("search w.txt ácme -r 0 --fold case,accents --method vp-tree --leaf-size 1");
    assert_eq!(run.rows(), ["ácme 1 0 Acme 0", "ácme 2 1 ACME 0"]);
    assert_eq!(folder.run("search w.txt Acme -r 9 -k 1").rows(), ["Acme 1 0 Acme 0"]);
}

#[test]
fn a_line_past_the_limit_is_refused_or_skipped() {
    let folder = Folder::with(&[("w.txt", format!("a\n{}\n", "b".repeat(1_000_001)).as_bytes())]);
    folder.run("search w.txt a").fails(1, &["w.txt: line 2", "limit of 1000000", "--skip-invalid"]);
    let run = folder.run("search w.txt --queries w.txt --skip-invalid");
    assert_eq!(run.rows(), ["a 1 0 a 0"]);
    assert!(run.err.contains("1 skipped"));
}

#[test]
fn bad_usage_exits_with_2_and_bad_data_with_1() {
    let folder = Folder::with(&[("w.txt", WORDS.as_bytes())]);
    folder.run("search absent.txt a").fails(1, &["absent.txt"]);
    for options in ["-k 0", "-r -1", "--metric what", "--arity 3", "--metric osa --min-similarity 0.5", "--strict"] {
        folder.run(&format!("search w.txt a {options}")).fails(2, &[]);
    }
    folder.run("search - --queries -").fails(2, &["standard input"]);
}

#[test]
fn what_may_be_a_slip_gets_a_warning() {
    let folder = Folder::with(&[("w.txt", b"b\na \n"), ("empty.txt", b"")]);
    assert_eq!(folder.run("search w.txt a -r 1").says(&["line 2", "--trim"]).rows(), ["a 1 0 b 1", "a 2 1 a  1"]);
    assert_eq!(folder.run("search w.txt a -r 0 --trim").rows(), ["a 1 1 a  0"]);
    assert!(folder.run("search empty.txt a").says(&["empty.txt has no rows"]).rows().is_empty());
    folder.run("search w.txt empty.txt").says(&["--queries"]);
}
