use crate::Folder;

fn numerals() -> Folder {
    Folder::with(&[("w.txt", (1000..1400).map(|n| format!("{n}\n")).collect::<String>().as_bytes())])
}

#[test]
fn a_method_and_its_options_change_no_answer() {
    let search = |method: &str| numerals().run(&format!("search w.txt 12x4 -k 12 --method {method}"));
    for method in
        ["laesa --pivots 6 --pivot-selection sparse", "vp-forest --tau 0", "list-of-clusters --cluster-size 9"]
    {
        assert_eq!(search(method).rows(), search("scan").rows());
    }
    search("gnat --tau 1").fails(2, &["tau does not apply"]);
    search("gnat --arity -3").fails(2, &["arity must be at least 2"]);
}

#[test]
fn a_budget_limits_the_evaluations() {
    let run = numerals().run("search w.txt 12x4 -k 2 --method vp-tree --budget 7 --eps 0.1 --stats");
    assert!(run.rows().len() == 2 && run.err.contains("7.0 evaluations"), "{}", run.err);
    assert!(run.err.contains("1 query's answer may be inexact") && run.err.contains("to build"), "{}", run.err);
    numerals().run("search w.txt 12x4 --budget 7").fails(2, &["budget does not apply"]);
}

#[test]
fn delta_stops_at_a_hit_as_near_as_neighbours_get() {
    let run = numerals().run("search w.txt 12x4 -k 2 --method vp-tree --delta 0.1 --stats");
    assert!(run.rows().len() == 2 && run.err.contains("1 query's answer may be inexact"), "{}", run.err);
    numerals().run("search w.txt 12x4 --radius 1 --delta 0.1").fails(2, &["delta applies only"]);
}
