//! Any items under the user's own distance.

mod changing;
mod functions;
mod number;
#[cfg(feature = "paged")]
mod packing;
mod probe;
mod stored;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, RwLock};

pub use functions::{Decision, Functions};
pub use number::{Measured, Number};
pub use probe::Objects;
use probe::{CustomProbe, checked};
use zerocopy::IntoBytes;

use super::check_rows;
use crate::classic::Scan;
use crate::error::{Cause, Error, Flaw, Result, require};
use crate::search::{Axioms, Context, Decisions, Geometry, Kind, Plan, Probe, Space, Trust, Tuned, Wish};
use crate::store::Row;

type Outcome<T> = std::result::Result<T, Cause>;
type Distance<T> = Arc<dyn Fn(&T, &T) -> Outcome<Number> + Send + Sync>;
type Split<T> = Arc<dyn Fn(&[&T]) -> Outcome<Vec<Decision<T>>> + Send + Sync>;

/// Items of any type, and a function `distance(query, item)`. It is called on those items and on queries only.
///
/// The function may return any primitive number, or a `Result` of one; its error comes back as [`Error::Function`].
/// Queries are a `Vec`, an array or a slice of items.
///
/// ```
/// use nearwise::{Custom, Index};
///
/// let index = Index::build(Custom::metric([1_u32, 4, 9, 16], |a, b| a.abs_diff(*b)))?;
/// assert_eq!(index.knn([8], 2)?.positions(), [2, 1]);
/// # Ok::<(), nearwise::Error>(())
/// ```
pub struct Custom<T> {
    items: Objects<T>,
    distance: Distance<T>,
    axioms: Axioms,
    tolerance: f64,
    /// Whether every distance between items so far came as an integer that cannot have been rounded.
    integers: Arc<AtomicBool>,
    split: Option<Split<T>>,
    decisions: Arc<RwLock<Vec<Decision<T>>>>,
}

impl<T: Send + Sync + 'static> Custom<T> {
    /// A function of which nothing is assumed, so every query calls it on every item.
    pub fn new<M: Measured>(
        items: impl IntoIterator<Item = T>,
        distance: impl Fn(&T, &T) -> M + Send + Sync + 'static,
    ) -> Self {
        Self {
            items: Objects::items(items, 0),
            distance: Arc::new(move |query, item| distance(query, item).measured()),
            axioms: Axioms { trust: Trust::None, reported: true, ..Axioms::METRIC },
            tolerance: 1e-6,
            integers: Arc::new(true.into()),
            split: None,
            decisions: Arc::default(),
        }
    }

    /// A symmetric function that obeys the triangle inequality. Different items may be at distance 0.
    ///
    /// The build tests that claim on the distances it has at hand, and fails with [`Error::NotAMetric`].
    pub fn metric<M: Measured>(
        items: impl IntoIterator<Item = T>,
        distance: impl Fn(&T, &T) -> M + Send + Sync + 'static,
    ) -> Self {
        Self::new(items, distance).assume_metric()
    }

    /// Claims what [`Self::metric`] does.
    pub fn assume_metric(self) -> Self {
        Self { axioms: Axioms { trust: Trust::Claimed, directed: false, ..self.axioms }, ..self }
    }

    /// Claims the triangle inequality without symmetry. A pivot is then evaluated in both directions.
    pub fn assume_quasimetric(self) -> Self {
        Self { axioms: Axioms { trust: Trust::Claimed, directed: true, ..self.axioms }, ..self }
    }

    /// The relative rounding error of the function, which bounds allow for and tests forgive. By default 1e-6.
    pub fn tolerance(self, tolerance: f64) -> Result<Self> {
        require!((0.0..=0.1).contains(&tolerance), "tolerance must be from 0 to 0.1, not {tolerance}");
        require!(self.axioms.trust != Trust::None, "tolerance applies only where a metric or quasimetric is assumed");
        Ok(Self { tolerance, ..self })
    }

    /// Supplies the functions of a [decision tree](crate::Method::decision_tree).
    ///
    /// `split` gets a node's items, and returns a function `f` with `|f(x) - f(y)| <= distance(x, y)` that is
    /// negative on about half of them. Under a quasi-metric that must hold in both directions. Or it returns one
    /// function for each child: see [`Functions`].
    ///
    /// ```
    /// use nearwise::{Custom, Index, Method};
    ///
    /// let line = Custom::metric((0..100).map(f64::from), |a, b| (a - b).abs()).split(|items| {
    ///     let mean = items.iter().copied().sum::<f64>() / items.len() as f64;
    ///     move |x: &f64| x - mean
    /// });
    /// let index = Index::builder().method(Method::decision_tree()).build(line)?;
    /// assert_eq!(index.knn([41.7], 1)?.positions(), [42]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn split<F: Functions<T, M>, M>(self, split: impl Fn(&[&T]) -> F + Send + Sync + 'static) -> Self {
        self.try_split(move |items| Ok::<_, std::convert::Infallible>(split(items)))
    }

    /// As [`Self::split`], for a `split` that may fail.
    pub fn try_split<F, M, E>(self, split: impl Fn(&[&T]) -> std::result::Result<F, E> + Send + Sync + 'static) -> Self
    where
        F: Functions<T, M>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let split = move |items: &[&T]| split(items).map(F::listed).map_err(Cause::new);
        Self { split: Some(Arc::new(split)), ..self }
    }

    pub(crate) fn queries(&self, queries: Vec<T>) -> Result<Objects<T>> {
        check_rows(queries.len()).map(|()| Objects::queries(queries))
    }
}

