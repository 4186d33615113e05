//! Which positions and groups key the tables of each method.

use super::residues::Partition;
use super::walk::Digit;

/// Groups within which BLOSUM62's costs are low. Any groups give exact answers.
const FINE: &str = "IV,LM,KR,D,EQ,NH,S,T,A,G,P,FYW,C";
/// The published groups, and what merging the most alike makes of them.
const MERGED: [&str; 5] = [
    "TSAN,ILVM,KR,DEQ,WFYH,GPC",
    "TSAN,ILVM,KRDEQ,WFYH,GPC",
    "TSANGPC,ILVM,KRDEQ,WFYH",
    "TSANGPC,ILVMWFYH,KRDEQ",
    "TSANGPCKRDEQ,ILVMWFYH",
];
/// More tables would each take as much memory again, and prune little more.
const MOST_TABLES: usize = 3;

/// Pigeonhole: pieces of the peptide, each short enough that its bins hold several rows.
pub fn pieces(length: usize, rows: usize) -> Vec<Vec<Digit>> {
    let partition = Partition::new(FINE);
    let longest = ((rows / 2).max(1).ilog(partition.groups.into()) as usize).clamp(1, 5);
    let tables = if length <= longest { 1 } else { (length / longest).clamp(2, MOST_TABLES) };
    let piece = |table: usize| (table * length / tables..(table + 1) * length / tables).take(longest);
    (0..tables).map(|table| piece(table).map(|position| Digit { position, partition }).collect()).collect()
}

/// Queries whose numbers are near open many of the same bins of the first table.
pub fn likeness(peptide: &[u8]) -> u32 {
    const COARSE: [Partition; 2] = [Partition::new(MERGED[3]), Partition::new(MERGED[0])];
    let digits = COARSE.iter().flat_map(|coarse| peptide.iter().take(5).map(|&code| coarse.of[usize::from(code)]));
    digits.fold(0, |number, group| 8 * number + u32::from(group))
}

/// FSIndex (Stojmirović and Pestov, 2007): all positions key one table, and groups are merged, from the last position
/// back, until there are no more bins than rows.
pub fn whole(length: usize, rows: usize) -> Vec<Vec<Digit>> {
    let mut groups = vec![6_usize; length];
    for position in (0..length).rev().cycle() {
        if groups
            .iter()
            .try_fold(1_usize, |bins, &groups| bins.checked_mul(groups))
            .is_some_and(|bins| bins <= rows.max(1))
        {
            break;
        }
        groups[position] -= 1;
    }
    let digit = |(position, groups): (usize, usize)| {
        Some(Digit { position, partition: Partition::new(MERGED.get(6 - groups)?) })
    };
    vec![groups.into_iter().enumerate().filter_map(digit).collect()]
}

#[cfg(test)]
mod tests {
    use super::super::profile::{Bounds, Profile};
    use super::super::residues::RESIDUES;
    use super::super::walk::{Walk, bin_of};
    use super::*;

    #[test]
    fn groups_are_merged_no_further_than_the_rows_demand() {
        let groups = |rows| Vec::from_iter(whole(10, rows)[0].iter().map(|digit| digit.partition.groups));
        assert_eq!(groups(61_000_000), [6; 10]);
        assert_eq!(groups(23_817_598), [6, 6, 6, 6, 5, 5, 5, 5, 5, 5]);
        assert_eq!(groups(5), [2, 2]);
    }

    #[test]
    fn each_bin_is_listed_once_at_the_least_cost_of_the_strings_it_could_hold() {
        let profile = Profile::of_peptide(&[3, 15, 9], &"blosum62".parse().unwrap());
        for digits in [whole(3, 216), whole(3, 40), pieces(3, 10_000)].concat() {
            let mut least = std::collections::BTreeMap::new();
            for number in 0..RESIDUES.pow(3) {
                let peptide = [0, 1, 2].map(|at| (number / RESIDUES.pow(at) % RESIDUES) as u8);
                let entry = least.entry(bin_of(&digits, &peptide)).or_insert(usize::MAX);
                *entry = (*entry).min(profile.distance(&peptide) as usize);
            }
            let mut walk = Walk::default();
            walk.start(&digits, &Bounds::new(&profile));
            while !walk.has_listed_all() {
                let level = walk.level;
                walk.advance(fearless_simd::Fallback::new(), 1, 1)
                    .iter()
                    .for_each(|bin| assert_eq!(least.remove(bin), Some(level)));
            }
            assert!(least.is_empty());
        }
    }
}
