//! Index files: building, changing and examining them, and giving them to every command.

use super::Folder;

const WORDS: &[u8] = "Receive\nrelieve\n\nrecipe\nŁódź\nreceive\n".as_bytes();
const TOWNS: &[u8] = b"name,lat,lon,land,size\nBern,46.9,7.4,CH,1\nBiel,47.1,7.2,CH,3\nBonn,50.7,7.1,DE,2\n";
const PROTEINS: &[u8] = b">one\nMKTAYIAKQR\n>two\nGGSAYLAKXG\n";

#[test]
fn every_command_answers_from_an_index_as_from_its_items() {
    let folder = Folder::with(&[
        ("words.txt", WORDS),
        ("towns.csv", TOWNS),
        ("shops.csv", b"lon,name,lat,land\n7.3,Spar,47,CH\n"),
        ("codes.txt", b"ff00\nff01\n0\n"),
        ("tags.txt", b"red fox;hen\nred fox\nowl;hen\n"),
        ("points.txt", b"0,1\n9,1\n5,5\n"),
        ("human.fasta", PROTEINS),
    ]);
    let joins = ["search @ -k 2", "pairs @ -r 300", "analyze @ -k 1"];
    for (data, options, commands) in [
        ("words.txt", "--fold case,accents", &["search @ lodz recieve -k 2", "dedup @ -r 1", "link words.txt @"][..]),
        ("towns.csv", "--lat lat --lon lon --id name", &["search @ 47,7", "search @ --queries shops.csv -r 25km"]),
        ("codes.txt", "--as hex --bits 16", &["search @ 1 -k 1"]),
        ("tags.txt", "--as tokens --split ;", &["search @ hen;owl"]),
        ("points.txt", "--p 3 --period 10", &["search @ -1,1"]),
        ("human.fasta", "--length 5", &["search @ AYIAK -k 3", "dedup @ -r 5 --symmetric max"]),
    ] {
        folder.run(&format!("build {data} {options} -o saved")).rows();
        for command in commands.iter().chain(&joins[..if data == "human.fasta" { 1 } else { 2 }]) {
            let direct = folder.run(&format!("{} {options}", command.replace('@', data)));
            assert!(!direct.rows().is_empty());
            let saved = folder.run(&command.replace('@', "saved"));
            assert_eq!(saved.out, direct.out, "{command}, {data}: {}", saved.err);
        }
    }
    assert!(folder.run(&joins[2].replace('@', "saved")).out.contains("blosum62"));
    assert_eq!(folder.run("compare saved -k 1 --methods vp-tree --seed 2").status, 0);
    folder.run("search saved AYIAK --method scan").fails(2, &["--method does not apply to saved"]);
    folder.run("search saved AYIAK --metric pam30").fails(2, &["an index under blosum62"]);
}

#[test]
fn rows_are_added_and_removed_as_they_were_read() {
    let folder = Folder::with(&[
        ("towns.csv", TOWNS),
        ("more.csv", b"land,lon,lat,name,size\nDE,7.4,46.9,Twin,9\nDE,,,Blank,0\n"),
    ]);
    folder.run("build towns.csv --lat lat --lon lon --id name --store land,size -o towns.nwi").says(&["saved 3 items"]);
    folder.run("add towns.nwi more.csv").says(&["added 1 item from position 3", "1 blank row", "line 3"]);
    assert_eq!(folder.run("pairs towns.nwi -r 1").rows(), ["0 3 Bern Twin 0.0"]);
    assert!(folder.run("pairs towns.nwi -r 1 --block land").rows().is_empty());
    assert_eq!(folder.run("dedup towns.nwi -r 99 --keep max:size --unique").rows()[1], "Twin DE 9 3 3 0.0");

    folder.run("remove towns.nwi 1 --id Bern").says(&["removed 2 items"]);
    assert_eq!(
        folder.run("dedup towns.nwi -r 1").rows(),
        ["Bonn DE 2 2 1 0.0", "Twin DE 9 3 1 0.0", "Blank DE 0 4 1 "]
    );
    let before = std::fs::read(folder.path("towns.nwi")).unwrap();
    assert!(!before.windows(4).any(|bytes| bytes == b"Bern"));
    folder.run("remove towns.nwi 2 1").fails(1, &["position 1", "removed already"]);
    folder.run("remove towns.nwi --id Bern").fails(1, &["no item \"Bern\""]);
    folder.feed("remove towns.nwi --positions -", b"2\nx\n").fails(1, &["line 2"]);
    folder.feed("add towns.nwi - --input-format csv", b"name,lat,lon,land,size\nA,99,0,X,1\n").fails(1, &["line 2"]);
    assert_eq!(std::fs::read(folder.path("towns.nwi")).unwrap(), before);
    let info = folder.run("info towns.nwi").rows();
    assert!(
        ["metric haversine", "items 2", "removed 2", "skipped 1"].iter().all(|row| info.contains(&row.to_string()))
    );
}

