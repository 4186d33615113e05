//! Indexes that are saved and changed, against a scan of a plain list.

mod damage;
mod forgery;
mod frozen;
mod histories;
#[cfg(feature = "paged")]
mod paged;
mod updates;

use std::sync::Arc;

use fastrand::Rng;
use nearwise::any::{AnyIndex, Items, Kind, Metric, Object, Options, Queries};
use nearwise::{
    Blocks, Builder, Codes, Custom, EachItem, Found, Grouping, IndexFile, IndexWriter, Matrix, Method, Peptides, Place,
    Request, Sequences, Symmetric, TokenSets,
};

/// A space whose every item follows from a number.
#[derive(Clone, Copy)]
struct World {
    metric: &'static str,
    /// The numbers of a vector, the bytes of a code, or the residues of a window.
    width: usize,
    radius: f64,
}

const WORLDS: &[World] = &[
    World { metric: "levenshtein", width: 0, radius: 2.0 },
    World { metric: "normalized_indel", width: 0, radius: 0.3 },
    World { metric: "euclidean", width: 3, radius: 3.0 },
    World { metric: "minkowski", width: 2, radius: 2.0 },
    World { metric: "cosine", width: 40, radius: 0.2 },
    World { metric: "inner_product", width: 5, radius: -200.0 },
    World { metric: "haversine", width: 0, radius: 900.0 },
    World { metric: "hamming", width: 4, radius: 9.0 },
    World { metric: "tanimoto", width: 21, radius: 0.55 },
    World { metric: "jaccard", width: 0, radius: 0.7 },
    World { metric: "blosum62", width: 0, radius: 12.0 },
    World { metric: "pam30", width: 5, radius: 30.0 },
    World { metric: "function", width: 0, radius: 20.0 },
];

/// A generator of its own, as the frozen files must outlast any library's.
fn draws(seed: u64) -> impl FnMut(u64) -> u64 {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    move |below| {
        state = (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).wrapping_add(seed);
        (state >> 33) % below
    }
}

fn string(seed: u64, letters: &str, lengths: std::ops::Range<u64>) -> String {
    let (mut draw, letters) = (draws(seed), Vec::from_iter(letters.chars()));
    let length = lengths.start + draw(lengths.end - lengths.start);
    (0..length).map(|_| letters[draw(letters.len() as u64) as usize]).collect()
}

impl World {
    fn metric(self) -> Option<Metric> {
        let is_minkowski = self.metric == "minkowski";
        let options = Options { p: is_minkowski.then_some(3.0), period: is_minkowski.then(|| vec![11.0]), fold: None };
        Metric::parse(self.metric, &options).ok()
    }

    fn items(self, seeds: &[u64]) -> Queries {
        let Some(metric) = self.metric() else {
            return Queries::Objects(seeds.iter().map(|&seed| Arc::new(draws(seed)(1000)) as Object).collect());
        };
        let (each, width) = (seeds.iter().copied(), self.width);
        let numbers = |below| {
            seeds.iter().flat_map(move |&seed| {
                let mut draw = draws(seed);
                (0..width).map(move |_| draw(below))
            })
        };
        Queries::Given(match metric.kind() {
            Kind::Text => Items::Text(
                each.map(|seed| string(seed, ["abcé", "abc", "abжé"][seed as usize % 29 / 14], 0..9)).into(),
            ),
            // Batches of both precisions meet.
            Kind::Vectors if seeds.len() % 5 == 3 => {
                Items::Vectors(Matrix::new(numbers(16).map(|x| x as f64 + 0.5).collect(), width).unwrap())
            }
            Kind::Vectors => Items::Vectors(Matrix::new(numbers(16).map(|x| x as f32 + 0.5).collect(), width).unwrap()),
            Kind::Places => {
                let place = |mut draw: Box<dyn FnMut(u64) -> u64>| Place { lat: draw(60) as f64, lon: draw(90) as f64 };
                Items::Places(each.map(|seed| place(Box::new(draws(seed)))).into())
            }
            Kind::Bits => {
                Items::Bits(Codes::from_bytes(&Vec::from_iter(numbers(256).map(|x| x as u8)), width).unwrap())
            }
            Kind::Sets => {
                let tokens = |seed| {
                    let mut draw = draws(seed);
                    Vec::from_iter((0..draw(6)).map(|at| draw([8, 300][at as usize % 2]).to_string()))
                };
                Items::Sets(TokenSets::from(each.map(tokens)))
            }
            _ if width == 0 => Items::Text(each.map(|seed| string(seed, "ACDWY", 3..6)).into()),
            _ => {
                let sequences = Sequences::new(each.map(|seed| string(seed, "ACDWY", 5..6))).unwrap();
                Items::Peptides(Peptides::windows(sequences, [width]).unwrap())
            }
        })
    }

    fn function(self, seeds: &[u64]) -> Custom<Object> {
        let Queries::Objects(objects) = self.items(seeds) else { panic!("it is a function") };
        let number = |object: &Object| *object.downcast_ref::<u64>().unwrap();
        Custom::metric(objects, move |a, b| number(a).abs_diff(number(b)))
    }

