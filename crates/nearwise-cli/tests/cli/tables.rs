use crate::{Folder, gzipped};

const CLEAN: &str = "code,firm name,town\n007,Acme,Oslo\n008,\"Acme \"\"A\"\"\",Rome\n009,Apex,Bonn\n";
const HITS: [&str; 3] = ["Acne 1 0 007 1", "Acne 2 2 009 3", "Acne 3 1 008 5"];

fn table(text: &str) -> Folder {
    Folder::with(&[("t.csv", text.as_bytes())])
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let forms = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace("Oslo", "\"Oslo,\nNorway\""),
        CLEAN.replace(",\"", ", \""),
        CLEAN.replace("code,firm name", " CODE ,Firm\u{a0}Name "),
        format!("\u{feff}{CLEAN}"),
        format!("# {CLEAN}"),
        format!("Firms, by town\n\n{CLEAN}"),
        format!("Code,,\nExported,today,\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
    ];
    for text in forms {
        let folder = Folder::with(&[("t.csv", text.as_bytes()), ("T.CSV.gz", &gzipped(text.as_bytes()))]);
        for file in ["t.csv", "T.CSV.gz", "-"] {
            let run = folder.feed(&format!("search {file} Acne --column firm_name --id code"), text.as_bytes());
            assert_eq!(run.rows(), HITS, "{text}");
        }
    }
}

#[test]
fn cells_keep_their_quotes_and_line_breaks() {
    let long = "x".repeat(5000);
    let text = format!("a\tb\r\n\"Al\" Y\t1\r\n5\" disk\t2\r\n\"p\r\nq\"\t3\r\n\"a\" or \"b\"\t4\r\n\"{long}\"\t5\r\n");
    for (query, id) in [("\"Al\" Y", 1), ("5\" disk", 2), ("p\nq", 3), ("\"a\" or \"b\"", 4), (&long, 5)] {
        let queries = format!("a,b\n\"{}\",q\n", query.replace('"', "\"\""));
        let folder = Folder::with(&[("t.tsv", text.as_bytes()), ("q.csv", queries.as_bytes())]);
        let run = folder.run("search t.tsv --queries q.csv --column a --id b -r 0");
        assert_eq!(run.rows(), [format!("q 1 {} {id} 0", id - 1)]);
    }
}

#[test]
fn queries_may_be_a_table_or_lines() {
    let folder = table(CLEAN);
    let search = "search t.csv --column town --id code -k 1 --queries -";
    assert_eq!(folder.feed(search, b"Roma\n").rows(), ["Roma 1 1 008 1"]);
    assert_eq!(folder.feed(search, b"town;code\nRoma;q\n").rows(), ["q 1 1 008 1"]);
    assert_eq!(folder.feed(search, b"town\nRoma\n").says(&["no column \"code\""]).rows(), ["Roma 1 1 008 1"]);
    assert_eq!(folder.feed(&format!("{search} --input-format lines"), b"town\n").rows(), ["town 1 2 009 2"]);
}

#[test]
fn a_blank_cell_keeps_its_row_and_an_empty_row_has_none() {
    let run = table("id,name\n1,\n,\n3,b\n").run("search t.csv a --column name");
    assert_eq!(run.says(&["1 blank row matches nothing, first line 2", "1 empty row"]).rows(), ["a 1 1 b 1"]);
    let run = table("name\n\"\"\n\nb\n").run("search t.csv a");
    assert_eq!(run.says(&["using --column \"name\""]).rows(), ["a 1 1 b 1"]);
}

#[test]
fn one_column_may_have_a_title_and_totals() {
    let run = table("Report\n\nname\nb\nTotal\n").run("search t.csv a --column name -k 1");
    assert_eq!(run.says(&["begins on line 3", "line 5 looks like totals"]).rows(), ["a 1 0 b 1"]);
}

#[test]
fn a_broken_row_names_its_line() {
    for end in ["\n", "\r\n", "\r"] {
        let broken = |row: &str| {
            let text = format!("Title\n\na,b\n1,\"x\ny\"\n\n{row}\n3,z\n4,\"w\"\n").replace('\n', end);
            table(&text).run("search t.csv x --column b")
        };
        broken("2").fails(1, &["t.csv: line 7 has 1 cell, but line 3 has 2"]);
        broken("2,Smith, J").fails(1, &["line 7 has 3 cells"]);
        broken("2,\"open").fails(1, &["line 7", "quote"]);
    }
    table("a,b\n1,\"open\n").run("search t.csv x --column b").fails(1, &["line 2", "quote"]);
    table("").run("search t.csv x --column b").fails(1, &["t.csv", "empty"]);
}

#[test]
fn a_doubt_names_the_option_that_settles_it() {
    table(CLEAN)
        .run("search t.csv x --column Oslo")
        .fails(2, &["no column \"Oslo\"", "\"code\", \"firm name\", \"town\""]);
    table(CLEAN).run("search t.csv x").fails(2, &["--column", "\"town\""]);
    let doubts = [
        ("n,N \na,b\n", "--column N", 2, "'#2'", "--column #2"),
        ("n,m;k\na,c;b\n", "--column #2", 1, "--delimiter", "--column #2 --delimiter ;"),
        ("7\nb\n", "-k 1", 1, "--no-header", "--header-line 1"),
        ("by,me\nm,n\na,b\n", "--column n", 2, "--header-line", "--column n --header-line 2"),
    ];
    for (text, doubtful, status, advice, settled) in doubts {
        table(text).run(&format!("search t.csv b {doubtful}")).fails(status, &[advice]);
        assert_eq!(table(text).run(&format!("search t.csv b {settled}")).rows(), ["b 1 0 b 0"]);
    }
    assert_eq!(table("a,b\n").run("search t.csv b --no-header --column 2").rows(), ["b 1 0 b 0"]);
}
