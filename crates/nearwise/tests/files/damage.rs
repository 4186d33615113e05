//! Files that are not as they were saved, and saves that fail.

use std::ops::ControlFlow;

use nearwise::{Builder, Error, Fault, Index, IndexFile, IndexWriter, Method, Request, Text};

use super::{WORLDS, bytes_of};

fn fault<T>(outcome: nearwise::Result<T>) -> Fault {
    match outcome {
        Err(Error::File { fault, .. }) => fault,
        other => panic!("{:?}", other.err()),
    }
}

#[test]
fn every_changed_byte_and_every_cut_is_found() {
    let (world, seeds) = (WORLDS[2], Vec::from_iter(0..40));
    let bytes = bytes_of(&world.build(&seeds, &Method::box_tree()).unwrap());
    for at in 0..bytes.len() {
        assert_eq!(fault(IndexFile::from_bytes(&bytes[..at])), Fault::Truncated);
        let mut changed = bytes.clone();
        changed[at] ^= 2 << (at % 7);
        let open = || IndexFile::from_bytes(&changed);
        let found = fault(open().and_then(|file| file.verify(None)));
        assert!(matches!((at, found), (0..8, Fault::Foreign) | (8..12, Fault::Newer(_)) | (12.., Fault::Damaged)));
        let index = || open().and_then(|file| world.load(&file, &seeds));
        assert_eq!(fault(index().and_then(|index| index.search(world.items(&[1]), &Request::knn(1)))), found);
        if at % 97 == 0 {
            assert_eq!(fault(index().and_then(|index| index.pairs(&Request::within(1)))), found);
            assert_eq!(fault(index().and_then(|index| index.save(IndexWriter::in_memory(), None))), found);
            assert_eq!(fault(index().and_then(|mut index| index.remove(&[0], &Builder::new()))), found);
            assert_eq!(fault(index().and_then(|mut index| index.add(world.items(&[1]), &Builder::new()))), found);
        }
    }
    assert_eq!(fault(IndexFile::from_bytes(&[&bytes[..], b"\n"].concat())), Fault::Damaged);
}

#[test]
fn a_save_replaces_its_own_file_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("words.nwi");
    Index::build(Text::levenshtein((0..500).map(|at| at.to_string())).unwrap()).unwrap().save(&path).unwrap();
    let old = Index::<Text>::load(&path).unwrap();
    let mut new = old.clone();
    new.add("word").unwrap();

    let mut unfinished = IndexWriter::create(&path).unwrap();
    unfinished.spill(&mut new.clone(), 0, Some(&|_| ControlFlow::Continue(()))).unwrap();
    assert_eq!(Index::<Text>::load(&path).unwrap().len(), 500);
    drop(unfinished);
    new.save(&path).unwrap();
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(Index::<Text>::load(&path).unwrap().knn("ward", 1).unwrap().positions(), [500]);
    assert_eq!(old.knn("499", 1).unwrap().positions(), [499]);
    assert!(matches!(new.save(folder.path()), Err(Error::Io { .. })));
    assert!(matches!(Index::<Text>::load(folder.path().join("none")), Err(Error::Io { .. })));
}
