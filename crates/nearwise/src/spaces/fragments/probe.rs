//! One query against single peptides, for the classic indexes.
//!
//! They prune by the matrix's closure, from the query's best peptide. For BLOSUM that is the distance itself. For PAM
//! and for position-specific scores it exceeds the distance by no more than a slack that the query knows.

use super::Fragments;
use super::profile::Profile;
use super::residues::{OTHER, RESIDUES};
use crate::error::Result;
use crate::search::{Collector, Evaluation, Probe};
use crate::store::Row;

pub struct FragmentProbe<'a> {
    space: &'a Fragments,
    profile: Profile,
    slack: f64,
}

impl<'a> FragmentProbe<'a> {
    pub fn new(space: &'a Fragments, profile: Profile) -> Self {
        let excess = |(&own, costs): (&u8, &[i16; 32])| {
            let closure = &space.closure[usize::from(own)];
            (0..RESIDUES).map(|code| i32::from(closure[code]) - i32::from(costs[code])).max().unwrap_or(0)
        };
        let slack = profile.residues.iter().zip(&profile.costs).map(excess).sum::<i32>().into();
        Self { space, profile, slack }
    }

    fn reported(&self, row: Row) -> f64 {
        let item = self.space.items.get(row);
        if item.len() == self.profile.costs.len() { self.profile.distance(item) } else { f64::INFINITY }
    }

    fn pruning(&self, from: &[u8], to: &[u8]) -> f64 {
        let code = |peptide: &[u8], at: usize| usize::from(peptide.get(at).copied().unwrap_or(OTHER)) % 32;
        let cost = |at| i32::from(self.space.closure[code(from, at)][code(to, at)]);
        (0..from.len().max(to.len())).map(cost).sum::<i32>().into()
    }
}

impl Probe for FragmentProbe<'_> {
    fn evaluate(&mut self, row: Row) -> Result<Evaluation> {
        Ok(Evaluation {
            reported: self.reported(row),
            pruning: self.pruning(&self.profile.residues, self.space.items.get(row)),
        })
    }

    fn offer(&mut self, rows: &[Row], out: &mut Collector) -> Result<()> {
        rows.iter().for_each(|&row| out.offer(row, self.reported(row)));
        Ok(())
    }

    fn pruning_radius(&self, reach: f64) -> f64 {
        reach + self.slack
    }

    fn reverse(&mut self, row: Row) -> Result<f64> {
        Ok(self.pruning(self.space.items.get(row), &self.profile.residues))
    }
}
