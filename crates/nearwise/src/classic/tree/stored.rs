//! Saving a classic tree.

use super::{Node, Pivots, Shape, Tree};
use crate::store::stored;

stored!(Tree { roots, nodes, pivots, members, pairs, rings, repeated, shape, structure } if |it, from| {
    let (roots, nodes) = (it.roots.clone(), it.nodes.clone());
    let members = it.members.len();
    // A rule over the first node is tried once.
    from.later(&nodes.slice(0..nodes.len().min(1)), move |_| is_forest(&roots, &nodes, members))
});
stored!(Shape { leaf_size, ancestors, patience, planes, pivots });
stored! { enum Pivots { Eager, Lazy, Functions } }

/// Whether no node can be reached twice, so that a search ends, and the nodes have no more members than there are.
fn is_forest(roots: &[u32], nodes: &[Node], members: usize) -> bool {
    let mut is_reached = vec![false; nodes.len()];
    let mut reached =
        roots.iter().map(|&root| root as usize).chain(nodes.iter().flat_map(|node| node.children.range()));
    reached.all(|node| is_reached.get_mut(node).is_some_and(|was| !std::mem::replace(was, true)))
        && nodes.iter().map(|node| node.members.range().len()).sum::<usize>() <= members
}
