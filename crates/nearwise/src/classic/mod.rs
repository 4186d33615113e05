//! The classic metric indexes. They never see an item, so each compiles once and serves every space.

mod adapter;
mod audit;
mod bounds;
mod clusters;
mod costly;
mod decision;
mod distances;
mod dormant;
mod hyperplanes;
mod pivots;
mod rings;
mod scan;
#[cfg(feature = "paged")]
pub mod shared;
mod splitting;
mod stored;
#[cfg(test)]
mod tests;
mod tree;
mod visit;

use adapter::Adapter;
use audit::{add_witnesses, check_claim};
use clusters::{antipole_tree, bisector_tree, list_of_clusters, m_tree};
use distances::Distances;
use dormant::Dormant;
use hyperplanes::{gh_tree, gnat, sa_tree, voronoi_tree};
use pivots::aesa::Aesa;
use pivots::neighbours::{NEIGHBOURS, Neighbours, PIVOTS};
use pivots::selection::Selection;
use pivots::table::{Laesa, Table};
use rings::{bk_tree, fq_tree, mvp_tree, vp_forest, vp_tree};
pub use scan::{Scan, scan_rows};
pub use stored::read_searcher;
use tree::Tree;
use visit::Classic;

use crate::error::{Result, require};
use crate::search::{Context, Kind, Method, Plan, Searcher, Space, Trust, Tuned, Wish};

/// Builds the method asked for: a classic index here, anything else by the space itself.
pub fn build<S: Space>(space: S, wish: &Wish, cx: &Context) -> Result<Tuned<S>> {
    if let Some(split) = &wish.method.split {
        return splitting::build(space, split, wish, cx);
    }
    let Some((choice, plan)) = plan(&Distances::new(&space, wish.seed, cx), wish)? else {
        return space.tune(wish, cx);
    };
    let searcher: Box<dyn Searcher<S>> = match choice {
        Choice::Scan => Box::new(Scan),
        Choice::Dormant(useful) => Box::new(Dormant::new(useful, wish)),
        Choice::Index(adapter) => Box::new(adapter),
    };
    Ok(Tuned { space, order: None, searcher, plan })
}

enum Choice {
    Scan,
    /// A scan, until queries come whose reach is below this.
    Dormant(f64),
    Index(Adapter),
}

/// `None` leaves the build to the space.
fn plan(distances: &Distances, wish: &Wish) -> Result<Option<(Choice, Plan)>> {
    let (method, trust) = (&wish.method, distances.axioms.trust);
    let may_split = method.kind == Kind::DecisionTree || distances.space.own_decisions().is_none();
    require!(may_split, "split does not apply to method {}", method.name());
    if method.kind == Kind::Auto && trust != Trust::Proved {
        return costly::choose(distances, wish).map(Some);
    }
    let Some(recipe) = recipe(method.kind) else { return Ok(None) };
    require!(trust != Trust::None, "method {} must assume a metric or a quasimetric", method.name());
    let (adapter, mut plan) =
        (Adapter::new(recipe.build(distances, method)?, method, distances), Plan::as_asked(method));
    plan.measurements.extend(adapter.structure.worst_case.map(|worst| ("worst_case_evaluations", worst as f64)));
    Ok(Some((Choice::Index(adapter), plan)))
}

enum Recipe {
    Tree(fn(&Distances, &Method) -> Result<Tree>),
    Table(fn(&Distances, &Method) -> Result<Box<dyn Classic>>),
}

fn recipe(kind: Kind) -> Option<Recipe> {
    Some(match kind {
        Kind::PivotTable => Recipe::Table(|distances, method| Ok(Box::new(Table::build(distances, method)?))),
        Kind::Laesa => Recipe::Table(|distances, method| Ok(Box::new(Laesa(Table::build(distances, method)?)))),
        Kind::PivotsAndNeighbours => Recipe::Table(|distances, method| {
            let (pivots, arity) = (method.pivots.unwrap_or(PIVOTS), method.arity.unwrap_or(NEIGHBOURS));
            Ok(Box::new(Neighbours::build(
                Selection::new(distances, pivots.saturating_add(arity)),
                pivots,
                arity,
                distances,
            )?))
        }),
        Kind::Aesa => Recipe::Table(|distances, method| Ok(Box::new(Aesa::build(distances, method)?))),
        Kind::BkTree => Recipe::Tree(bk_tree::build),
        Kind::FqTree => Recipe::Tree(fq_tree::build),
        Kind::FhqTree => Recipe::Tree(fq_tree::build_fixed_height),
        Kind::VpTree => Recipe::Tree(vp_tree::build),
        Kind::MvpTree => Recipe::Tree(mvp_tree::build),
        Kind::VpForest => Recipe::Tree(vp_forest::build),
        Kind::ListOfClusters => Recipe::Tree(list_of_clusters::build),
        Kind::BisectorTree => Recipe::Tree(bisector_tree::build),
        Kind::MTree => Recipe::Tree(m_tree::build),
        Kind::AntipoleTree => Recipe::Tree(antipole_tree::build),
        Kind::GhTree => Recipe::Tree(gh_tree::build),
        Kind::VoronoiTree => Recipe::Tree(voronoi_tree::build),
        Kind::Gnat => Recipe::Tree(gnat::build),
        Kind::SaTree => Recipe::Tree(|distances, _| sa_tree::build(distances)),
        Kind::DynamicSaTree => Recipe::Tree(sa_tree::build_dynamic),
        Kind::DecisionTree => Recipe::Tree(decision::build),
        _ => return None,
    })
}

impl Recipe {
    fn build(&self, distances: &Distances, method: &Method) -> Result<Box<dyn Classic>> {
        check_claim(distances)?;
        match self {
            Self::Table(build) => build(distances, method),
            Self::Tree(build) => {
                add_witnesses(distances)?;
                Ok(Box::new(build(distances, method)?))
            }
        }
    }
}