impl<T: Send + Sync + 'static> Space for Custom<T> {
    type Queries = Objects<T>;

    fn rows(&self) -> usize {
        self.items.rows.len()
    }

    fn flaws(&self) -> &[Flaw] {
        &[]
    }

    fn geometry(&self) -> Geometry {
        let relative_error = self.tolerance;
        Geometry {
            metric: "a function",
            integer: false,
            signed: false,
            similarity: None,
            relative_error,
            absolute_error: 0.0,
        }
    }

    fn axioms(&self) -> Axioms {
        self.axioms
    }

    fn decisions(&self) -> Option<&dyn Decisions> {
        self.split.as_ref().map(|_| self as _)
    }

    fn bytes(&self) -> usize {
        self.rows() * (size_of::<T>() + size_of::<Row>())
    }

    fn gather(&self, rows: &[Row], _: &Context) -> Result<Self> {
        Ok(self.with(self.as_queries(rows)))
    }

    fn merged(parts: &[(&Self, &[Row])], _: &Context) -> Result<Self> {
        changing::merged(parts)
    }

    fn as_queries(&self, rows: &[Row]) -> Objects<T> {
        self.items.gather(rows)
    }

    /// Nothing tells that two items are the same.
    fn identity(&self, row: Row) -> [&[u8]; 2] {
        [self.items.rows[row as usize].as_bytes(), &[]]
    }

    fn probe<'a>(&'a self, queries: &'a Objects<T>, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a> {
        Box::new(CustomProbe { space: self, queries, query: query as Row, integers: self.integers.load(Relaxed), cx })
    }

    fn tune(self, wish: &Wish, _: &Context) -> Result<Tuned<Self>> {
        if wish.method.kind != Kind::Scan {
            return Err(wish.method.unsuited(self.geometry().metric));
        }
        Ok(Tuned { space: self, order: None, searcher: Box::new(Scan), plan: Plan::as_asked(&wish.method) })
    }
}

impl<T: Send + Sync + 'static> Decisions for Custom<T> {
    fn choose(&self, rows: &[Row], cx: &Context) -> Result<Vec<(u32, Vec<f64>)>> {
        let split = self.split.as_ref().expect("only a space with a split has decisions");
        let functions = split(&Vec::from_iter(rows.iter().map(|&row| self.items.get(row)))).map_err(Error::Function)?;
        let enter = |decide| {
            let values = rows.iter().map(|&row| cx.poll().and_then(|()| checked(&decide, &self.items, row)));
            let values = values.collect::<Result<_>>()?;
            let mut decisions = self.decisions.write().expect("pushing cannot panic");
            decisions.push(decide);
            Ok((decisions.len() as u32 - 1, values))
        };
        functions.into_iter().map(enter).collect()
    }
}
