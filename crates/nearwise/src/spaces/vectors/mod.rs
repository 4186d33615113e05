//! Vectors under norms, angles, inner products and the Jensen-Shannon distance; and places, which are unit vectors.

mod changing;
mod embedding;
mod formula;
mod matrix;
mod metric;
#[cfg(feature = "paged")]
mod packing;
mod places;
mod planner;
mod probe;
mod rows;
mod searcher;
mod stored;
mod tile;

use formula::Formula;
pub use matrix::{Matrix, Real};
pub use metric::VectorMetric;
pub use places::{Place, Places, kilometres};
use probe::VectorProbe;
use rows::Rows;

use crate::error::{Error, Flaw, Result, require};
use crate::search::{Axioms, Batch, Context, Geometry, Item, Menu, Probe, Space, Tuned, Wish};
use crate::store::Row;

/// Vectors or places under a metric. Float32 rows stay float32 in memory, and distances are computed in float64.
///
/// ```
/// use nearwise::{Index, Place, Vectors};
///
/// let index = Index::build(Vectors::euclidean(&[[0.0, 0.0], [3.0, 4.0], [9.0, 9.0]])?)?;
/// assert_eq!(index.knn(&[0.0, 0.0], 2)?.distances(), [0.0, 5.0]);
///
/// let towns = Index::build(Vectors::haversine([Place { lat: 60.0, lon: 10.0 }, Place { lat: 67.0, lon: 0.0 }])?)?;
/// assert_eq!(towns.within(Place { lat: 60.0, lon: 0.0 }, 600.0)?.positions(), [0]);
/// # Ok::<(), nearwise::Error>(())
/// ```
pub struct Vectors {
    items: Rows,
    formula: Formula,
    /// The metric as it was asked for.
    name: &'static str,
    /// Under the inner product, the greatest length of an item.
    longest: f64,
}

impl Vectors {
    /// Rows under any metric but [`VectorMetric::Haversine`].
    pub fn new(rows: impl Into<Matrix>, metric: VectorMetric) -> Result<Self> {
        Self::of_matrix(rows.into(), metric, None)
    }

    /// Rows under the Euclidean distance.
    pub fn euclidean(rows: impl Into<Matrix>) -> Result<Self> {
        Self::new(rows, VectorMetric::Euclidean)
    }

    /// Rows in a box that wraps round. `period` has one length for all columns or one for each, infinite for a column
    /// that does not wrap.
    pub fn periodic(rows: impl Into<Matrix>, metric: VectorMetric, period: &[f64]) -> Result<Self> {
        Self::of_matrix(rows.into(), metric, Some(period))
    }

    /// Places, with distances in kilometres on a sphere of radius 6371.0088.
    pub fn haversine(places: impl Into<Places>) -> Result<Self> {
        Self::of(places.into().0, VectorMetric::Haversine, None)
    }

    pub(crate) fn of_matrix(matrix: Matrix, metric: VectorMetric, period: Option<&[f64]>) -> Result<Self> {
        check_kind(metric, false)?;
        Self::of(matrix, metric, period)
    }

    fn of(matrix: Matrix, asked: VectorMetric, period: Option<&[f64]>) -> Result<Self> {
        let (metric, width, given) = (asked.checked(period)?, matrix.width(), period.map_or(1, <[f64]>::len));
        require!(given == 1 || given == width || width == 0, "{given} periods were given for {width} columns");
        let period = period.filter(|period| period.iter().any(|length| length.is_finite()));
        // An empty list has no width yet, and keeps the periods for the rows that may be added.
        let columns = if width == 0 { given } else { width };
        let period = period
            .into_iter()
            .flat_map(|period| period.iter().copied().cycle().take(columns).chain([f64::INFINITY; 8]));
        let formula = Formula { metric, width: width.max(1), period: period.collect() };
        let items = Rows::new(matrix, &formula)?;
        let lengths = if metric == VectorMetric::InnerProduct { items.sizes(&formula, false) } else { Vec::new() };
        let longest = lengths.into_iter().filter(|length| length.is_finite()).fold(0.0, f64::max);
        Ok(Self { items, formula, name: asked.name(), longest })
    }

