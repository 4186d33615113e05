//! Saving a user's space: not its function or its items, but enough to tell whether the same ones come back.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Custom, Decision, Objects, Split};
use crate::error::{Error, Result};
use crate::search::{Context, Space, Storable};
use crate::store::{Array, Guard, Reader, Row, Writer};

/// The distances that are kept of a segment.
const SPOT_CHECKS: usize = 32;

impl<T: Send + Sync + 'static> Custom<T> {
    /// A panic of the user's functions is not to be blamed on the file.
    fn unguarded(self) -> Self {
        let lifted = |split: Split<T>| -> Split<T> {
            Arc::new(move |items| {
                let lift =
                    |decide: Decision<T>| Arc::new(move |item: &T| Guard::lifted(|| decide(item))) as Decision<T>;
                Ok(Guard::lifted(|| split(items))?.into_iter().map(lift).collect())
            })
        };
        let (distance, split) = (self.distance, self.split.map(lifted));
        Self { distance: Arc::new(move |query, item| Guard::lifted(|| distance(query, item))), split, ..self }
    }

    fn between(&self, (from, to): (Row, Row), cx: &Context) -> Result<f64> {
        Ok(self.probe(&self.as_queries(&[from]), 0, cx).evaluate(to)?.reported)
    }
}

impl<T: Send + Sync + 'static> Storable for Custom<T> {
    const NAME: &str = "function";

    fn write_items(&self, out: &mut Writer, cx: &Context) -> Result<()> {
        let (mut random, rows) = (fastrand::Rng::with_seed(0), self.rows() as Row);
        let pair = |_| {
            let from = random.u32(..rows);
            (from, ((u64::from(from) + random.u64(1..u64::from(rows.max(2)))) % u64::from(rows)) as Row)
        };
        let pairs = (0..SPOT_CHECKS.min(self.rows().saturating_mul(self.rows()))).map(pair);
        let checks = pairs.map(|pair| Ok((pair, self.between(pair, cx)?))).collect::<Result<Vec<_>>>()?;
        out.put(&Array::from_iter(self.items().map(|item| item.0 as u32)));
        out.put(&(self.axioms, (self.tolerance, self.integers.load(Relaxed))));
        out.put(&checks);
        Ok(())
    }

    fn read_items(from: &mut Reader, given: Option<&Self>) -> Result<Self> {
        let given =
            given.ok_or_else(|| Error::Usage("the index is of a function, which must be given again".into()))?;
        let positions: Array<u32> = from.checked()?;
        let items = positions.iter().map(|&position| given.items.all.get(position as usize).cloned());
        let items = Objects::numbered(items.collect::<Option<_>>().ok_or_else(|| from.damaged())?);
        let (axioms, (tolerance, integers)) = from.get::<(_, (f64, bool))>()?;
        let space = Self { axioms, tolerance, integers: Arc::new(integers.into()), ..given.with(items).unguarded() };
        for ((a, b), saved) in from.get::<Vec<((Row, Row), f64)>>()? {
            from.ensure((a.max(b) as usize) < space.rows())?;
            let now = space.between((a, b), &Context::alone())?;
            if now != saved && (now - saved).abs() > tolerance * saved.min(now) {
                let (a, b) = (positions[a as usize], positions[b as usize]);
                return Err(Error::Input(format!(
                    "the distance from row {a} to row {b} is {now}, and was {saved} when the index was saved; \
                     give the same function and the same items"
                )));
            }
        }
        Ok(space)
    }
}
