//! Neighbours one at a time.

use super::{Asked, Found, Hit, Request};
use crate::error::{Error, Result, require};
use crate::search::{Batch, Space, Watcher};

type Answer<S> = Box<dyn Fn(&Asked<S>, &Request) -> Result<Found> + Send + Sync>;

/// The items in order of distance from one query.
///
/// It asks for four times as many neighbours whenever it runs out, so the work stays in proportion to what is taken.
pub struct Nearest<S: Space> {
    answer: Answer<S>,
    /// The positions that the index has issued.
    issued: usize,
    query: Asked<S>,
    mask: Option<Vec<bool>>,
    ready: std::vec::IntoIter<Hit>,
    /// The last `k`, or `None` once there is no more to find.
    asked: Option<usize>,
}

impl<S: Space> Nearest<S> {
    pub(super) fn new(answer: Answer<S>, issued: usize, mut query: Asked<S>) -> Result<Self> {
        require!(matches!(&query, Asked::Given(query, _) if query.count() == 1), "nearest takes one query");
        if let Asked::Given(query, flaws) = &mut query {
            flaws.pop().map_or(Ok(()), |flaw| Err(Error::Query(flaw)))?;
            query.expect_repeats();
        }
        Ok(Self { answer, issued, query, mask: None, ready: Default::default(), asked: Some(0) })
    }

    /// Finds only the items whose entry is true. Call it before taking any.
    pub fn only(self, mask: Vec<bool>) -> Result<Self> {
        Request::default().only(&mask).check_lengths(self.issued)?;
        Ok(Self { mask: Some(mask), ..self })
    }

    /// As [`Iterator::next`], with a watcher that may cancel the step. The next call then tries it again.
    pub fn next_watched(&mut self, watcher: Option<Watcher>) -> Result<Option<Hit>> {
        if let Some(taken) = self.asked.filter(|_| self.ready.len() == 0) {
            let k = (4 * taken).max(1);
            let mut request = Request::knn(k);
            (request.mask, request.watcher) = (self.mask.as_deref(), watcher);
            let found = (self.answer)(&self.query, &request)?;
            self.asked = (found.positions.len() == k).then_some(k);
            self.ready = found.hits(0).skip(taken).collect::<Vec<_>>().into_iter();
        }
        Ok(self.ready.next())
    }
}

impl<S: Space> Iterator for Nearest<S> {
    type Item = Result<Hit>;

    fn next(&mut self) -> Option<Result<Hit>> {
        // An error ends the iteration, or a loop that passes over errors would meet it for ever.
        self.next_watched(None).inspect_err(|_| self.asked = None).transpose()
    }
}
