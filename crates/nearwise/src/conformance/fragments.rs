//! Cases of peptides, scored letter by letter from the text of their matrices.

use std::sync::LazyLock;

use fastrand::Rng;

use super::{Case, conforms};
use crate::any::{Items, Metric};
use crate::{Method, Peptides, Pssm, Sequences, Substitution};

conforms! {
    CASES;
    auto: Method::auto(),
    scan: Method::scan(),
    pigeonhole: Method::pigeonhole(),
    fs_index: Method::fs_index(),
}

const ALPHABET: &str = "ARNDCQEGHILKMFPSTWYV";

/// Twenty scores for each position, and the score of distance 0.
type Query = (Vec<f64>, f64);

fn place(letter: char) -> usize {
    ALPHABET.find(letter).unwrap()
}

fn reference((scores, top): &Query, item: &str) -> f64 {
    let score = || item.chars().zip(scores.chunks(20)).map(|(letter, row)| row[place(letter)]).sum::<f64>();
    if scores.len() == 20 * item.len() { top - score() } else { f64::INFINITY }
}

fn as_query(peptide: &str, matrix: &[f64]) -> Query {
    let scores = peptide.chars().flat_map(|letter| &matrix[20 * place(letter)..][..20]).copied();
    (scores.collect(), peptide.chars().map(|letter| matrix[21 * place(letter)]).sum())
}

fn mutated(peptide: &str, share: f64, random: &mut Rng) -> String {
    peptide
        .chars()
        .map(|own| if random.f64() < share { random.choice(ALPHABET.bytes()).unwrap().into() } else { own })
        .collect()
}

fn case(name: &str, matrix: &[f64], (count, lengths): (usize, &[usize]), random: &mut Rng) -> Case {
    let root = mutated(&"A".repeat(count.min(400) + 40), 1.0, random);
    let piece = |random: &mut Rng| {
        let (start, length) = (random.usize(..root.len() - 39), *random.choice(lengths).unwrap());
        mutated(&root[start..start + length], 0.15, random)
    };
    let items = if name.starts_with("windows") {
        let sequences = (0..count.div_ceil(root.len())).map(|_| mutated(&root, 0.2, random).replacen('W', "X", 1));
        Peptides::windows(Sequences::new(sequences).unwrap(), lengths.iter().copied())
    } else {
        Peptides::whole(Vec::from_iter((0..count).map(|_| piece(random))))
    };
    let items = items.unwrap();
    let strings: Vec<_> = (0..items.len()).map(|position| items.string(position)).collect();
    let peptides: Vec<_> = (0..7).map(|_| piece(random)).collect();
    let mut queries: Vec<_> = peptides.iter().map(|peptide| as_query(peptide, matrix)).collect();
    let is_specific = name.ends_with("PSSM");
    for (scores, top) in queries.iter_mut().filter(|_| is_specific) {
        scores.iter_mut().for_each(|score| {
            *score = if random.u8(..20) == 0 { -9000.0 } else { 7.0 * *score + f64::from(random.i8(-9..9)) }
        });
        *top = scores.chunks(20).map(|row| row.iter().copied().fold(f64::MIN, f64::max)).sum();
    }
    let given = |range: std::ops::Range<usize>| match is_specific {
        true => Items::Pssms(queries[range].iter().map(|query| Pssm::new(ALPHABET, &query.0).unwrap()).into()),
        false => Items::Peptides(Peptides::whole(&peptides[range]).unwrap()),
    };
    let table =
        |from: &[Query]| from.iter().map(|query| strings.iter().map(|item| reference(query, item)).collect()).collect();
    Case {
        name: name.into(),
        metric: Metric::Fragments(Substitution::new(ALPHABET, matrix).unwrap().into()),
        items: Items::Peptides(items),
        queries: given(0..queries.len()),
        singles: (0..queries.len()).map(|query| given(query..query + 1)).collect(),
        from_queries: table(&queries),
        from_items: table(&Vec::from_iter(strings.iter().take(4).map(|item| as_query(item, matrix)))),
    }
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let random = &mut Rng::with_seed(0);
    let numbers = |text: &str| {
        text.lines().skip(2).flat_map(|line| line.split_whitespace().filter_map(|cell| cell.parse().ok())).collect()
    };
    // The last is asymmetric, has negative distances, and scores on a large scale.
    let matrices: [Vec<f64>; 3] = [
        numbers(include_str!("../spaces/fragments/matrices/blosum62.txt")),
        numbers(include_str!("../spaces/fragments/matrices/pam30.txt")),
        (0..400).map(|at| f64::from(random.i16(-300..300)) + if at % 21 == 0 { 200.0 } else { 0.0 }).collect(),
    ];
    let shapes: [(&str, usize, &[usize]); 7] = [
        ("empty", 0, &[4]),
        ("one item", 1, &[4]),
        ("duplicates and ties", 300, &[1, 2]),
        ("whole", 200, &[7, 30, 37]),
        ("windows", 1200, &[10]),
        ("windows of several lengths", 200, &[4, 9]),
        ("windows and a PSSM", 400, &[11]),
    ];
    let all = shapes.iter().flat_map(|shape| matrices.iter().map(move |matrix| (shape, matrix)));
    all.map(|(&(name, count, lengths), matrix)| case(name, matrix, (count, lengths), random)).collect()
});
