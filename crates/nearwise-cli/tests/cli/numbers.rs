use crate::Folder;

const POINTS: &str = "id,x,y\na,0,0\nb,1.5,2\nc,-1200,-900\n";
const TOWNS: &[u8] = b"name,lon,lat\nA,10,60\nB,0,67\nSydney,151.21,-33.87\n";

fn table(text: &str) -> Folder {
    Folder::with(&[("t.csv", text.as_bytes())])
}

#[test]
fn numbers_read_the_same_in_any_locale() {
    let german = POINTS.replace(',', ";").replace('.', ",");
    let forms = [
        POINTS.into(),
        POINTS.replace(',', ", "),
        POINTS.replace('-', "\u{2212}"),
        POINTS.replace("-1200", "\"-1,200\""),
        POINTS.replace("1.5", "\"1,5\""),
        german.replace("1200", "1.200"),
        german.replace("1200", "1\u{a0}200,0"),
        german,
    ];
    for text in forms {
        for columns in ["--columns x,y", "--columns X..Y", "--metric euclidean"] {
            let run = table(&text).run(&format!("search t.csv 0,0 --id id {columns}"));
            assert_eq!(run.rows(), ["0,0 1 0 a 0.0", "0,0 2 1 b 2.5", "0,0 3 2 c 1500.0"], "{text}");
        }
    }
}

#[test]
fn a_doubtful_decimal_mark_is_never_guessed_silently() {
    let search = "search t.csv 0 --column x --metric manhattan";
    let folder = table("id,x\na,\"1,250\"\n");
    folder.run(search).fails(1, &["t.csv: line 2, column \"x\"", "\"1,250\"", "--decimal"]);
    assert_eq!(folder.run(&format!("{search} --decimal point")).rows(), ["0 1 0 1,250 1250.0"]);
    assert_eq!(folder.run(&format!("{search} --decimal ,")).rows(), ["0 1 0 1,250 1.25"]);
    assert_eq!(table("id;x\na;1.250\n").run(search).says(&["--decimal"]).rows(), ["0 1 0 1.250 1.25"]);
    table("id;x\na;1.5\nb;1,5\n").run(search).fails(1, &["line 3", "--decimal"]);
}

#[test]
fn a_bad_value_names_its_file_line_column_and_cause() {
    let causes = [("n/a", "not a number"), ("NaN", "NaN"), ("9007199254740993", "exactly"), ("inf", "inf")];
    for (cell, cause) in causes {
        let folder = table(&format!("y,x,id\n\n1,,a\n{cell},1,b\n3,4,c\n"));
        folder.run("search t.csv 0,0 --columns x,y").fails(1, &["t.csv: line 4, column \"y\"", cause]);
        let run = folder.run("search t.csv 0,0 --columns x,y --skip-invalid");
        assert_eq!(run.says(&["1 blank row", "1 skipped"]).rows(), ["0,0 1 2 2 5.0"]);
    }
}

#[test]
fn vector_metrics_and_their_options() {
    let folder = Folder::with(&[("v.txt", b"1 0\n[9, 0]\n\n0,2\n")]);
    assert_eq!(folder.run("search v.txt -1,0 --period 10 -k 1").says(&["euclidean"]).rows(), ["-1,0 1 1 [9, 0] 0.0"]);
    assert_eq!(folder.run("search v.txt -k1 -1,-1 --p 1").says(&["minkowski"]).rows(), ["-1,-1 1 0 1 0 3.0"]);
    let run = table("x,y\n1,0\n0,2\n").run("search t.csv 0,5 --columns x,y --min-similarity 0.5");
    assert_eq!(run.says(&["--metric cosine"]).rows(), ["0,5 1 1 1 0.0"]);
    folder.run("search v.txt 1,2 1,2,3 --metric chebyshev").fails(1, &["query 2: 3 values, but the vectors have 2"]);
    folder.run("search v.txt 1,z --metric chebyshev").fails(1, &["query 1, column \"2\": \"z\" is not a number"]);
}

#[test]
fn queries_take_the_columns_of_the_data_in_any_order() {
    for columns in ["--metric euclidean", "--columns x..y"] {
        let run = table(POINTS).feed(&format!("search t.csv --id id --queries - -r 0 {columns}"), b"y,x,id\n2,1.5,q\n");
        assert_eq!(run.rows(), ["q 1 1 b 0.0"]);
    }
}

#[test]
fn places_go_by_named_columns_and_radii_carry_units() {
    let folder = Folder::with(&[("t.csv", TOWNS), ("q.csv", b"lat;lon;name\n60,000;0;shop\n")]);
    let search = |rest: &str| folder.run(&format!("search t.csv --lat lat --lon lon --id name {rest}"));
    let rows = search("--queries q.csv -r 800km").says(&["--metric haversine"]).rows();
    assert!(matches!(&rows[..], [a, b] if a.starts_with("shop 1 0 A 555.4") && b.starts_with("shop 2 1 B 778.3")));
    assert_eq!(search("-33.87,151.21 -r 500m").rows(), ["-33.87,151.21 1 2 Sydney 0.0"]);
    assert_eq!((search("60,0 -r 555000m").rows().len(), search("60,0 -r 556").rows().len()), (0, 1));
    search("105,0").fails(1, &["query 1, column \"lat\""]);
    folder.run("search t.csv --lat lon --lon lat").fails(1, &["t.csv: line 4, column \"lon\"", "swap"]);
}

#[test]
fn an_option_that_does_not_apply_is_an_error() {
    let folder = Folder::with(&[("t.csv", POINTS.as_bytes())]);
    let cases = [
        ("--columns x,y -r 5km", "unit"),
        ("--columns x,y --metric osa", "--columns"),
        ("--columns x,x", "twice"),
        ("--columns y..x", "after"),
        ("--columns x,y --fold case", "fold"),
        ("--columns x,y --trim", "--trim"),
        ("--columns x,y --metric haversine", "--columns"),
        ("--metric haversine", "--lat"),
        ("--lat x", "--lon"),
        ("--column id --decimal comma", "--decimal"),
        ("--column id --metric osa --p 2", "osa"),
        ("--column id --input-format lines", "--column applies only to tables"),
    ];
    for (options, word) in cases {
        folder.run(&format!("search t.csv {options}")).fails(2, &[word]);
    }
}
