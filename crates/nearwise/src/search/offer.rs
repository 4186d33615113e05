//! What a space can build, and what each choice would cost: all that the planner needs to know of it.

use super::Method;

/// The choices of one space for its present rows.
#[derive(Default)]
pub struct Menu {
    /// The figures of the data on which the costs rest.
    pub facts: Vec<(&'static str, f64)>,
    /// The scan first.
    pub offers: Vec<Offer>,
}

/// One choice. Its costs are rough processor cycles, for a typical query in a batch.
#[derive(Clone)]
pub struct Offer {
    pub method: Method,
    /// Whether the space builds it under `auto`, with whatever it adds on demand, and not under its own name.
    pub adapts: bool,
    /// Why it is good, where it is chosen.
    pub merit: &'static str,
    /// The part of the build that does not wait for queries to repay it.
    pub price: f64,
    /// The work of a query, apart from `bins`.
    pub work: f64,
    /// Where only a trial can tell how much a query opens: all the nodes and bins there are, and the work of each.
    pub bins: f64,
    pub bin_work: f64,
    /// Where the work also hangs on how many rows its bounds leave.
    pub sieve: Option<Sieve>,
}

/// What the planner needs to try bounds on a sample, and to afford that. Work is in rough cycles.
#[derive(Clone)]
pub struct Sieve {
    /// What is built on the sample.
    pub method: Method,
    /// A smaller sample would say nothing of the whole.
    pub fewest_rows: usize,
    /// What a query adds to its work if no row is ruled out.
    pub work: f64,
    /// One distance, a row's part of the whole build, and what a trial costs however few its rows.
    pub row_work: f64,
    pub row_price: f64,
    pub overhead: f64,
}

impl Offer {
    pub fn scan(work: f64) -> Self {
        Self { adapts: false, ..Self::adapting(Method::scan(), "", work) }
    }

    pub fn adapting(method: Method, merit: &'static str, work: f64) -> Self {
        Self { method, adapts: true, merit, price: 0.0, work, bins: 0.0, bin_work: 0.0, sieve: None }
    }
}
