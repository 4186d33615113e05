//! Each index is the structure that it is named for.

use std::collections::HashSet;

use fearless_simd::Level;

use super::*;
use crate::PivotSelection;
use crate::classic::clusters::antipole_tree::sigma;
use crate::classic::clusters::m_tree::Balls;
use crate::classic::pivots::selection::{SPARSENESS, Selection};
use crate::classic::pivots::table::Table;
use crate::classic::tree::{Node, Tree};
use crate::classic::{Distances, Recipe, recipe};
use crate::conformance::custom::{manhattan, value};
use crate::search::Context;
use crate::store::Row;

const ROWS: usize = 700;
static ITEMS: std::sync::LazyLock<Vec<Point>> = std::sync::LazyLock::new(|| {
    let mut items = points(ROWS + 50, 30, &mut Rng::with_seed(2));
    let mut seen = HashSet::new();
    items.retain(|item| seen.len() < ROWS && seen.insert(*item));
    items
});

fn d(a: Row, b: Row) -> f32 {
    value(manhattan(&ITEMS[a as usize], &ITEMS[b as usize])) as f32
}

fn with_distances<R>(task: impl FnOnce(&Distances) -> R) -> R {
    let (space, cx) = (Custom::metric(ITEMS.clone(), manhattan), Context::new(Level::new(), 2, None, 0));
    task(&Distances::new(&space, 0, &cx))
}

/// A node, spelled out.
#[derive(Clone, Default)]
struct View {
    depth: usize,
    /// The pivots of all ancestors, its own, and the one that it belongs to.
    above: Vec<Row>,
    pivots: Vec<Row>,
    centre: Option<Row>,
    members: Vec<Row>,
    /// All rows in its subtree, and the places of its children among the views.
    rows: Vec<Row>,
    children: Vec<usize>,
}

fn views(method: Method) -> (Vec<View>, Tree) {
    let Some(Recipe::Tree(grow)) = recipe(method.kind) else { panic!("{method:?} is no tree") };
    let tree = with_distances(|distances| grow(distances, &method).unwrap());
    let mut views = vec![View::default(); tree.nodes.len()];
    for (at, node) in tree.nodes.iter().enumerate() {
        views[at].pivots = tree.pivots[node.pivots.range()].to_vec();
        views[at].members = tree.members[node.members.range()].to_vec();
        views[at].children = node.children.range().collect();
        let (path, trail) = ([&views[at].above[..], &views[at].pivots].concat(), trail(&views[at], node));
        for child in node.children.range() {
            let centre = trail.get(tree.nodes[child].centre as usize).copied();
            views[child] = View { depth: views[at].depth + 1, above: path.clone(), centre, ..View::default() };
        }
    }
    for at in (0..views.len()).rev() {
        let View { above, pivots, members, children, .. } = &views[at];
        let own = pivots.iter().filter(|pivot| !above.contains(pivot)).chain(members);
        views[at].rows = own.chain(children.iter().flat_map(|&child| &views[child].rows)).copied().collect();
    }
    assert!(views.len() > 20, "{method:?}");
    (views, tree)
}

fn trail(view: &View, node: &Node) -> Vec<Row> {
    [&view.above[view.above.len() - node.inherited as usize..], &view.pivots].concat()
}

fn range(pivot: Row, rows: &[Row]) -> (f32, f32) {
    rows.iter().map(|&row| d(row, pivot)).fold((f32::INFINITY, 0.0), |(low, high), d| (low.min(d), high.max(d)))
}

/// Every parent with each of its children.
fn edges(views: &[View]) -> impl Iterator<Item = (&View, &View)> {
    views.iter().flat_map(move |parent| parent.children.iter().map(move |&child| (parent, &views[child])))
}

fn nearest(pivots: &[Row], row: Row) -> f32 {
    range(row, pivots).0
}

