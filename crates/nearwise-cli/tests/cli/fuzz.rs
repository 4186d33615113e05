//! Every reader and every option with a syntax of its own, on sound input that is damaged at random.
//!
//! `NEARWISE_ROUNDS` says how often each is tried.

use fastrand::Rng;

use crate::arrays::npy;
use crate::{Folder, gzipped};

/// What parsers trip over.
const SPLINTERS: &[&str] = &[
    "\"",
    "\n",
    "\r",
    ",",
    ";",
    "\t",
    " ",
    "-",
    ".",
    "..",
    "#",
    ">",
    "*",
    "[",
    "]",
    "{",
    "}",
    "(",
    ":",
    "'",
    "\\",
    "\0",
    "0",
    "0x",
    "1e999",
    "nan",
    "null",
    "\u{feff}",
    "ß",
    "\u{301}",
    "\u{1f661}",
    "4294967296",
    "99999999999999999999",
];

fn damaged(sound: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..random.u8(1..4) {
        let start = random.usize(..=bytes.len());
        let span = start..bytes.len().min(start + [0, 1, 1, 8, 1000][random.usize(..5)]);
        let new = match random.u8(..5) {
            0 => Vec::new(),
            1 => vec![random.u8(..)],
            2 => bytes[span.clone()].repeat(3),
            _ => random.choice(SPLINTERS).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(span, new);
    }
    bytes
}

fn rounds() -> u64 {
    std::env::var("NEARWISE_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap())
}

const TABLE: &[u8] = b"Towns\n\nname;lat;lon;hash\n\"Bern;\n\"\"BE\"\"\";46,9;7,4;ff00\nRoma;41,9;12,5;0f01\n";
const JSONL: &[u8] = br#"{"name": "a\u00e9", "v": [1, 2.5], "t": ["x", "y"]}
{"name": "b", "v": [3e0, 4], "t": []}"#;

#[test]
fn no_damaged_file_causes_a_panic() {
    let letters = "ARNDCQEGHILKMFPSTWYV".chars();
    let row = |own| {
        format!("\n{own}{}", String::from_iter(letters.clone().map(|other| if other == own { " 4" } else { " -1" })))
    };
    let matrix = String::from_iter(letters.clone().map(|letter| format!(" {letter}")).chain(letters.clone().map(row)));
    let fvecs = [2, 0, 1 << 30, 2, 1 << 30, 0].map(u32::to_le_bytes).concat();
    let files: [(&str, &[u8], &str); 17] = [
        ("a.txt", "né\r\n\nno\n".as_bytes(), "search a.txt --fold case,accents"),
        ("a.txt", b"1.5,2\n[3, 4]\n5 6\n", "search a.txt --metric cosine"),
        ("a.txt", b"0xff00\n0F01\n", "search a.txt --as hex"),
        ("a.txt", b"-5\n18446744073709551615\n", "search a.txt --as integer"),
        ("a.txt", b"0101\n1100\n", "search a.txt --as binary"),
        ("a.txt.gz", &gzipped(b"red fox\nred hen\n"), "search a.txt.gz --as tokens"),
        ("a.csv", TABLE, "search a.csv --lat lat --lon lon --id name"),
        ("a.csv", TABLE, "dedup a.csv --column name --radius 9 --keep max:lat --skip-invalid"),
        ("a.jsonl", JSONL, "dedup a.jsonl --column v --radius 9 --format jsonl"),
        ("a.jsonl", JSONL, "search a.jsonl --column t --id name"),
        ("a.parquet", include_bytes!("../data/typed.parquet"), "dedup a.parquet --column name --radius 1"),
        ("a.npy", &npy("<u2", "(3, 2)", "True", &[1; 12]), "search a.npy"),
        ("a.npy", &npy("|u1", "(3, 4)", "False", &[7; 12]), "search a.npy --metric hamming"),
        ("a.fvecs", &fvecs, "search a.fvecs"),
        ("a.fps", b"#FPS1\n#num_bits=12\nff0f\tone\n0103\ttwo\n", "search a.fps"),
        ("a.fasta", b">one two\nACDEF\nghikl*\n>two\nMNPXQRSTV\n", "search a.fasta --length 3..4"),
        ("m.txt", matrix.as_bytes(), "search p.txt --matrix m.txt"),
    ];
    for (name, sound, arguments) in files {
        let folder = Folder::with(&[(name, sound), ("p.txt", b"ACDE\nWYVA\n")]);
        assert!(!folder.run(arguments).rows().is_empty(), "{arguments}");
        for seed in 0..rounds() {
            let bytes = damaged(sound, &mut Rng::with_seed(seed));
            std::fs::write(folder.path(name), &bytes).unwrap();
            folder.survives(arguments.split(' '), &bytes);
        }
    }
}

#[test]
fn no_damaged_option_causes_a_panic() {
    let folder = Folder::with(&[("a.csv", TABLE), ("a.fasta", b">one\nACDEFGHIKL\n")]);
    let commands = [
        "search a.csv --lat lat --lon lon --radius=500km",
        "search a.csv --lat lat --lon lon -- -33.8,151.2",
        "search a.csv --columns=lat..lon",
        "search a.csv --columns #2,#3 --period=40,inf",
        "search a.csv --column name --fold=case,space",
        "search a.csv --column hash --as hex -- 0xff01",
        "search a.fasta --length=3..4,6",
        "dedup a.csv --column name --radius 1 --keep=max:lat",
    ];
    for command in commands {
        assert!(!folder.run(command).rows().is_empty(), "{command}");
        let (fixed, sound) = command.split_at(command.rfind(['=', ' ']).unwrap() + 1);
        for seed in 0..rounds() {
            let value =
                String::from_utf8_lossy(&damaged(sound.as_bytes(), &mut Rng::with_seed(seed))).replace('\0', "");
            let mut arguments = Vec::from_iter(fixed.split(' ').map(String::from));
            arguments.last_mut().unwrap().push_str(&value);
            folder.survives(arguments, value.as_bytes());
        }
    }
}

impl Folder {
    #[track_caller]
    fn survives(&self, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>, input: &[u8]) {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("nearwise");
        let done = command.current_dir(&self.0).args(arguments).output().unwrap();
        let said = String::from_utf8_lossy(&done.stderr);
        let is_clean = matches!(done.status.code(), Some(0..=2)) && !said.contains("panicked");
        assert!(is_clean, "{:?} on \"{}\": {said}", Vec::from_iter(command.get_args()), input.escape_ascii());
    }
}
