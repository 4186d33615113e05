//! One query's way through a classic index. Every evaluation passes through here, and is counted.

use foldhash::HashMap;

use super::bounds::{Known, Margin, is_whole};
use crate::error::Error;
use crate::search::{Axioms, Collector, Context, Geometry, Probe, Structure};
use crate::store::Row;

/// A built classic index.
pub trait Classic: super::stored::Layout + Send + Sync {
    fn search(&self, visit: &mut Visit) -> Step<()>;
    fn structure(&self) -> Structure;
}

/// Why a search ends before its time.
pub enum Stop {
    /// The collector grants no more evaluations.
    Refused,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Step<T> = Result<T, Stop>;

/// What a search must know of the distances that were stored.
#[derive(Clone, Copy)]
pub struct Stored {
    pub geometry: Geometry,
    pub axioms: Axioms,
    /// Whether all are small whole numbers, so that storing them lost nothing.
    pub whole: bool,
}

pub struct Visit<'a, 'c> {
    probe: &'a mut dyn Probe,
    pub out: &'a mut Collector<'c>,
    pub cx: &'a Context<'a>,
    stored: Stored,
    pub margin: Margin,
    /// The collector's reach, and the pruning radii of the closed and the open ball at that reach.
    reach: f64,
    closed: f64,
    open: f64,
    /// The distances to and from the pivots, for structures in which a row stands more than once.
    remembered: HashMap<Row, (f64, Option<f64>)>,
}

impl<'a, 'c> Visit<'a, 'c> {
    pub fn new(probe: &'a mut dyn Probe, out: &'a mut Collector<'c>, stored: Stored, cx: &'a Context<'a>) -> Self {
        let margin = if stored.whole { Margin::NONE } else { Margin::of(&stored.geometry) };
        let (reach, remembered) = (f64::NAN, HashMap::default());
        let mut visit = Self { probe, out, cx, stored, margin, reach, closed: 0.0, open: 0.0, remembered };
        visit.follow_reach();
        visit
    }

    /// Whether anything behind this gap can matter.
    #[inline(always)]
    pub fn reaches(&self, gap: f32) -> bool {
        self.margin.bound(gap) <= self.closed
    }

    /// Whether a row behind this gap can matter. One that can at best tie must have the lower position.
    #[inline(always)]
    pub fn wants(&self, row: Row, gap: f32) -> bool {
        self.reaches(gap) && self.out.could_take(row, self.margin.bound(gap) > self.open)
    }

    /// Whether only the number of hits is wanted, and a detour through a pivot can prove a hit.
    #[inline(always)]
    pub fn may_accept(&self) -> bool {
        self.out.is_counting() && self.stored.axioms.reported
    }

    #[inline(always)]
    pub fn is_directed(&self) -> bool {
        self.stored.axioms.directed
    }

    /// Whether all that lies within this detour may be counted unevaluated.
    #[inline(always)]
    pub fn covers(&self, detour: impl FnOnce() -> f32) -> bool {
        self.may_accept() && self.margin.ceiling(detour()) <= self.reach
    }

    /// Counts a row if [`Self::covers`] holds, and tells whether it did.
    #[inline(always)]
    pub fn accepts(&mut self, row: Row, detour: impl FnOnce() -> f32) -> bool {
        let is_covered = self.covers(detour);
        if is_covered {
            self.out.offer(row, 0.0);
        }
        is_covered
    }

    /// See [`Probe::warm`].
    pub fn warm(&self, row: Row) {
        self.probe.warm(row);
    }

    /// Offers a row whose distance nothing else needs, so the space may abandon it.
    pub fn item(&mut self, row: Row) -> Step<()> {
        self.spend()?;
        self.probe.offer(&[row], self.out)?;
        self.follow_reach();
        Ok(())
    }

    /// Offers a row, and gives what that one evaluation tells.
    pub fn forward(&mut self, row: Row) -> Step<Known> {
        let to = self.distance_to(row)?;
        Ok(if self.stored.axioms.directed {
            Known { most: f32::INFINITY, ..self.known(to, to) }
        } else {
            self.known(to, to)
        })
    }

    /// Offers a row, and gives its distances in both directions.
    pub fn pivot(&mut self, row: Row) -> Step<Known> {
        let to = self.distance_to(row)?;
        let from = self.distance_from(row, to)?;
        Ok(self.known(to, from))
    }

    /// As [`Self::item`], for a row that is also a shared pivot.
    pub fn shared_item(&mut self, row: Row) -> Step<(f64, Option<f64>)> {
        if let Some(&distances) = self.remembered.get(&row) {
            return Ok(distances);
        }
        let distances = (self.distance_to(row)?, None);
        self.remembered.insert(row, distances);
        Ok(distances)
    }

    /// As [`Self::pivot`], but however often it is asked, a row is evaluated and offered once.
    pub fn shared_pivot(&mut self, row: Row) -> Step<Known> {
        let (to, from) = self.shared_item(row)?;
        let from = from.map_or_else(|| self.distance_from(row, to), Ok)?;
        if self.stored.axioms.directed {
            self.remembered.insert(row, (to, Some(from)));
        }
        Ok(self.known(to, from))
    }

    /// The value of one of the user's decision functions. It is no distance, so it is not counted.
    pub fn decision(&mut self, function: u32) -> Step<Known> {
        let value = self.probe.decide(function)?;
        self.margin = Margin::of(&self.stored.geometry);
        Ok(self.margin.widen(value, value))
    }

    fn known(&mut self, to: f64, from: f64) -> Known {
        if self.margin == Margin::NONE {
            let Geometry { relative_error, absolute_error, .. } = self.stored.geometry;
            let unrounded = relative_error + absolute_error == 0.0 || self.probe.has_met_only_integers();
            if !(unrounded && is_whole(to) && is_whole(from)) {
                self.margin = Margin::of(&self.stored.geometry);
            }
        }
        self.margin.widen(to, from)
    }

    fn distance_to(&mut self, row: Row) -> Step<f64> {
        self.spend()?;
        let evaluation = self.probe.evaluate(row)?;
        self.out.offer(row, evaluation.reported);
        self.follow_reach();
        Ok(evaluation.pruning)
    }

    fn distance_from(&mut self, row: Row, to: f64) -> Step<f64> {
        if !self.stored.axioms.directed {
            return Ok(to);
        }
        self.spend()?;
        Ok(self.probe.reverse(row)?)
    }

    fn spend(&mut self) -> Step<()> {
        if self.out.spend(1) == 0 {
            return Err(Stop::Refused);
        }
        if self.out.cost.evaluations.is_multiple_of(64) {
            self.cx.poll()?;
        }
        Ok(())
    }

    fn follow_reach(&mut self) {
        if self.reach != self.out.reach() {
            self.reach = self.out.reach();
            self.closed = self.probe.pruning_radius(self.reach);
            self.open = self.probe.pruning_radius(self.reach.next_down());
        }
    }
}