#[test]
fn added_proteins_are_cut_and_located() {
    let folder = Folder::with(&[("human.fasta", PROTEINS), ("more.fasta", b">three\nWWHHCCW\n")]);
    folder.run("build human.fasta --length 5 -o human.nwi").rows();
    folder.run("add human.nwi more.fasta").says(&["added 3 items"]);
    folder.run("remove human.nwi --id one").says(&["removed 6 items"]);
    assert!(!std::fs::read(folder.path("human.nwi")).unwrap().windows(6).any(|bytes| bytes == b"onetwo"));
    assert_eq!(folder.run("search human.nwi WHHCC -k 1").rows(), ["WHHCC 1 11 WHHCC 0 three 1 45"]);
}

#[test]
fn one_removed_word_of_many_leaves_the_file() {
    let words = String::from_iter((0..200).map(|at| format!("word{at}\n")).chain(["secret\n".into()]));
    let folder = Folder::with(&[("words.txt", words.as_bytes())]);
    folder.run("build words.txt -o words.nwi").rows();
    folder.run("remove words.nwi --item secret").says(&["removed 1 item"]);
    assert!(!std::fs::read(folder.path("words.nwi")).unwrap().windows(6).any(|bytes| bytes == b"secret"));
    assert_eq!(folder.run("search words.nwi word199 -r 0").rows(), ["word199 1 199 word199 0"]);
}

#[test]
fn commands_that_add_at_once_lose_nothing() {
    let folder = Folder::with(&[("words.txt", WORDS)]);
    folder.run("build words.txt -o words.nwi").rows();
    std::thread::scope(|scope| {
        for word in ["aa", "ab", "ac", "ad", "ae", "af"] {
            let folder = &folder;
            scope.spawn(move || folder.run(&format!("add words.nwi --item {word}")).rows());
        }
    });
    assert_eq!(folder.run("search words.nwi a -r 1").rows().len(), 6);
}

#[test]
fn a_stream_is_indexed_in_parts() {
    let rows = Vec::from_iter((0..300).map(|at| [(at * 37 % 101) as f32, at as f32]));
    let values = |row: &[f32; 2]| row.map(f32::to_le_bytes).concat();
    let header = b"\x93NUMPY\x01\x00\x3e\x00{'descr': '<f4', 'fortran_order': False, 'shape': (300, 2), }\n";
    let npy = Vec::from_iter(header.iter().copied().chain(rows.iter().flat_map(values)));
    let fvecs = Vec::from_iter(rows.iter().flat_map(|row| [vec![2, 0, 0, 0], values(row)].concat()));
    let lines = String::from_iter(rows.iter().map(|[x, y]| format!("{x},{y}\n")));
    let folder = Folder::with(&[("a.npy", &npy), ("a.fvecs", &fvecs), ("a.txt", lines.as_bytes()), ("a.csv", TOWNS)]);
    for (data, bytes) in [("a.npy", &npy[..]), ("a.fvecs", &fvecs), ("a.txt", lines.as_bytes())] {
        let format = data[2..].replace("txt", "lines");
        folder
            .feed(&format!("build - --input-format {format} --metric manhattan --segment-mb 0.001 -o a.nwi"), bytes)
            .rows();
        assert!(
            folder
                .run("info a.nwi")
                .rows()
                .iter()
                .any(|row| ["segments 2", "segments 3", "segments 4"].contains(&&**row))
        );
        assert_eq!(
            folder.run("search a.nwi -k 3").rows(),
            folder.run(&format!("search {data} -k 3 --metric manhattan")).rows()
        );
    }
    folder
        .feed("build - --p 1 --segment-mb 0.001 -o a.nwi", format!("{lines}1,x\n").as_bytes())
        .fails(1, &["line 301"]);
    folder.feed("build - --segment-mb 0.001 -o a.nwi", &npy[..2000]).fails(1, &["cut short"]);
    folder.run("build a.csv --column name --segment-mb 1 -o a.nwi").fails(2, &["several small files"]);
    folder.run("build a.csv a.csv --column name --segment-mb 0 -o b.nwi").says(&["saved 6 items"]);
    folder.run("verify a.nwi").says(&["intact"]);
}

#[test]
fn a_bad_file_is_named_with_what_is_wrong() {
    let folder = Folder::with(&[("words.txt", &WORDS.repeat(20))]);
    folder.run("build words.txt -o words.txt").fails(2, &["would be overwritten"]);
    folder.run("build words.txt -o good.nwi").rows();
    folder.run("link good.nwi words.txt").fails(2, &["good.nwi is an index"]);
    folder.run("add good.nwi good.nwi").fails(2, &["good.nwi is an index"]);
    let good = std::fs::read(folder.path("good.nwi")).unwrap();
    let changed = |at: usize| [&good[..at], &[good[at] ^ 2], &good[at + 1..]].concat();
    for (bytes, words) in [
        (changed(70), "is damaged"),
        (changed(8), "has format 3"),
        (good[..99].into(), "is truncated"),
        (WORDS.into(), "is not"),
    ] {
        std::fs::write(folder.path("bad.nwi"), bytes).unwrap();
        for command in ["verify bad.nwi", "search bad.nwi word", "add bad.nwi --item word"] {
            folder.run(command).fails(1, &[&format!("bad.nwi {words}")]);
        }
    }
}