    pub(crate) fn queries(&self, matrix: Matrix) -> Result<(Rows, Vec<Flaw>)> {
        check_kind(self.formula.metric, false)?;
        self.any_queries(matrix)
    }

    pub(crate) fn place_queries(&self, places: Places) -> Result<(Rows, Vec<Flaw>)> {
        check_kind(self.formula.metric, true)?;
        self.any_queries(places.0)
    }

    fn any_queries(&self, matrix: Matrix) -> Result<(Rows, Vec<Flaw>)> {
        let mut rows = match self.items.matrix.width() {
            // An empty list of rows has no width to compare with.
            0 => Rows::new(
                matrix.clone(),
                &Formula { width: matrix.width(), period: Default::default(), ..self.formula },
            )?,
            _ => Rows::new(matrix, &self.formula)?,
        };
        let flaws = std::mem::take(&mut rows.matrix.flaws);
        Ok((rows, flaws))
    }
}

fn check_kind(metric: VectorMetric, are_places: bool) -> Result<()> {
    match (metric == VectorMetric::Haversine, are_places) {
        (true, false) => {
            Err(Error::Input("haversine takes places with a named lat and lon, as bare rows get swapped".into()))
        }
        (false, true) => Err(Error::Input(format!("places are measured by haversine, not by {}", metric.name()))),
        _ => Ok(()),
    }
}

impl Space for Vectors {
    type Queries = Rows;

    fn rows(&self) -> usize {
        self.items.matrix.len()
    }

    fn flaws(&self) -> &[Flaw] {
        &self.items.matrix.flaws
    }

    fn geometry(&self) -> Geometry {
        let (metric, (relative_error, absolute_error)) = (self.formula.metric, self.formula.errors());
        let (similarity, signed) = (metric.similarity(), metric == VectorMetric::InnerProduct);
        Geometry { metric: self.name, integer: false, signed, similarity, relative_error, absolute_error }
    }

    fn axioms(&self) -> Axioms {
        use VectorMetric::{Chebyshev, Euclidean, JensenShannon, Manhattan, Minkowski};
        let is_euclidean = !matches!(self.formula.metric, Manhattan | Chebyshev | Minkowski(_));
        let reported = !is_euclidean || matches!(self.formula.metric, Euclidean | JensenShannon);
        Axioms { hilbert: is_euclidean && self.formula.period.is_empty(), reported, ..Axioms::METRIC }
    }

    fn bytes(&self) -> usize {
        self.items.bytes()
    }

    fn gather(&self, rows: &[Row], cx: &Context) -> Result<Self> {
        Ok(Self { items: self.items.gather(rows, cx)?, formula: self.formula.clone(), ..*self })
    }

    fn merged(parts: &[(&Self, &[Row])], _: &Context) -> Result<Self> {
        changing::merged(parts)
    }

    fn as_queries(&self, rows: &[Row]) -> Rows {
        self.items.pick(rows)
    }

    fn identity(&self, row: Row) -> [&[u8]; 2] {
        [self.items.matrix.bytes_of(row as usize..row as usize + 1), &[]]
    }

    fn item(&self, queries: &Rows, query: Row) -> Result<Item> {
        let (matrix, factor) = (&queries.matrix, queries.vector(query).factor);
        let values = Vec::from_iter((0..matrix.width()).map(|column| matrix.get(query as usize, column) * factor));
        Ok(match values[..] {
            [front, east, up] if self.formula.metric == VectorMetric::Haversine => {
                let (lat, lon) = (libm::atan2(up, libm::hypot(front, east)), libm::atan2(east, front));
                Item::Place { lat: lat.to_degrees(), lon: lon.to_degrees() }
            }
            _ => Item::Vector(values),
        })
    }

    fn probe<'a>(&'a self, queries: &'a Rows, query: usize, cx: &'a Context) -> Box<dyn Probe + 'a> {
        Box::new(VectorProbe::new(self, (queries, query as Row), cx.level))
    }

    fn menu(&self, queries: Option<usize>) -> Menu {
        planner::menu(self, queries)
    }

    fn tune(self, wish: &Wish, cx: &Context) -> Result<Tuned<Self>> {
        planner::tune(self, wish, cx)
    }
}
