//! Looking for items that break the axioms of a metric. Finding none proves nothing.

use super::lab::Lab;
use super::report::{Axiom, Violation};
use super::subject::Asking;
use crate::error::Result;

/// The most items between which every distance is measured.
const MOST: usize = 64;

/// As many slots as the allowance covers. Half are of `close` items, as false metrics fail mostly between near ones.
pub fn suspects(lab: &Lab, close: &[usize], allowance: usize) -> Vec<usize> {
    let (count, mut slots) = (allowance.isqrt().clamp(3, MOST), Vec::new());
    for slot in close.iter().copied().take(count / 2).chain(0..lab.rows.len().min(2 * count)) {
        if slots.len() < count && !slots.contains(&slot) {
            slots.push(slot);
        }
    }
    slots
}

/// The plainest violation of each axiom among these slots.
pub fn check(lab: &Lab, mut slots: Vec<usize>) -> Result<Vec<Violation>> {
    slots.sort_unstable_by_key(|&slot| lab.positions[slot]);
    let rows = Vec::from_iter(slots.iter().map(|&slot| lab.rows[slot]));
    let matrix = lab.matrix(Asking::Items(&rows), &rows)?;
    let (d, all) = (|a: usize, b: usize| matrix[a][b].reported, || 0..rows.len());
    let (relative, absolute) = (lab.geometry.relative_error.max(1e-12), lab.geometry.absolute_error);
    let excess = |distance: f64, limit: f64| {
        let rounding = relative * (distance.min(f64::MAX).abs() + limit.abs()) + 3.0 * absolute;
        Some(distance - limit).filter(|&excess| excess > rounding)
    };
    // A function's rounding leaves a trace at 0, which is small beside its other distances.
    let scale = all().flat_map(|a| all().map(move |b| d(a, b))).filter(|d| d.is_finite()).fold(0.0, f64::max);
    let itself = all().filter_map(|a| Some((excess(scale + d(a, a).abs(), scale)?, [a; 3])));
    let pairs = || all().flat_map(|a| all().map(move |b| (a, b))).filter(|(a, b)| a != b);
    let back = pairs().filter_map(|(a, b)| Some((excess(d(a, b), d(b, a))?, [a, b, b])));
    let triples = pairs().flat_map(|(a, c)| all().filter(move |&b| b != a && b != c).map(move |b| [a, b, c]));
    let detours = triples.filter_map(|[a, b, c]| Some((excess(d(a, c), d(a, b) + d(b, c))?, [a, b, c])));

    let plainest = |found: &mut dyn Iterator<Item = (f64, [usize; 3])>| {
        found.reduce(|best, other| if other.0 > best.0 { other } else { best }).map(|best| best.1)
    };
    let violation = |axiom, places: &[usize], sides: &[(usize, usize)], signs: &[&str]| {
        let position = |place: usize| lab.positions[slots[place]] as usize;
        let side = |(&(a, b), sign): (&(usize, usize), &&str)| format!("{sign}d({}, {})", position(a), position(b));
        let distances = Vec::from_iter(sides.iter().map(|&(a, b)| d(a, b)));
        let values = distances.iter().map(|&distance| super::report::figure(distance, 7));
        let stated = sides.iter().zip(signs).map(side).zip(values).map(|(side, value)| format!("{side} = {value}"));
        let positions = places.iter().map(|&place| position(place)).collect();
        Violation { axiom, positions, description: stated.collect(), distances, items: Vec::new() }
    };
    let violations = [
        plainest(&mut { itself }).map(|[a, ..]| violation(Axiom::Identity, &[a], &[(a, a)], &[""])),
        plainest(&mut { back })
            .map(|[a, b, _]| violation(Axiom::Symmetry, &[a, b], &[(a, b), (b, a)], &["", ", but "])),
        plainest(&mut { detours }).map(|[a, b, c]| {
            violation(Axiom::Triangle, &[a, b, c], &[(a, c), (a, b), (b, c)], &["", ", but ", " and "])
        }),
    ];
    Ok(violations.into_iter().flatten().collect())
}
