//! The arithmetic of bounds. Every stored distance is an `f32`, and all allowance for rounding is made here.

use crate::search::Geometry;
use crate::store::Array;

/// Distances are capped at this, which keeps a metric a metric and sums of a few of them finite.
pub const CAP: f32 = 1e37;

pub fn narrow(distance: f64) -> f32 {
    (distance as f32).clamp(-CAP, CAP) + 0.0
}

/// Whether sums and differences of such numbers are exact in an `f32`.
pub fn is_whole(distance: f64) -> bool {
    f64::from(distance as u32 & ((1 << 23) - 1)) == distance
}

pub fn rounded_up(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) < value { near.next_up() } else { near }
}

/// An item's distance to a pivot and from it. They differ only under a quasi-metric.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pair {
    pub to: f32,
    pub from: f32,
}

impl Pair {
    /// The greater direction, which is a metric.
    pub fn apart(self) -> f32 {
        self.to.max(self.from)
    }
}

/// Stored pairs. Under a metric both directions are one array.
pub struct Pairs<T = f32> {
    pub to: Array<T>,
    pub from: Array<T>,
}

impl<T: Send + Sync + 'static> Pairs<T> {
    /// `from` is empty under a metric.
    pub fn new(to: Vec<T>, from: Vec<T>) -> Self {
        let to = Array::from(to);
        Self { from: if from.is_empty() { to.clone() } else { from.into() }, to }
    }

    pub fn bytes(&self) -> usize {
        self.to.bytes() * (1 + usize::from(self.is_directed()))
    }

    pub fn is_directed(&self) -> bool {
        self.to.as_ptr() != self.from.as_ptr()
    }
}

/// The query's distance to a pivot rounded down, and the one from it rounded up.
#[derive(Clone, Copy)]
pub struct Known {
    pub least: f32,
    pub most: f32,
    /// The first rounded up.
    pub away: f32,
}

impl Known {
    /// A pivot that was not evaluated, and so bounds nothing.
    pub const NOTHING: Self = Self { least: f32::NEG_INFINITY, most: f32::INFINITY, away: f32::INFINITY };

    /// The gap to items that are at most `to` to the pivot, and at least `from` from it.
    #[inline(always)]
    pub fn gap(self, to: f32, from: f32) -> f32 {
        (self.least - to).max(from - self.most)
    }
}

/// The mean of an item's gap behind the centre and its gap before the rival, so it holds for quasi-metrics too.
pub fn plane(centre: Known, rival: Known, lead: f32) -> f32 {
    ((f64::from(centre.least) - f64::from(rival.most) - f64::from(lead)) / 2.0) as f32
}

/// The pivots that a query has evaluated, in the order in which items store their distances to them.
#[derive(Default)]
pub struct Trail {
    pub least: Vec<f32>,
    pub most: Vec<f32>,
    pub away: Vec<f32>,
}

impl Trail {
    pub fn len(&self) -> usize {
        self.least.len()
    }

    pub fn push(&mut self, known: Known) {
        self.least.push(known.least);
        self.most.push(known.most);
        self.away.push(known.away);
    }

    #[inline(always)]
    pub fn at(&self, slot: usize) -> Known {
        Known { least: self.least[slot], most: self.most[slot], away: self.away[slot] }
    }

    /// The widest gap between the pivots from `start` on and the item whose pairs begin at `first`.
    #[inline(always)]
    pub fn gap(&self, start: usize, pairs: &Pairs, first: usize) -> f32 {
        let (count, mut widest) = (self.len() - start, 0);
        let (least, most) = (&self.least[start..][..count], &self.most[start..][..count]);
        let (to, from) = (&pairs.to[first..][..count], &pairs.from[first..][..count]);
        for at in 0..count {
            widest = ordered(least[at] - to[at]).max(ordered(from[at] - most[at])).max(widest);
        }
        f32::from_bits(widest.cast_unsigned())
    }

    /// The shortest way to that item through one of those pivots.
    pub fn detour(&self, start: usize, pairs: &Pairs, first: usize) -> f32 {
        shortest(self.away[start..].iter().zip(&pairs.from[first..]).map(|(away, from)| away + from))
    }
}

/// Orders the gaps above 0, and puts all others below them. Unlike floats, these compare in vectors.
#[inline(always)]
fn ordered(gap: f32) -> i32 {
    gap.to_bits().cast_signed()
}

pub fn shortest(detours: impl Iterator<Item = f32>) -> f32 {
    detours.fold(f32::INFINITY, f32::min)
}

/// The greatest of the gaps and 0.
#[inline(always)]
pub fn widest(gaps: impl Iterator<Item = f32>) -> f32 {
    f32::from_bits(gaps.fold(0, |widest, gap| ordered(gap).max(widest)).cast_unsigned())
}

/// The allowance for rounding.
///
/// A gap `g` between a stored distance and the query's `d` proves the item `g - relative * (2|d| + g) - absolute`
/// away. [`Self::widen`] takes off the part that depends on `d`, once for a pivot, and [`Self::bound`] the rest.
#[derive(Clone, Copy, PartialEq)]
pub struct Margin {
    relative: f64,
    absolute: f64,
}

impl Margin {
    pub const NONE: Self = Self { relative: 0.0, absolute: 0.0 };

    /// Three computed distances enter a triangle, and the third is no greater than the other two together.
    pub fn of(geometry: &Geometry) -> Self {
        Self {
            relative: 2.0 * (geometry.relative_error + f64::from(f32::EPSILON)),
            absolute: 3.0 * (geometry.absolute_error + f64::from(f32::MIN_POSITIVE)),
        }
    }

    pub fn widen(self, to: f64, from: f64) -> Known {
        let above = |distance: f64| {
            let distance = distance.clamp(f64::from(-CAP), f64::from(CAP));
            rounded_up(distance + 3.0 * self.relative * distance.abs() + 2.0 * self.absolute)
        };
        Known { least: -above(-to), most: above(from), away: above(to) }
    }

    /// The least pruning distance of an item with this gap.
    #[inline(always)]
    pub fn bound(self, gap: f32) -> f64 {
        f64::from(gap) * (1.0 - self.relative)
    }

    /// The greatest pruning distance of an item with this detour. A capped distance limits nothing.
    pub fn ceiling(self, detour: f32) -> f64 {
        if detour < CAP { f64::from(detour) * (1.0 + 2.0 * self.relative) } else { f64::INFINITY }
    }

    /// Hilbert exclusion (Connor and others, 2016): the gap to items within `radius` of a centre, and no farther from
    /// it than from a rival that is `apart` from it.
    pub fn hilbert_gap(self, centre: Known, rival: Known, radius: f32, apart: f32) -> f32 {
        let square = |distance: f32| f64::from(distance.max(0.0)).powi(2);
        let [radius, apart] = [radius, apart].map(|distance| self.widen(distance.into(), distance.into()));
        let lead = square(centre.least) - square(rival.most) - (square(radius.most) - square(radius.least));
        (lead / (2.0 * f64::from(apart.most)) - self.absolute) as f32
    }
}