#[test]
fn every_row_is_placed_once_and_every_ring_is_tight() {
    // The pivots of fixed-queries trees are not among a node's items.
    let is_plain =
        |method: &Method| matches!(recipe(method.kind), Some(Recipe::Tree(_))) && !method.name().starts_with('f');
    for method in classic_methods().into_iter().filter(is_plain) {
        let (views, tree) = views(method.clone());
        let mut rows: Vec<_> = tree.roots.iter().flat_map(|&root| views[root as usize].rows.clone()).collect();
        rows.sort_unstable();
        assert_eq!(rows, Vec::from_iter(0..ROWS as Row), "{method:?}");
        for (view, node) in views.iter().zip(tree.nodes.iter()) {
            for &child in &view.children {
                let mut rows = views[child].rows.clone();
                rows.extend(views[child].centre.filter(|_| method.name() == "gnat"));
                for (pivot, ring) in trail(view, node).into_iter().zip(&tree.rings[tree.nodes[child].rings as usize..])
                {
                    let (low, high) = range(pivot, &rows);
                    // A forest's ring also spans the items that were set aside further down.
                    let is_tight = (ring.low, ring.high) == (low, high) || method.name() == "vp-forest";
                    assert!(is_tight && ring.low <= low && high <= ring.high, "{method:?}");
                }
            }
        }
    }
}

#[test]
fn a_bk_edge_is_one_distance_from_the_nodes_own_pivot() {
    let (views, tree) = views(Method::bk_tree());
    assert_eq!(HashSet::<_>::from_iter(tree.pivots.iter()).len(), tree.pivots.len());
    for parent in views.iter().filter(|view| !view.children.is_empty()) {
        let rings: Vec<_> = parent.children.iter().map(|&child| range(parent.pivots[0], &views[child].rows)).collect();
        assert!(rings.iter().all(|ring| ring.0 == ring.1) && rings.is_sorted_by(|a, b| a.0 < b.0));
    }
}

#[test]
fn fixed_queries_trees_have_one_pivot_for_each_depth() {
    for (method, fixed) in [(Method::fq_tree().leaf_size(2), false), (Method::fhq_tree().pivots(6), true)] {
        let (views, _) = views(method);
        let leaves = views.iter().filter(|view| view.children.is_empty());
        let paths: HashSet<_> = leaves.map(|leaf| [&leaf.above[..], &leaf.pivots].concat()).collect();
        let longest = paths.iter().max_by_key(|path| path.len()).unwrap();
        assert!(paths.iter().all(|path| longest.starts_with(path)));
        assert_eq!(paths.len() == 1 && longest.len() == 6, fixed);
    }
}

#[test]
fn vp_rings_are_ordered_and_cut_at_their_quantiles() {
    for (arity, share) in [(2, 0.5), (2, 0.2), (3, 1.0 / 3.0), (6, 0.4)] {
        let (views, _) = views(Method::vp_tree().arity(arity).inner_share(share).leaf_size(20));
        for parent in views.iter().filter(|view| !view.children.is_empty()) {
            let rings: Vec<_> =
                parent.children.iter().map(|&child| range(parent.pivots[0], &views[child].rows)).collect();
            assert!(parent.pivots.len() == 1 && rings.len() == arity && rings.is_sorted_by(|a, b| a.1 <= b.0));
            assert!(
                (views[parent.children[0]].rows.len() as f64 - share * (parent.rows.len() - 1) as f64).abs() <= 1.0
            );
        }
    }
}

#[test]
fn an_mvp_node_cuts_by_each_of_its_pivots() {
    let (views, _) = views(Method::mvp_tree().arity(3).pivots(2).leaf_size(30));
    for parent in views.iter().filter(|view| !view.children.is_empty()) {
        assert_eq!((parent.pivots.len(), parent.children.len()), (2, 9));
        let is_cut = |pivot, parts: Vec<Vec<Row>>| parts.is_sorted_by(|a, b| range(pivot, a).1 <= range(pivot, b).0);
        let thirds =
            || parent.children.chunks(3).map(|third| Vec::from_iter(third.iter().map(|&at| views[at].rows.clone())));
        assert!(is_cut(parent.pivots[0], thirds().map(|third| third.concat()).collect()));
        assert!(thirds().all(|third| is_cut(parent.pivots[1], third)));
    }
}

#[test]
fn the_forest_excludes_the_middle() {
    let (views, tree) = views(Method::vp_forest().tau(1.0));
    assert!(tree.roots.len() > 2);
    for parent in views.iter().filter(|view| view.children.len() == 2) {
        let [inner, outer] = [0, 1].map(|side| range(parent.pivots[0], &views[parent.children[side]].rows));
        assert!(outer.0 - inner.1 > 2.0);
    }
}

#[test]
fn no_later_item_is_inside_an_earlier_cluster() {
    let (views, _) = views(Method::list_of_clusters().cluster_size(15));
    for link in views.iter().filter(|view| view.children.len() == 2) {
        let [cluster, later] = [0, 1].map(|side| &views[link.children[side]]);
        assert!(cluster.members.len() == 15 && cluster.children.is_empty());
        assert!(range(link.pivots[0], &cluster.rows).1 <= range(link.pivots[0], &later.rows).0);
    }
}

