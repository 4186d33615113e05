//! What a join asks for, checked.

use std::sync::Arc;

use super::searchable::{Joinable, Searchable};
use crate::error::{Result, require};
use crate::index::{Partition, Request, Symmetric};
use crate::search::{Context, Trust};
use crate::store::Row;

pub struct Terms {
    /// Inclusive.
    pub radius: f64,
    pub symmetric: Option<Symmetric>,
    pub mask: Option<Vec<bool>>,
    pub blocks: Option<Arc<Partition>>,
    /// Whether each distance is a call to the user's function.
    pub is_costly: bool,
    is_signed: bool,
}

impl Terms {
    pub fn new(index: &dyn Joinable, request: &Request) -> Result<Self> {
        let ((geometry, axioms), symmetric) = (index.facts(), request.symmetric);
        require!(request.threshold.is_some(), "pairs and groups need a radius or a least similarity");
        let radii = request.radii(&geometry)?;
        require!(radii.each().is_none(), "pairs and groups take one threshold, not one for each item");
        for (option, given) in [
            ("a limit", request.limit.is_some()),
            ("eps", request.approximation.eps != 0.0),
            ("delta", request.delta != 0.0),
            ("budget", request.approximation.budget.is_some()),
            ("include_self", request.include_self),
            ("query_block", request.query_blocks.is_some()),
        ] {
            require!(!given, "{option} does not apply to pairs and groups");
        }
        request.check_lengths(index.issued())?;
        let metric = geometry.metric;
        require!(
            symmetric.is_some() || !axioms.directed,
            "under {metric} the way back may differ, so pairs and groups need symmetric: max or sum"
        );
        require!(
            symmetric.is_none() || axioms.directed || axioms.trust == Trust::None,
            "symmetric does not apply to {metric}, which is the same both ways"
        );
        let (mask, blocks) = (request.mask.map(Vec::from), request.blocks.clone());
        let (is_costly, is_signed) = (axioms.trust != Trust::Proved, geometry.signed);
        Ok(Self { radius: radii.of(0), symmetric, mask, blocks, is_costly, is_signed })
    }

    /// No pair is farther apart than this in either direction.
    pub fn reach(&self) -> f64 {
        if self.is_signed && self.symmetric == Some(Symmetric::Sum) { f64::INFINITY } else { self.radius }
    }

    /// The queries that find every pair, and under an asymmetric distance more.
    pub fn request(&self) -> Request<'_> {
        let mut request = Request::within(self.reach());
        (request.mask, request.blocks) = (self.mask.as_deref(), self.blocks.clone());
        request
    }

    pub fn is_open(&self, position: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask[position])
    }

    /// A pair's distance, given the way there.
    pub fn both_ways(&self, rows: &dyn Searchable, (from, to): (Row, Row), there: f64, cx: &Context) -> Result<f64> {
        self.symmetric.map_or(Ok(there), |symmetric| Ok(symmetric.of(there, rows.distance(to, from, cx)?)))
    }

    pub fn distance(&self, rows: &dyn Searchable, from: Row, to: Row, cx: &Context) -> Result<f64> {
        if from == to && !self.is_signed {
            return Ok(0.0);
        }
        self.both_ways(rows, (from, to), rows.distance(from, to, cx)?, cx)
    }

    /// An infinite distance is within no radius.
    pub fn admits(&self, distance: f64) -> bool {
        distance <= self.radius.min(f64::MAX)
    }
}
