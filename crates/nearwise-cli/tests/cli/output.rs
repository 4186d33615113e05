use std::io::Read;
use std::process::{Command, Stdio};

use crate::Folder;

const AWKWARD: &[u8] = b"=1+1\na,\"b\"\nc\td\n-5\n\x1b[2J\n";

#[test]
fn each_format_keeps_text_as_text() {
    let folder = Folder::with(&[("w.txt", AWKWARD)]);
    let items = |format: &str| folder.run(&format!("search w.txt zzzzzz --format {format}"));
    let csv = items("csv");
    let expected = ["zzzzzz,1,0,'=1+1,6", "zzzzzz,2,1,\"a,\"\"b\"\"\",6", "zzzzzz,3,2,c d,6", "zzzzzz,4,3,-5,6"];
    assert_eq!(csv.rows()[..4], expected);
    assert!(csv.err.contains("1 formula-like cell"));
    assert_eq!(items("tsv").rows()[..3], ["zzzzzz 1 0 =1+1 6", "zzzzzz 2 1 a,\"b\" 6", "zzzzzz 3 2 \"c d\" 6"]);
    let second = r#"{"query":"zzzzzz","rank":2,"position":1,"item":"a,\"b\"","distance":6}"#;
    assert_eq!(items("jsonl").out.lines().nth(1), Some(second));
    assert_eq!(items("table").rows()[4], r"zzzzzz     5         4  \u{1b}[2J         6");
}

#[test]
fn a_file_is_written_whole_or_not_at_all() {
    let folder = Folder::with(&[("w.txt", b"a\n"), ("old.csv", b"kept"), ("bad.txt", b"\xff")]);
    folder.run("search w.txt --queries bad.txt -o old.csv").fails(1, &[]);
    folder.run("search w.txt a -o ./w.txt").fails(2, &["is an input"]);
    assert_eq!((folder.read("old.csv"), folder.read("w.txt")), ("kept".into(), "a\n".into()));

    assert!(folder.run("search w.txt a -o old.csv").rows().is_empty());
    assert_eq!(folder.read("old.csv"), "query,rank,position,item,distance\na,1,0,a,0\n");
    assert!(folder.run("search w.txt a -o new.csv.gz").rows().is_empty());
    let packed = std::fs::File::open(folder.path("new.csv.gz")).unwrap();
    assert_eq!(std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap(), folder.read("old.csv"));
    assert_eq!(std::fs::read_dir(folder.path(".")).unwrap().count(), 4);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::with(&[("w.txt", "word\n".repeat(1000).as_bytes())]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearwise"));
    command.arg("search").arg(folder.path("w.txt")).args(["-r", "1", "--metric", "osa"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let done = child.wait_with_output().unwrap();
    assert_eq!((done.status.code(), done.stderr), (Some(0), Vec::new()));
}

#[test]
fn completions_know_the_options() {
    assert!(Folder::with(&[]).run("completions bash").out.contains("--min-similarity"));
}
