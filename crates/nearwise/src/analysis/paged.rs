//! A paged index as an entrant of a comparison. Its file is deleted with it.

use super::subject::{Asking, Checked, Entrant, Typed};
use crate::error::{Error, Result};
use crate::index::{Found, Request, Stats};
use crate::paged::{PagedSpace, Paging, Snapshot};
use crate::search::{Plan, Space};
use crate::spaces::packing::built_in;

struct Paged<'a, S: Space> {
    snapshot: Snapshot<S>,
    subject: &'a Typed<S>,
    plan: Plan,
    stats: Stats,
}

pub fn build<'a, S: Space<Queries: 'static>>(
    space: S,
    subject: &'a Typed<S>,
    paging: &Paging,
) -> Result<Box<dyn Entrant + 'a>> {
    let packing = built_in().ok_or_else(|| Error::Usage("page_size applies only to built-in metrics".into()))?;
    let snapshot = paging.draft(std::env::temp_dir().join(".nearwise"), PagedSpace { space, packing })?.snapshot()?;
    Ok(Box::new(Paged { plan: snapshot.plan(), stats: snapshot.stats()?, snapshot, subject }))
}

impl<S: Space<Queries: 'static>> Entrant for Paged<'_, S> {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn stats(&self) -> Stats {
        self.stats.clone()
    }

    fn prepare(&self, _: &Request) -> Result<()> {
        Ok(())
    }

    fn search(&self, asking: Asking, request: &Request) -> Result<Found> {
        self.snapshot.search(Checked(self.subject.batch(asking)), request)
    }
}
