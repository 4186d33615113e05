//! What a user's `split` may return.

use std::sync::Arc;

use super::{Measured, Number};
use crate::error::Cause;

pub type Decision<T> = Arc<dyn Fn(&T) -> Result<Number, Cause> + Send + Sync>;

/// The decision functions of a node: one, whose sign splits the items, or a `Vec` with one for each child.
///
/// An item goes to the child whose function is least. Under a quasi-metric such a function needs only
/// `f(x) - f(y) <= distance(x, y)`, as the distance to a centre has.
pub trait Functions<T, M> {
    #[doc(hidden)]
    fn listed(self) -> Vec<Decision<T>>;
}

impl<T, M: Measured, F: Fn(&T) -> M + Send + Sync + 'static> Functions<T, M> for F {
    fn listed(self) -> Vec<Decision<T>> {
        vec![Arc::new(move |item| self(item).measured())]
    }
}

impl<T, M: Measured, F: Fn(&T) -> M + Send + Sync + 'static> Functions<T, M> for Vec<F> {
    fn listed(self) -> Vec<Decision<T>> {
        self.into_iter().flat_map(F::listed).collect()
    }
}
