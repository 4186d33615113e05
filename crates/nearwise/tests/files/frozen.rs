//! Files that earlier releases wrote. Every later one must open them, so none is ever written again.

use std::path::PathBuf;

use nearwise::{Builder, IndexFile, Method, Request};

use super::{WORLDS, World, bytes_of};

/// Each has 80 items, then 2 more, and position 5 removed. Between them they hold every layout.
fn cases() -> Vec<(World, Method)> {
    let methods = "pigeonhole bit-slices box-tree laesa byte-sketch pivot-table scan pigeonhole bit-slices vp-tree \
                   pigeonhole fs-index pivots-and-neighbours";
    let mut cases = Vec::from_iter(WORLDS.iter().copied().zip(methods.split(' ').map(|name| name.parse().unwrap())));
    cases.push((WORLDS[10], Method::aesa()));
    cases
}

fn path(format: u32, world: World, method: &Method) -> PathBuf {
    let name = format!("format-{format}/{}-{}.nwi", world.metric, method.name());
    PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "tests/files", &name])
}

#[test]
fn files_of_every_format_answer_as_a_scan() {
    for format in 1..=IndexFile::FORMAT {
        for (world, method) in cases() {
            let (file, mut seeds) = (IndexFile::open(path(format, world, &method)).unwrap(), Vec::from_iter(0..82));
            file.verify(None).unwrap();
            let mut index = world.load(&file, &seeds).unwrap();
            let mut live = Vec::from_iter(seeds.iter().map(|&at| at != 5));
            assert_eq!(index.plan().method, method.name());
            (2..6).for_each(|turn| world.check(&index, &seeds, &live, turn));
            index.add(world.items(&[90; 9]), &Builder::new()).unwrap();
            seeds.extend([90; 9]);
            live.resize(seeds.len(), true);
            world.check(&index, &seeds, &live, 3);
        }
    }
}

#[test]
#[ignore = "run it once for each new format"]
fn freeze() {
    for (world, method) in cases() {
        let mut index = world.build(&Vec::from_iter(0..80), &method).unwrap();
        index.prepare(&Request::default()).unwrap();
        index.add(world.items(&[80, 81]), &Builder::new()).unwrap();
        index.remove(&[5], &Builder::new()).unwrap();
        let path = path(IndexFile::FORMAT, world, &method);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::io::Write::write_all(&mut std::fs::File::create_new(path).unwrap(), &bytes_of(&index)).unwrap();
    }
}
