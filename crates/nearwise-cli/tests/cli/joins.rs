//! `pairs`, `dedup` and `link`.

use super::Folder;

const VENDORS: &[u8] =
    b"code,name,country,size\n007,cat,FR,1\n008,cot,FR,30\n009,,FR,5\n010,dot,DE,\n011,cat, FR ,4\n012,cat,,2\n";
const REGISTRY: &[u8] = b"Code;Title;Land\nA;cot;DE\nB;cut;FR\nC;\"c\nt\";FR\n";

fn folder() -> Folder {
    Folder::with(&[("v.csv", VENDORS), ("r.csv", REGISTRY), ("w.txt", b"plant\n\nplans\n=plan\n")])
}

/// The last cells of each row, from the one that is `from_end`.
fn tails(rows: Vec<String>, from_end: usize) -> Vec<String> {
    let tail = |row: String| Vec::from_iter(row.split(' ')).rchunks(from_end).next().unwrap().join(" ");
    rows.into_iter().map(tail).collect()
}

#[test]
fn pairs_come_in_order_and_within_their_blocks() {
    let folder = folder();
    let run = folder.run("pairs v.csv --column name --id code -r 1 --block country");
    run.says(&["6 rows, 3 pairs, 1 blank", "1 row with a blank --block matches nothing, first line 7"]);
    assert_eq!(run.rows(), ["0 1 007 008 1", "0 4 007 011 0", "1 4 008 011 1"]);
    assert_eq!(folder.run("pairs v.csv --column name -r 1 --strict").rows().len(), 3);
    let run = folder.run("pairs w.txt --min-similarity 0.8");
    assert_eq!(run.out, "i\tj\titem_i\titem_j\tdistance\tsimilarity\n0\t2\tplant\tplans\t0.2\t0.8\n");
}

#[test]
fn dedup_gives_every_row_back_as_typed() {
    let folder = folder();
    folder.run("dedup v.csv --column name -r 1 -o out.csv").says(&["6 rows, 3 groups, the largest of 4 rows, 1 blank"]);
    let expected = "code,name,country,size,group,group_size,distance\n007,cat,FR,1,0,4,0\n008,cot,FR,30,0,4,1\n\
        009,,FR,5,2,1,\n010,dot,DE,,3,1,0\n011,cat, FR ,4,0,4,0\n012,cat,,2,0,4,0\n";
    assert_eq!(folder.read("out.csv"), expected);
    let again = folder.run("dedup out.csv --column name -r 0");
    assert!(again.out.lines().next().unwrap().ends_with("distance\tnew_group\tnew_group_size\tnew_distance"));
    let run = folder.run("dedup w.txt -r 1 --format csv");
    assert_eq!(run.says(&["1 formula-like"]).rows(), ["plant,0,2,0", ",1,1,", "plans,0,2,1", "'=plan,3,1,0"]);
}

#[test]
fn keep_and_rule_choose_the_representatives() {
    let folder = folder();
    let groups = |options: &str| {
        let rows = tails(folder.run(&format!("dedup v.csv --column name -r 1 {options}")).rows(), 3);
        String::from_iter(rows.iter().map(|row| &row[..1]))
    };
    assert_eq!(groups("--keep max:size"), "112111");
    assert_eq!(groups("--keep min:size"), "002300");
    assert_eq!(groups("--keep last"), "552355");
    assert_eq!(groups("--rule connected"), "002000");
    assert_eq!(groups("--rule connected --keep max:code"), "552555");
    assert_eq!(groups("--block country"), "002305");
    assert_eq!(groups("--unique"), "023");
    assert_eq!(groups("--keep max:country --skip-invalid"), "002300");
    folder.run("dedup v.csv --column name -r 1 --keep max:country").fails(1, &["line 2", "\"FR\"", "numbers or dates"]);
    folder.run("dedup v.csv --column name -r 1 --keep max:pixels").fails(2, &["no column \"pixels\"", "\"size\""]);
}

#[test]
fn link_adds_the_best_match() {
    let folder = folder();
    let command = "link v.csv r.csv --column name --second-column title --format csv";
    let run = folder.run(&format!("{command} -r 1 --block country --second-block land"));
    let expected = "code,name,country,size,match_Code,Title,Land,distance\n007,cat,FR,1,B,cut,FR,1\n008,cot,FR,30,B,cut,FR,1\n\
        009,,FR,5,,,,\n010,dot,DE,,A,cot,DE,1\n011,cat, FR ,4,B,cut,FR,1\n012,cat,,2,,,,\n";
    assert_eq!(run.says(&["6 rows, 4 matched, 1 blank"]).out, expected);
    assert_eq!(folder.run(command).says(&["5 matched"]).rows()[1], "008,cot,FR,30,A,cot,DE,0");
    folder.run("link v.csv r.csv --column name").fails(2, &["r.csv", "no column \"name\"", "\"Title\""]);
    assert_eq!(folder.run("link w.txt v.csv --column name -r 0").rows().len(), 4);
}

