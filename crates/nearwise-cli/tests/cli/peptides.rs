//! FASTA and peptides.

use super::{Folder, gzipped};

const FASTA: &[u8] = b">sp|1 first\r\nmktay\r\nIAKQR\r\n\r\n>two\nGGSAYLAKXG*";

#[test]
fn hits_give_sequence_offset_and_score() {
    let folder = Folder::with(&[("p.fasta.gz", &gzipped(FASTA)), ("q.fa", b">q\nAYI\nAK\n>r\nggsa\n")]);
    let run = folder.run("search p.fasta.gz AYIAK --min-score 20");
    assert!(run.out.starts_with("query\trank\tposition\titem\tdistance\tsequence_id\toffset\tscore\n"));
    assert_eq!(
        run.says(&["blosum62", "skipped 3 windows"]).rows(),
        ["AYIAK 1 3 AYIAK 0 sp|1 3 24", "AYIAK 2 9 AYLAK 2 two 3 22"]
    );
    for method in ["auto", "fs-index", "pigeonhole"] {
        let run = folder.run(&format!("search p.fasta.gz --queries q.fa -k 1 --length 4..5 --method {method}"));
        assert_eq!(run.rows(), ["q 1 7 AYIAK 0 sp|1 3 24", "r 1 13 GGSA 0 two 0 20"]);
    }
}

#[test]
fn a_list_compares_whole_under_a_matrix_of_ones_own() {
    let letters = "ACDEFGHIKLMNPQRSTVWY";
    let row = |own| {
        format!(
            "{own},{}\n",
            Vec::from_iter(letters.chars().map(|other| if other == own { "1" } else { "-3" })).join(",")
        )
    };
    let matrix =
        format!("My scores\n{}\n{}", letters.replace("", ","), String::from_iter(letters.chars().rev().map(row)));
    let folder =
        Folder::with(&[("m.csv", matrix.as_bytes()), ("p", b"ACD\nacdE\nWWD\n"), ("bad", b"A C D E\nA 1 x 0 0\n")]);
    assert_eq!(folder.run("search p --matrix m.csv ACD").rows(), ["ACD 1 0 ACD 0 3", "ACD 2 2 WWD 8 -5"]);
    folder.run("search p --matrix bad ACD").fails(1, &["bad: line 2", "not a score"]);
}

#[test]
fn bad_residues_name_their_place() {
    let folder = Folder::with(&[("p.fa", FASTA), ("digits.fa", b">a\nMK\n>b\nM1\n"), ("bare.fa", b"MK\n")]);
    folder.run("search p.fa AYXAK").fails(1, &["query 1", "'X' at offset 2"]);
    folder.run("search p.fa AYIAK --length 4").fails(1, &["query 1", "5 residues, where the windows have 4"]);
    folder.run("search digits.fa MK").fails(1, &["digits.fa: the record at line 3", "'1' is not a residue"]);
    folder.run("search bare.fa MK").fails(1, &["bare.fa: line 1", "header"]);
}

#[test]
fn fasta_is_known_by_its_start_and_a_bad_record_can_be_skipped() {
    let folder = Folder::with(&[("proteins", b"\xef\xbb\xbf\n>a\nM1\n>b\nMK\n")]);
    let run = folder.run("search proteins MK --skip-invalid");
    assert_eq!(run.says(&["blosum62", "1 skipped", "line 2"]).rows(), ["MK 1 0 MK 0 b 0 10"]);
}
