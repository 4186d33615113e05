//! What may stand for the items that are added.

use crate::error::Result;
use crate::search::Space;
use crate::spaces::custom::Custom;

/// One item or a list of them, in any form that queries may take.
pub trait IntoItems<S: Space> {
    /// A space with the metric and the form of `like`, whose first row will have this position.
    #[doc(hidden)]
    fn into_items(self, like: &S, first: usize) -> Result<S>;
}

impl<T: Send + Sync + 'static> IntoItems<Custom<T>> for Vec<T> {
    fn into_items(self, like: &Custom<T>, first: usize) -> Result<Custom<T>> {
        Ok(like.alike(self, first))
    }
}

impl<T: Send + Sync + 'static, const N: usize> IntoItems<Custom<T>> for [T; N] {
    fn into_items(self, like: &Custom<T>, first: usize) -> Result<Custom<T>> {
        Vec::from(self).into_items(like, first)
    }
}

impl<T: Clone + Send + Sync + 'static> IntoItems<Custom<T>> for &[T] {
    fn into_items(self, like: &Custom<T>, first: usize) -> Result<Custom<T>> {
        self.to_vec().into_items(like, first)
    }
}