#[test]
fn search_keeps_to_blocks() {
    let folder = folder();
    let own = folder.run("search v.csv --column name --id code --block country -k 1").rows();
    assert_eq!(own, ["007 1 4 011 0", "008 1 0 007 1", "011 1 0 007 0"]);
    assert_eq!(folder.run("search v.csv --column name --block country --queries v.csv -r 0").rows().len(), 6);
    folder.run("search v.csv --column name --block country cat").fails(2, &["--block", "no table"]);
}

#[test]
fn keys_are_equal_however_their_accents_are_encoded() {
    let run =
        Folder::with(&[]).feed("pairs - --column a --block b,c -r 0", "a,b,c\nx,é,1\nx,e\u{301},1\nx,é,2\n".as_bytes());
    assert_eq!(run.rows(), ["0 1 x x 0"]);
}

#[test]
fn a_ragged_row_is_named_or_kept() {
    let folder = Folder::with(&[("a.csv", b"name,city\ncat,Rome\ncat,Paris, Texas\ncat\ncat,Oslo\ncat,Bern\n")]);
    folder.run("dedup a.csv --column name -r 0").fails(1, &["line 3 has 3 cells", "--skip-invalid"]);
    let run = folder.run("dedup a.csv --column name -r 0 --skip-invalid --format csv");
    run.says(&["2 skipped, first line 3: 3 cells", "0 blank, 2 skipped"]);
    assert_eq!(run.rows()[..4], ["cat,Rome,0,3,0", "cat,\"Paris, Texas\",1,1,", "cat,,2,1,", "cat,Oslo,0,3,0"]);
}

#[test]
fn bad_usage_leaves_the_inputs_alone() {
    let folder = folder();
    for command in ["pairs", "dedup"] {
        folder.run(&format!("{command} w.txt")).fails(2, &["--radius", "--min-similarity"]);
        folder.run(&format!("{command} w.txt -r 1 --symmetric max")).fails(2, &["symmetric does not apply"]);
        folder.run(&format!("{command} w.txt -r 1 -o w.txt")).fails(2, &["is an input"]);
    }
    folder.run("link v.csv r.csv --column code -o r.csv").fails(2, &["is an input"]);
    assert_eq!(folder.read("r.csv").as_bytes(), REGISTRY);
    assert_eq!(folder.feed("dedup - -r 1", b"").says(&["0 rows, 0 groups"]).out, "item\tgroup\tgroup_size\tdistance\n");
}

#[test]
fn repeated_column_names_lose_no_cell_in_json() {
    let run = Folder::with(&[]).feed("dedup - --column a -r 0 --format jsonl", b"a,x,x,x#3,,\ncat,1,2,3,4,5\n");
    assert!(run.out.starts_with(r##"{"a":"cat","x":"1","x#3#3":"2","x#3":"3","":"4","#6":"5","##), "{}", run.out);
}

#[test]
fn a_column_given_by_number_does_not_move_the_header() {
    let run = Folder::with(&[]).feed("dedup - --column #2 -r 1", b",name,size\n0,cat,2\n1,cot,5\n");
    assert_eq!(run.rows(), ["0 cat 2 0 2 0", "1 cot 5 0 2 1"]);
}

#[test]
fn an_output_that_cannot_be_written_is_refused_at_once() {
    folder().run("dedup w.txt -r 1 -o out.xls").fails(2, &["cannot write .xls"]);
    folder().run("dedup w.txt -r 1 -o results/").fails(2, &["names a folder"]);
}

#[test]
fn parquet_gives_its_clock_times_back_and_names_a_compression_that_it_lacks() {
    let dedup = |bytes: &[u8]| Folder::with(&[]).feed("dedup - --column name -r 0", bytes);
    let rows = dedup(include_bytes!("../data/clocks.parquet")).rows();
    assert_eq!(rows, ["a 00:00:00.000000001 0 1 0", "b 01:00:00 1 1 0"]);
    dedup(include_bytes!("../data/brotli.parquet")).fails(1, &["Brotli", "Snappy"]);
}

#[test]
fn keep_orders_long_integers_and_times() {
    for [less, more] in [["1700000000000000001", "1700000000000000003"], ["2024-01-01 9:00", "2024-01-01 10:00"]] {
        let table = format!("name,at\ncat,{less}\ncat,{more}\n");
        let run = Folder::with(&[]).feed("dedup - --column name -r 0 --keep max:at --unique", table.as_bytes());
        assert_eq!(run.rows(), [format!("cat {more} 1 2 0")]);
    }
}

#[test]
fn the_matrix_is_an_input_too() {
    for command in ["pairs w.txt", "dedup w.txt", "link w.txt w.txt", "search w.txt", "analyze w.txt"] {
        folder().run(&format!("{command} --radius 1 --matrix r.csv -o r.csv")).fails(2, &["is an input"]);
    }
}
