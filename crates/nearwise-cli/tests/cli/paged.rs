//! Paged indexes.

use nearwise::Text;
use nearwise::paged::PagedIndex;

use super::Folder;

const TOWNS: &[u8] =
    b"name,lat,lon,country\nBern,46.9,7.4,CH\nBasel,47.6,7.6,CH\nLyon,45.8,4.8,FR\nMulhouse,47.7,7.3,FR\n";

#[test]
fn a_paged_index_answers_as_its_file_does() {
    let words =
        String::from_iter((0..900).map(|row| if row == 7 { "\n".into() } else { format!("W{}\n", row * row % 1013) }));
    let folder = Folder::with(&[("words.txt", words.as_bytes()), ("some.txt", b"w12\nw999\n")]);
    for options in ["", " --method dynamic-sa-tree --page-size 512 --segment-mb 0.001"] {
        let built = folder.feed(&format!("build - --fold case -o w.nwdb{options}"), words.as_bytes());
        built.says(&["saved 899 items", "1 blank row"]);
        for command in ["search {} w12 w7 -k 4", "search {} -r 0", "pairs {} -r 0", "link some.txt {} -r 1"] {
            let right = folder.run(&format!("{} --fold case", command.replace("{}", "words.txt"))).rows();
            assert_eq!(folder.run(&command.replace("{}", "w.nwdb")).rows(), right, "{command}");
        }
    }
    folder.run("search w.nwdb w1 --stats").says(&["dynamic-sa-tree", "fill 0.", "pages read for a query"]);
    let table = folder.run("compare w.nwdb -k 1 --methods m-tree --sweep page_size=512,4096 --format csv");
    assert!(table.out.lines().next().unwrap().ends_with("exact,pages,pages_per_evaluation,fill"), "{}", table.err);
    assert!(table.rows()[0].ends_with("yes,,,") && table.rows()[2].starts_with("m-tree,page_size=4096"));
}

#[test]
fn it_changes_in_place_and_keeps_its_labels() {
    let folder = Folder::with(&[("towns.csv", TOWNS), ("more.csv", b"country,lon,lat,name\nCH,8.5,47.4,Zurich\n")]);
    folder.run("build towns.csv --lat lat --lon lon --id name --store country -o t.nwdb").says(&["saved 4"]);
    folder.run("add t.nwdb more.csv").says(&["added 1 item from position 4", "has 5"]);
    folder.run("remove t.nwdb 2 --id Basel --compact").says(&["removed 2 items", "has 3"]);
    folder.run("remove t.nwdb 0 2").fails(1, &["position 2", "removed already"]);
    let bytes = std::fs::read(folder.path("t.nwdb")).unwrap();
    assert_eq!([b"Bern", b"Lyon", b"asel"].map(|id| bytes.windows(4).any(|part| part == id)), [true, false, false]);
    let names = |command| {
        Vec::from_iter(folder.run(command).rows().iter().map(|row| row.split(' ').nth(3).unwrap().to_string()))
    };
    assert_eq!(names("search t.nwdb 47.6,7.6"), ["Mulhouse", "Zurich", "Bern"]);
    assert_eq!(names("search t.nwdb --block country"), ["Zurich", "Bern"]);
    let info = folder.run("info t.nwdb").rows();
    assert!(["items 3", "removed 2", "method m-tree", "page_size 4096"].iter().all(|&row| info.contains(&row.into())));
    folder.run("verify t.nwdb").says(&["intact"]);
}

#[test]
fn a_blank_row_keeps_its_id_and_columns() {
    let folder = Folder::with(&[("firms.csv", b"id,name,country\na,acme,CH\nb,,FR\nb,zeta,FR\n")]);
    let [paged, saved] = ["f.nwdb", "f.nwi"].map(|name| {
        folder.run(&format!("build firms.csv --column name --id id --store country -o {name}")).says(&["saved 2"]);
        folder.run(&format!("remove {name} --id b")).says(&["removed 1 item"]);
        folder.run(&format!("dedup {name} -r 1")).rows()
    });
    assert!(paged == saved && paged[1].starts_with("b FR"), "{paged:?}, {saved:?}");
}

#[test]
fn windows_keep_their_places() {
    let folder = Folder::with(&[("a.fasta", b">one\nMKTAYIAKQR\n"), ("b.fasta", b">two\nGGSAYLAKXG\n")]);
    folder.run("build a.fasta --length 5 -o p.nwdb").says(&["saved 6"]);
    folder.run("add p.nwdb b.fasta").says(&["added 4"]);
    assert_eq!(
        folder.run("search p.nwdb AYIAK -k 2").rows(),
        ["AYIAK 1 3 AYIAK 0 one 3 24", "AYIAK 2 9 AYLAK 2 two 3 22"]
    );
    folder.run("search p.nwdb AYIA").fails(1, &["4 residues"]);
    folder.run("remove p.nwdb --id one").says(&["removed 6"]);
}

#[test]
fn what_cannot_be_done_is_refused_and_changes_nothing() {
    let folder = Folder::with(&[("a.txt", b"cat\ndog\n"), ("text.nwdb", b"cat\ndog\n"), ("v.txt", b"1 2\n3 x\n")]);
    folder.run("build a.txt -o a.nwdb").says(&["saved 2"]);
    folder.run("build a.txt -o a.nwi").says(&["saved 2"]);
    folder.run("build v.txt --metric euclidean -o a.nwdb").fails(1, &["v.txt", "line 2"]);
    folder.run("build a.txt --method vp-tree -o a.nwdb").fails(2, &["m-tree or a dynamic-sa-tree"]);
    folder.run("build a.txt --page-size 1000 -o a.nwdb").fails(2, &["power of two"]);
    folder.run("search a.nwdb cot --metric osa").fails(2, &["under levenshtein"]);
    folder.run("search text.nwdb cot").fails(1, &["text.nwdb is not a nearwise index"]);
    for name in ["a.nwdb", "a.nwi"] {
        let bytes = std::fs::read(folder.path(name)).unwrap();
        folder.feed("search - cot", &bytes[..100]).fails(1, &["standard input", "an index cannot be read from a pipe"]);
        std::fs::write(folder.path("cut"), &bytes[..bytes.len() - 1]).unwrap();
        folder.run("verify cut").fails(1, &["cut is truncated"]);
    }
    let writer = PagedIndex::<Text>::open(folder.path("a.nwdb")).unwrap();
    writer.add("cot").unwrap();
    folder.run("add a.nwdb --item emu").fails(1, &["a.nwdb: another writer has it open"]);
    folder.run("build a.txt -o a.nwdb").fails(1, &["another writer"]);
    assert_eq!(folder.run("search a.nwdb cot -k 2").rows(), ["cot 1 2 cot 0", "cot 2 0 cat 1"]);
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 6);
}
