//! A user's decision functions over the items of a built-in metric.

use std::fmt;
use std::sync::Arc;

use crate::error::{Cause, Error, Result};
use crate::store::Guard;

/// An item or a query as a built-in metric compares it, which is what [`Method::split`](crate::Method::split) sees.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// A string, in NFC and folded; or a peptide, in upper case. A position-specific query is its best peptide.
    Text(String),
    /// Of length 1 under `cosine` and `angular`, of sum 1 under `jensen_shannon`, and wrapped into its period.
    Vector(Vec<f64>),
    /// In degrees.
    Place {
        /// From -90 to 90.
        lat: f64,
        /// From -180 to 180.
        lon: f64,
    },
    /// Every bit, in order.
    Bits(Vec<bool>),
    /// A set's tokens, in no order.
    Tokens(Vec<String>),
}

macro_rules! contents {
    ($($variant:ident($type:ty))*) => {$(
        impl TryFrom<Item> for $type {
            type Error = Item;

            fn try_from(item: Item) -> std::result::Result<Self, Item> {
                if let Item::$variant(content) = item { Ok(content) } else { Err(item) }
            }
        }
    )*};
}

contents!(Text(String) Vector(Vec<f64>) Bits(Vec<bool>) Tokens(Vec<String>));

pub type Decide = Arc<dyn Fn(Item) -> Result<f64> + Send + Sync>;

/// Takes a node's items, and gives its functions.
#[derive(Clone)]
pub struct Split(pub Arc<dyn Fn(Vec<Item>) -> Result<Vec<Decide>> + Send + Sync>);

impl Split {
    pub fn new<T, F>(split: impl Fn(&[T]) -> std::result::Result<Vec<F>, Cause> + Send + Sync + 'static) -> Self
    where
        T: TryFrom<Item>,
        F: Fn(&T) -> std::result::Result<f64, Cause> + Send + Sync + 'static,
    {
        Self(Arc::new(move |items| {
            // A panic of the user's functions is not to be blamed on a file.
            let items = items.into_iter().map(typed).collect::<Result<Vec<_>>>()?;
            let functions = Guard::lifted(|| split(&items)).map_err(Error::Function)?;
            let untyped = |decide: F| -> Decide {
                Arc::new(move |item| Guard::lifted(|| decide(&typed(item)?).map_err(Error::Function)))
            };
            Ok(functions.into_iter().map(untyped).collect())
        }))
    }
}

fn typed<T: TryFrom<Item>>(item: Item) -> Result<T> {
    let held = match item {
        Item::Text(_) => "String",
        Item::Vector(_) => "Vec<f64>",
        Item::Place { .. } => "Place",
        Item::Bits(_) => "Vec<bool>",
        Item::Tokens(_) => "Vec<String>",
    };
    T::try_from(item).map_err(|_| Error::Usage(format!("under this metric, split must take items of type {held}")))
}

impl fmt::Debug for Split {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Split")
    }
}

impl PartialEq for Split {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
