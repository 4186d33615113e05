//! The classic metric indexes. They never see an item, so each compiles once and serves every space.

mod adapter;
mod rings;
mod scan;

use adapter::{Adapter, Distances};
use rings::VpTree;
pub use scan::{Scan, scan_rows};

use crate::error::Result;
use crate::search::{Context, Kind, Plan, Space, Tree, Tuned, Wish};

/// Builds the method asked for: a classic index here, anything else by the space itself.
pub fn build<S: Space>(space: S, wish: &Wish, cx: &Context) -> Result<Tuned<S>> {
    let distances = Distances::new(&space, cx);
    let tree: Box<dyn Tree> = match wish.method.kind {
        Kind::VpTree => Box::new(VpTree::build(&distances, wish)?),
        _ => return space.tune(wish, cx),
    };
    Ok(Tuned { space, order: None, searcher: Box::new(Adapter(tree)), plan: Plan::as_asked(&wish.method) })
}