    fn build(self, seeds: &[u64], method: &Method) -> nearwise::Result<AnyIndex> {
        let builder = Builder::new().method(method.clone());
        match (self.items(seeds), self.metric()) {
            (Queries::Given(items), Some(metric)) => AnyIndex::build(items, &metric, &builder),
            _ => builder.build(self.function(seeds)).map(AnyIndex::from),
        }
    }

    fn load(self, file: &IndexFile, seeds: &[u64]) -> nearwise::Result<AnyIndex> {
        self.load_with(file, seeds, &Builder::new())
    }

    fn load_with(self, file: &IndexFile, seeds: &[u64], builder: &Builder) -> nearwise::Result<AnyIndex> {
        match self.metric() {
            Some(_) => AnyIndex::load(file, builder),
            None => self.function(seeds).load(file, builder).map(AnyIndex::from),
        }
    }

    /// Those that suit it.
    fn methods(self) -> Vec<Method> {
        let with_tau =
            |method: Method| if method.name() == "vp-forest" { method.tau(self.radius.abs()) } else { method };
        let all = Method::names().map(|name| with_tau(name.parse().unwrap()));
        all.filter(|method| self.build(&[1, 2], method).is_ok()).collect()
    }

    /// Asks one of several kinds of question of the index, and of a scan of the live items alone.
    #[track_caller]
    fn check(self, index: &AnyIndex, seeds: &[u64], live: &[bool], turn: usize) {
        let positions = Vec::from_iter((0..seeds.len()).filter(|&position| live[position]));
        let scan = self.build(&Vec::from_iter(positions.iter().map(|&at| seeds[at])), &Method::scan()).unwrap();
        let name = format!("{}, {}, turn {turn}", self.metric, index.plan().method);
        assert_eq!((index.len(), index.issued(), &*index.live().unwrap()), (scan.len(), seeds.len(), live), "{name}");

        let mut random = Rng::with_seed(turn as u64);
        let asked = Vec::from_iter((0..[1, 11][turn % 2]).map(|_| random.u64(..2000)));
        let given = !turn.is_multiple_of(3) || positions.len() > 300;
        let queries = || if given { self.items(&asked) } else { Queries::Each(EachItem::ALL) };
        let share = [2, 400][turn / 7 % 2];
        let mask = Vec::from_iter(seeds.iter().map(|_| random.u32(..share) == 0));
        let own_mask = Vec::from_iter(positions.iter().map(|&at| mask[at]));
        let key = |position: usize| Some(position % share as usize);
        let blocks = [Blocks::new((0..seeds.len()).map(key)), Blocks::new(positions.iter().map(|&at| key(at)))];
        let narrowed = |request: Request<'static>| {
            [(&mask, &blocks[0]), (&own_mask, &blocks[1])].map(|(mask, blocks)| match turn % 7 {
                0 => request.clone().only(mask),
                1 if given => request.clone().query_blocks(blocks, (0..asked.len()).map(key)),
                1 => request.clone().blocks(blocks),
                _ => request.clone(),
            })
        };
        let within = Request::within(self.radius);
        for request in [Request::knn([1, 4, 40][turn / 2 % 3]), within.clone(), within.clone().limit(3)] {
            let [ours, theirs] = narrowed(request);
            let (found, right) = (index.search(queries(), &ours).unwrap(), scan.search(queries(), &theirs).unwrap());
            let Found { offsets, distances, top_scores, .. } = &found;
            assert_eq!(
                (offsets, distances, top_scores),
                (&right.offsets, &right.distances, &right.top_scores),
                "{name}"
            );
            assert!(found.positions.iter().eq(right.positions.iter().map(|&at| &positions[at])), "{name}");
        }
        let [ours, theirs] = narrowed(within);
        assert_eq!(index.count(queries(), &ours).unwrap(), scan.count(queries(), &theirs).unwrap(), "{name}");
        if given {
            return;
        }
        let is_directed = self.metric().is_some_and(|metric| metric.kind() == Kind::Peptides);
        let [ours, theirs] = [ours, theirs].map(|join| if is_directed { join.symmetric(Symmetric::Max) } else { join });
        let right = scan.pairs(&theirs).unwrap();
        let right = right.iter().map(|(i, j, distance)| (positions[i], positions[j], distance));
        assert!(index.pairs(&ours).unwrap().iter().eq(right), "{name}");
        let mut groups = Vec::from_iter(0..seeds.len());
        let right = scan.groups(&theirs, &Grouping::leader()).unwrap().representatives;
        positions.iter().zip(right).for_each(|(&at, leader)| groups[at] = positions[leader]);
        assert_eq!(index.groups(&ours, &Grouping::leader()).unwrap().representatives, groups, "{name}");
    }
}

fn bytes_of(index: &AnyIndex) -> Vec<u8> {
    index.save(IndexWriter::in_memory(), None).unwrap().unwrap()
}
