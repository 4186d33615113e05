//! Analyses, comparisons, models and synthetic data.

use serde_json::Value;

use crate::Folder;

fn with_cube(dimension: usize) -> Folder {
    let folder = Folder::with(&[]);
    assert_eq!(folder.run(&format!("dataset cube -n 1000 --dimension {dimension} -o cube.csv")).status, 0);
    folder
}

#[test]
fn a_model_prints_six_digits() {
    let folder = Folder::with(&[]);
    let lines = |arguments| folder.run(arguments).out.replace('\t', " ");
    let ring = lines("model ring --dimension 6 --retrieved 0.0001");
    assert!(ring.contains("\nexponent 0.929815\n") && ring.ends_with("best_exponent 0.521601\n"), "{ring}");
    assert_eq!(lines("model bins --mass 0.01"), "bins 5\nexceptions 0.0500000\n");
    assert!(lines("model concentration --bits 101 --eps 0.198019801980198").starts_with("open 6.54112e-05\n"));
    assert!(lines("model hyperplane --shares 0.5,0.5 --entered 0.6,0.6 -n 1e6").ends_with("cost 406.485\n"));
    assert_eq!(lines("model sample-size --vc-dimension 1 --eps 0.1 --delta 0.05 --json"), "{\"sample_size\":146639}\n");
    folder.run("model ring --dimension 2 --radius -1").fails(2, &["radius must be", "not -1"]);
    folder.run("model ring --dimension 2").fails(2, &["radius and retrieved"]);
    folder.run("model bins --dimension 2").fails(2, &["--dimension"]);
}

#[test]
fn an_analysis_comes_as_text_json_and_a_page() {
    let folder = with_cube(2);
    let analyze = |options| folder.run(&format!("analyze cube.csv --metric euclidean --budget 1000000 {options}"));
    let text = analyze("-k 1 --html report.html").out;
    assert!(text.starts_with("cube.csv: 1,000 items, euclidean, k = 1") && text.contains("Difficulty: easy"), "{text}");
    let page = folder.read("report.html");
    assert!(page.starts_with("<!doctype html>") && page.matches("<svg").count() == 4 && !page.contains("http:"));

    analyze("--radius 0.05 --queries cube.csv -o report.json");
    let report: Value = serde_json::from_str(&folder.read("report.json")).unwrap();
    assert_eq!(
        (&report["workload"], &report["median_nn"], &report["radius"]),
        (&"inner".into(), &0.0.into(), &0.05.into())
    );
    assert!((report["mean_distance"].as_f64().unwrap() - 0.521405).abs() < 0.03);
    assert!(report["evaluations"].as_u64().unwrap() <= 1_000_000);
    analyze("--html cube.csv").fails(2, &["is an input"]);
    analyze("-k 1 --radius 2").fails(2, &["cannot be used with"]);
    folder.feed("analyze -", b"alone\n").fails(1, &["standard input: at least 2 items"]);
}

#[cfg(unix)]
#[test]
fn names_and_items_stay_text() {
    let name = "<img>&\u{1b}.txt";
    let folder = Folder::with(&[(name, "<b>\u{1b}no\n<b>\u{1b}on\n<b>\u{1b}own\n".as_bytes())]);
    let run = folder.run(&format!("analyze {name} --metric osa --html report.html"));
    assert!(run.out.contains("d(0, 2) = 3, but d(0, 1) = 1 and d(1, 2) = 1\n  0: \"<b>\\u{1b}no\""), "{}", run.out);
    let page = folder.read("report.html");
    assert!(page.contains("&#60;img&#62;&#38;") && page.contains("&#60;b&#62;"));
    assert!(!page.contains("<img") && !page.contains("<b>") && !(page + &run.out).contains('\u{1b}'));
}

#[test]
fn a_comparison_sweeps_and_fits() {
    let folder = with_cube(3);
    let compare = |options| folder.run(&format!("compare cube.csv --metric euclidean --sample 20 {options}"));
    let run = compare("--radius 0.1 --methods vp-tree --sweep arity=2,4 --sizes 100,5000 --format jsonl");
    let rows = Vec::from_iter(
        run.says(&["only 980 items"]).out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let labels =
        Vec::from_iter(rows.iter().map(|row| format!("{} {}", row["options"].as_str().unwrap(), row["items"])));
    assert_eq!(labels, [" 100", " 980", "arity=2 100", "arity=2 980", "arity=4 100", "arity=4 980"]);
    assert!(
        rows.iter().all(|row| row["exact"] == "yes") && rows[1]["exponent"] == 1.0 && rows[1]["evaluations"] == 980.0
    );
    assert!(rows[3]["exponent"].as_f64().unwrap() < 0.8 && rows[3]["model_exponent"].is_f64());
    assert!(compare("--sizes 200").rows().len() >= 22);
    compare("--sweep arity=1").fails(2, &["arity must be"]);
    compare("--methods bit-slices").fails(2, &["does not apply to euclidean"]);
}

#[test]
fn a_seed_fixes_a_dataset() {
    let folder = Folder::with(&[]);
    let bits = |options| folder.run(&format!("dataset hamming-cube --bits 40 {options}")).rows();
    assert_eq!(bits("-n 2"), bits("-n 5")[..2]);
    assert_ne!(bits("-n 2"), bits("-n 2 --seed 1"));
    folder.run("dataset cube -n 99999999999999 --dimension 9").fails(2, &["half the memory"]);
}

#[test]
fn a_least_score_is_studied_as_a_radius() {
    let folder = Folder::with(&[("p.txt", b"AAAA\nCCCC\nWWWW\n")]);
    let run = folder.run("analyze p.txt --metric blosum62 --min-score 20 --budget 2000 --json");
    assert_eq!(serde_json::from_str::<Value>(&run.out).unwrap()["radius"], 16.0);
    assert_eq!(folder.run("compare p.txt --metric blosum62 --min-score 10").status, 0);
}
