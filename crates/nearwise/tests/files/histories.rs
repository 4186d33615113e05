//! Random histories of add, remove, save, load and query, for every space and method.

use fastrand::Rng;
use nearwise::{Builder, IndexFile, IndexWriter, Method, Request};

use super::{WORLDS, World, bytes_of};

fn history(world: World, method: &Method, seed: u64, steps: usize) {
    let (mut random, builder) = (Rng::with_seed(seed), Builder::new());
    let kinds = [2000, 150][seed as usize % 2];
    let mut seeds = Vec::from_iter((0..[0, 90, 250][seed as usize % 3]).map(|_| random.u64(..kinds)));
    let (mut index, mut live) = (world.build(&seeds, method).unwrap(), vec![true; seeds.len()]);
    for step in 0..steps {
        match random.u32(..10) {
            0..5 => {
                let count = [0, 1, 1, 3, 8, 50][random.usize(..6)];
                let new = Vec::from_iter((0..count).map(|_| random.u64(..kinds)));
                assert_eq!(index.add(world.items(&new), &builder).unwrap(), seeds.len()..seeds.len() + count);
                seeds.extend(new);
                live.resize(seeds.len(), true);
            }
            5..8 => {
                let share = [40, 40, 10, 10, 10, 2, 1][random.usize(..7)];
                let gone = Vec::from_iter((0..seeds.len()).filter(|&at| live[at] && random.u32(..share) == 0));
                index.remove(&gone, &builder).unwrap();
                gone.iter().for_each(|&at| live[at] = false);
            }
            _ => {
                index = world.load(&IndexFile::from_bytes(&bytes_of(&index)).unwrap(), &seeds).unwrap();
                assert!(index.stats().tombstones == 0 || world.metric == "function");
            }
        }
        world.check(&index, &seeds, &live, seed as usize + step);
    }
    index.compact(&builder).unwrap();
    assert_eq!((index.stats().segments, index.stats().tombstones), (1, 0));
    world.check(&index, &seeds, &live, 2);
}

#[test]
fn every_space_and_method_keeps_up_with_a_list() {
    for (at, world) in (0..).zip(WORLDS) {
        for (turn, method) in (0..).zip(world.methods()) {
            history(*world, &method, at + 5 * turn, if turn < 4 { 24 } else { 5 });
        }
    }
}

/// `NEARWISE_ROUNDS` histories of twenty steps, each of which is an update and then four kinds of query or more.
#[test]
fn spaces_and_methods_drawn_at_random_do_too() {
    let methods = Vec::from_iter(WORLDS.iter().map(|world| world.methods()));
    for round in 0..std::env::var("NEARWISE_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap()) {
        let mut random = Rng::with_seed(round);
        let world = random.usize(..WORLDS.len());
        // The tuned structures come first, and are what most users get.
        let choice = random.usize(..=if round % 2 == 0 { 3 } else { methods[world].len() - 1 });
        history(WORLDS[world], &methods[world][choice], 1000 + round, 20);
    }
}

#[test]
fn a_loaded_index_has_the_structures_that_were_saved() {
    let seeds = Vec::from_iter(0..300);
    for world in WORLDS {
        for method in world.methods() {
            let built = world.build(&seeds, &method).unwrap();
            built.prepare(&Request::within(world.radius)).unwrap();
            let bytes = bytes_of(&built);
            let loaded = world.load(&IndexFile::from_bytes(&bytes).unwrap(), &seeds).unwrap();
            assert_eq!((loaded.stats(), loaded.plan(), loaded.metric()), (built.stats(), built.plan(), built.metric()));
            let [ours, theirs] = [&loaded, &built].map(|index| index.search(world.items(&[5000]), &Request::knn(3)));
            assert_eq!(ours, theirs, "the same hits at the same cost, {} {}", world.metric, method.name());
        }
    }
}

#[test]
fn many_segments_with_tombstones_answer_as_one() {
    for world in WORLDS {
        let (mut seeds, builder) = (Vec::from_iter(0..9000), Builder::new());
        let method = if world.metric == "function" { Method::vp_tree() } else { Method::auto() };
        let mut index = world.build(&seeds, &method).unwrap();
        for count in [540, 33, 2] {
            let new = Vec::from_iter((0..count).map(|seed| 3 * seed));
            index.add(world.items(&new), &builder).unwrap();
            seeds.extend(new);
        }
        let live = Vec::from_iter((0..seeds.len()).map(|at| at % 9 > 0));
        index.remove(&Vec::from_iter((0..seeds.len()).step_by(9)), &builder).unwrap();
        assert_eq!(index.stats().segments, 4);
        [1, 2, 7, 8, 5].into_iter().for_each(|turn| world.check(&index, &seeds, &live, turn));
        index.prepare(&Request::default()).unwrap();
        assert_eq!(index.stats().segments, 2);
        [1, 4].into_iter().for_each(|turn| world.check(&index, &seeds, &live, turn));
    }
}

#[test]
fn a_stream_is_spilled_as_segments_that_stay_small() {
    for world in WORLDS {
        let (mut seeds, mut file, builder) = (Vec::from_iter(0..100), IndexWriter::in_memory(), Builder::new());
        let mut index = world.build(&seeds, &Method::auto()).unwrap();
        for batch in [100..170, 170..170, 0..90] {
            index.spill(&mut file, 0, None).unwrap();
            assert!(index.is_empty());
            index.add(world.items(&Vec::from_iter(batch.clone())), &builder).unwrap();
            seeds.extend(batch);
        }
        let file = IndexFile::from_bytes(&index.save(file, None).unwrap().unwrap()).unwrap();
        let mut index = world.load(&file, &seeds).unwrap();
        index.add(world.items(&[7; 20]), &builder).unwrap();
        seeds.extend([7; 20]);
        assert_eq!((file.segments(), index.stats().segments), (3, 4));
        (0..6).for_each(|turn| world.check(&index, &seeds, &vec![true; seeds.len()], turn));
    }
}
