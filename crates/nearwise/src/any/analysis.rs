//! How hard the data is, and which index suits it.

use super::{AnyIndex, Queries, Spaces};
use crate::analysis::{Lineup, Report, Standing, Study};
use crate::error::Result;

impl AnyIndex {
    /// See [`Study::analyze`].
    pub fn analyze(&self, queries: Queries, study: &Study) -> Result<Report> {
        each_space!(self, index => study.analyze(index, queries))
    }

    /// See [`Study::compare`].
    pub fn compare(&self, queries: Queries, study: &Study, lineup: &Lineup) -> Result<Vec<Standing>> {
        each_space!(self, index => study.compare(index, queries, lineup))
    }
}