#[test]
fn a_cluster_of_a_fixed_radius_takes_all_that_is_left_within_it() {
    let radius = with_distances(|distances| sigma(distances).unwrap()) / 3.0;
    let (views, _) = views(Method::list_of_clusters().cluster_radius(radius.into()));
    assert!(views.len() > 8);
    for link in views.iter().filter(|view| view.children.len() == 2) {
        let [cluster, later] = [0, 1].map(|side| range(link.pivots[0], &views[link.children[side]].rows));
        assert!(cluster.1 <= radius && radius < later.0);
    }
}

#[test]
fn items_go_to_their_nearest_centre() {
    let binary = [Method::bisector_tree(), Method::gh_tree(), Method::antipole_tree()];
    let wider = [(Method::voronoi_tree(), 3), (Method::gnat().arity(7), 7)];
    for (method, arity) in binary.map(|method| (method, 2)).into_iter().chain(wider) {
        let (views, _) = views(method.clone());
        assert_eq!(views[0].pivots.len(), arity);
        for (parent, child) in edges(&views) {
            let centres = child.centre.map_or(parent.pivots.clone(), |centre| vec![centre]);
            let is_nearest =
                |&centre: &Row| child.rows.iter().all(|&row| d(row, centre) == nearest(&parent.pivots, row));
            assert!(centres.iter().any(is_nearest), "{method:?}");
            assert_eq!(child.centre.is_none(), ["bisector-tree", "antipole-tree"].contains(&method.name()));
        }
    }
}

#[test]
fn antipoles_are_more_than_sigma_apart_and_clusters_have_one_centre() {
    let usual = with_distances(|distances| sigma(distances).unwrap());
    let trees = [
        (Method::antipole_tree(), usual),
        (Method::antipole_tree().cluster_diameter((usual / 4.0).into()), usual / 4.0),
    ];
    let [coarse, fine] = trees.map(|(method, sigma)| {
        let (views, _) = views(method);
        assert!(views.iter().all(|view| match view.pivots[..] {
            [a, b] => d(a, b) > sigma,
            _ => view.pivots.len() == 1 && view.children.is_empty(),
        }));
        views.len()
    });
    assert!(fine > 2 * coarse);
}

#[test]
fn voronoi_nodes_share_a_centre_with_their_parent_so_radii_never_grow() {
    let (views, _) = views(Method::voronoi_tree());
    let radius = |view: &View| view.centre.map_or(f32::INFINITY, |centre| range(centre, &view.rows).1);
    for (parent, child) in edges(&views) {
        assert!(child.pivots.is_empty() || child.centre == Some(child.pivots[0]));
        assert!(radius(child) <= radius(parent));
    }
}

#[test]
fn sat_neighbours_are_nearer_to_their_parent_than_to_earlier_siblings() {
    let order = with_distances(|distances| distances.shuffled());
    let time = |row: Row| order.iter().position(|&other| other == row).unwrap();
    for (method, dynamic) in [(Method::sa_tree(), false), (Method::dynamic_sa_tree().arity(4), true)] {
        let (views, _) = views(method);
        for view in &views {
            let (node, neighbours) =
                view.centre.map_or_else(|| (view.pivots[0], &view.pivots[1..]), |centre| (centre, &view.pivots));
            assert!(
                (1..neighbours.len()).all(|at| d(neighbours[at], node) < nearest(&neighbours[..at], neighbours[at]))
            );
            if dynamic {
                assert!(neighbours.len() <= 4 && [&[node], neighbours].concat().is_sorted_by_key(|&row| time(row)));
            } else {
                assert!(neighbours.is_sorted_by_key(|&row| d(row, node)));
            }
            for child in view.children.iter().map(|&child| &views[child]) {
                for &row in &child.rows {
                    let mut rivals = neighbours.to_vec();
                    if dynamic {
                        rivals.retain(|&rival| time(rival) < time(row));
                    } else {
                        rivals.extend(&child.above);
                    }
                    assert_eq!(d(row, child.centre.unwrap()), nearest(&rivals, row));
                }
            }
        }
    }
}

#[test]
fn the_m_tree_is_balanced_filled_and_covered() {
    let balls = with_distances(|distances| Balls::grow(distances, 7).unwrap());
    let mut level = vec![(balls.root, Vec::<(Row, f32)>::new())];
    for _ in 0..balls.levels {
        let entries = level.iter().flat_map(|(node, above)| balls.nodes[*node].iter().map(move |entry| (entry, above)));
        level = entries
            .map(|(entry, above)| (entry.child, [&above[..], &[(entry.centre, entry.radius)]].concat()))
            .collect();
        assert!(level.iter().all(|(node, _)| (3..=7).contains(&balls.nodes[*node].len())));
    }
    let items =
        || level.iter().flat_map(|(leaf, above)| balls.nodes[*leaf].iter().map(move |item| (item.centre, above)));
    assert!(balls.levels > 2 && items().count() == ROWS);
    assert!(items().all(|(row, above)| above.iter().all(|&(centre, radius)| d(row, centre) <= radius)));
    let (views, _) = views(Method::m_tree().arity(7));
    assert!(views.iter().all(|view| view.members.is_empty() || view.depth == balls.levels));
}

#[test]
fn decision_functions_separate_their_sides() {
    let (views, _) = views(Method::decision_tree());
    for parent in views.iter().filter(|view| view.children.len() == 2) {
        let values = |side: usize| {
            views[parent.children[side]].rows.iter().map(|&row| d(row, parent.pivots[0]) - d(row, parent.pivots[1]))
        };
        assert!(values(0).reduce(f32::max) <= values(1).reduce(f32::min));
        assert!(values(0).len().abs_diff(values(1).len()) <= 1);
    }
}

#[test]
fn pivots_are_selected_as_named() {
    let select = |rule, count| {
        with_distances(|distances| {
            let mut selection = Selection::new(distances, count);
            selection.extend(rule, count).unwrap();
            (selection.pivots.clone(), selection.radius())
        })
    };
    let clearances = |pivots: &[Row]| Vec::from_iter((1..pivots.len()).map(|at| nearest(&pivots[..at], pivots[at])));
    let cover = |pivots: &[Row]| (0..ROWS as Row).map(|row| nearest(pivots, row)).fold(0.0, f32::max);
    let (far, _) = select(PivotSelection::FarthestFirst, 12);
    assert_eq!(clearances(&far), Vec::from_iter((1..12).map(|at| cover(&far[..at]))));
    let (sparse, radius) = select(PivotSelection::Sparse, ROWS);
    assert!(
        clearances(&sparse).iter().all(|&apart| apart > SPARSENESS * radius) && cover(&sparse) <= SPARSENESS * radius
    );
    let (random, _) = select(PivotSelection::Random, 3);
    assert_eq!(random, with_distances(|distances| distances.shuffled())[..3]);
    let bound = |pivots: &[Row], a: Row| pivots.iter().map(|&p| (d(a, p) - d(a - 1, p)).abs()).fold(0.0, f32::max);
    let bounds = |pivots: &[Row]| (1..ROWS as Row).map(|row| bound(pivots, row)).sum::<f32>();
    assert!(bounds(&select(PivotSelection::Incremental, 3).0) > bounds(&random));
}

#[test]
fn tables_evaluate_only_what_their_pivots_leave() {
    let (query, radius) = ([11, 3, 20, 17], 9.0);
    let to_query = |row: Row| value(manhattan(&query, &ITEMS[row as usize])) as f32;
    let survives = |row: Row, pivots: &[Row]| pivots.iter().all(|&p| (to_query(p) - d(row, p)).abs() <= radius);
    let evaluated = |method: Method, radius: f32| {
        let (space, calls) = recorded(&ITEMS, manhattan);
        let index = build(space, &method);
        calls.lock().unwrap().clear();
        index.within([query], f64::from(radius)).unwrap();
        Vec::from_iter(
            calls.lock().unwrap().iter().map(|call| ITEMS.iter().position(|item| *item == call.1).unwrap() as Row),
        )
    };
    for method in [Method::pivot_table().pivots(5), Method::fhq_tree().pivots(5)] {
        let rows = evaluated(method, radius);
        let left = (0..ROWS as Row).filter(|row| !rows[..5].contains(row) && survives(*row, &rows[..5]));
        assert_eq!(HashSet::<_>::from_iter(left), HashSet::from_iter(rows[5..].iter().copied()));
    }
    let rows = evaluated(Method::aesa(), radius);
    assert!((0..rows.len()).all(|at| survives(rows[at], &rows[..at])));
    let table = with_distances(|distances| Table::build(distances, &Method::laesa()).unwrap());
    assert!(table.pairs.to.len() == 32 * ROWS && evaluated(Method::laesa(), 1.0).len() < 32);
}
