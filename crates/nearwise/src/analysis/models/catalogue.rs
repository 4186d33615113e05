//! The models by name, with named inputs and figures: all that Python and the command line see.

use std::cell::RefCell;

use super::{
    ClusterTree, Distribution, Node, PivotTable, best_arity, best_unbalancing, bin_dimension, bins_opened,
    hamming_concentration, sample_size,
};
use crate::error::{Error, Result, require, unknown};

/// One result of a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    /// A real number.
    Real(f64),
    /// A whole number, which may be too large for any integer type.
    Whole(f64),
    /// A name.
    Word(&'static str),
}
use Figure::{Real, Whole, Word};

type Figures = Vec<(&'static str, Figure)>;

/// A model that [`evaluate`] knows.
pub struct Model {
    /// Its name.
    pub name: &'static str,
    /// What it tells.
    pub summary: &'static str,
    takes_distances: bool,
    own_inputs: &'static [&'static str],
    figures: fn(&Inputs) -> Result<Figures>,
}

impl Model {
    /// Those of [`INPUTS`] that it takes.
    pub fn inputs(&self) -> impl Iterator<Item = &'static str> {
        let distances = ["dimension", "bits", "distances", "counts", "radius", "retrieved"];
        distances.into_iter().filter(|_| self.takes_distances).chain(self.own_inputs.iter().copied())
    }
}

/// The name of every input, and what it means.
pub const INPUTS: &[(&str, &str)] = &[
    ("dimension", "The D of distances distributed as F(x) = x^D"),
    ("bits", "The bits of a Hamming cube"),
    ("distances", "Measured distances, or the values of a histogram"),
    ("counts", "How often each of the distances occurs; by default once"),
    ("radius", "The radius of a query"),
    ("retrieved", "The share of the items that a query retrieves, in place of its radius"),
    ("n", "The number of items; by default a million"),
    ("pivots", "The pivots of a table, or of an MVP node"),
    ("pivots_per_log", "The b of a table that grows to b ln n pivots"),
    ("arity", "The children of a node"),
    ("inner_share", "The share of a node's items in its innermost ring"),
    ("shares", "Each child's share of a node's items"),
    ("entered", "The chance that a query enters each child"),
    ("delta", "The chance of entering a child, less its share; for sample-size, the chance of failure"),
    ("mass", "The share of its parent that a ball covers; for bins, that of the heaviest bin"),
    ("height", "The levels of the tree; by default those of a balanced one"),
    ("eps", "A distance as a share of the bits; for sample-size, the error allowed in a share"),
    ("vc_dimension", "The VC dimension of the family of sets"),
    ("depth", "The depth of a bin"),
];

macro_rules! models {
    ($($name:literal $figures:ident $takes_distances:literal [$($input:ident)*] $summary:literal)*) => {
        /// All models.
        pub const MODELS: &[Model] = &[$(Model {
            name: $name,
            summary: $summary,
            takes_distances: $takes_distances,
            own_inputs: &[$(stringify!($input)),*],
            figures: $figures,
        }),*];
    };
}

models! {
    "pivots" pivots true [n pivots pivots_per_log] "How many pivots pay, and what fewer cost"
    "ring" ring true [n arity inner_share pivots shares entered] "The exponent and cost of VP, BK, MVP and FQ trees"
    "arity" arity false [delta] "The best arity of a tree, for a flat histogram"
    "unbalance" unbalance true [n] "The best share for the inner child of a binary ring tree"
    "cluster" cluster true [n arity mass height] "The exponent and cost of a tree of covering balls"
    "hyperplane" hyperplane false [n arity delta shares entered] "The exponent and cost of a hyperplane tree"
    "concentration" concentration false [bits eps] "The Hamming cube's concentration function and the Chernoff bound"
    "sample-size" samples false [vc_dimension eps delta] "The sample in which all sets of a family show their mass"
    "bin-dimension" bin_vc false [depth vc_dimension] "A bound on the VC dimension of a tree's bins"
    "bins" bins false [mass] "The fewest bins that a query opens in any tree"
}

/// The figures of a model. Each input is one number, or a list where [`INPUTS`] says so.
pub fn evaluate(name: &str, inputs: &[(&str, &[f64])]) -> Result<Vec<(&'static str, Figure)>> {
    let model = MODELS.iter().find(|model| model.name == name);
    let model = model.ok_or_else(|| unknown("model", name, MODELS.iter().map(|model| model.name)))?;
    let inputs = Inputs(RefCell::new(inputs.to_vec()));
    let figures = (model.figures)(&inputs)?;
    match inputs.0.into_inner().first() {
        Some((unused, _)) => Err(Error::Usage(format!("{unused} does not apply to {name} with the other inputs"))),
        None => Ok(figures),
    }
}

/// The inputs that no model has taken yet.
struct Inputs<'a>(RefCell<Vec<(&'a str, &'a [f64])>>);

impl Inputs<'_> {
    fn list(&self, name: &str) -> Option<&[f64]> {
        self.0.borrow_mut().extract_if(.., |input| input.0 == name).last().map(|input| input.1)
    }

    fn number(&self, name: &str) -> Result<Option<f64>> {
        let values = self.list(name);
        require!(values.is_none_or(|values| matches!(values, [one] if one.is_finite())), "{name} must be one number");
        Ok(values.map(|values| values[0]))
    }

    fn whole(&self, name: &str) -> Result<Option<usize>> {
        let value = self.number(name)?;
        require!(
            value.is_none_or(|value| value >= 1.0 && value.fract() == 0.0),
            "{name} must be whole, and at least 1"
        );
        Ok(value.map(|value| value as usize))
    }

    fn needed<T>(&self, name: &str, read: fn(&Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, name)?.ok_or_else(|| Error::Usage(format!("{name} is needed")))
    }

    fn items(&self) -> Result<f64> {
        let items = self.number("n")?.unwrap_or(1e6);
        require!(items >= 2.0, "n must be at least 2, not {items}");
        Ok(items)
    }

    fn distances_and_radius(&self) -> Result<(Distribution, f64)> {
        let distances = match (self.number("dimension")?, self.whole("bits")?, self.list("distances")) {
            (Some(dimension), None, None) => Distribution::dimension(dimension),
            (None, Some(bits), None) => Distribution::hamming_cube(bits),
            (None, None, Some(values)) => {
                let counts = self.list("counts").map_or_else(|| vec![1.0; values.len()], <[f64]>::to_vec);
                require!(counts.len() == values.len(), "counts must have one value for each of the distances");
                Distribution::histogram(values.iter().copied().zip(counts))
            }
            _ => Err(Error::Usage("give one of dimension, bits and distances".into())),
        }?;
        let radius = match (self.number("radius")?, self.number("retrieved")?) {
            (Some(radius), None) => radius,
            (None, Some(share)) => {
                require!((0.0..=1.0).contains(&share), "retrieved must be from 0 to 1, not {share}");
                distances.quantile(share)
            }
            _ => return Err(Error::Usage("give one of radius and retrieved".into())),
        };
        Ok((distances, radius))
    }

    /// The node whose children are listed, if they are.
    fn listed(&self, price: fn(usize) -> f64) -> Result<Option<Node>> {
        match (self.list("shares"), self.list("entered")) {
            (None, None) => Ok(None),
            (shares, entered) => {
                let shares = shares.unwrap_or_default();
                Node::new(price(shares.len()), shares, entered.unwrap_or_default()).map(Some)
            }
        }
    }
}

fn pivots(inputs: &Inputs) -> Result<Figures> {
    let ((distances, radius), items) = (inputs.distances_and_radius()?, inputs.items()?);
    let table = PivotTable::new(&distances, radius)?;
    let best = table.best_pivots(items);
    let (pivots, regime) = match (inputs.whole("pivots")?, inputs.number("pivots_per_log")?) {
        (Some(pivots), None) => (pivots as f64, table.regime(None)),
        (None, Some(per_log @ 0.0..)) => (per_log * items.ln(), table.regime(Some(per_log))),
        (None, None) => (best, table.regime((best > 0.0).then_some(f64::INFINITY))),
        _ => return Err(Error::Usage("give pivots, or a pivots_per_log of 0 or more, not both".into())),
    };
    Ok(vec![
        ("radius", Real(radius)),
        ("survival", Real(table.survival())),
        ("best_pivots", Real(best)),
        ("best_cost", Real(table.cost(items, best))),
        ("pivots", Real(pivots)),
        ("cost", Real(table.cost(items, pivots))),
        ("regime", Word(regime.name())),
        ("exponent", Real(regime.exponent())),
    ])
}

fn ring(inputs: &Inputs) -> Result<Figures> {
    let (items, pivots) = (inputs.items()?, inputs.whole("pivots")?.unwrap_or(2));
    let figures = |node: Node| {
        vec![
            ("exponent", Real(node.exponent())),
            ("cost", Real(node.cost(items))),
            ("mvp_cost", Real(node.multi_vantage_cost(items, pivots))),
            ("fq_cost", Real(node.fixed_queries_cost(items))),
            ("height", Real(node.height(items))),
        ]
    };
    if let Some(node) = inputs.listed(|_| 1.0)? {
        return Ok(figures(node));
    }
    let (distances, radius) = inputs.distances_and_radius()?;
    let node = Node::rings(&distances, radius, inputs.whole("arity")?.unwrap_or(2), inputs.number("inner_share")?)?;
    let best = best_unbalancing(&distances, radius, 0.0)?;
    let best = vec![("best_inner_share", Real(best.inner_share)), ("best_exponent", Real(best.exponent))];
    Ok([vec![("radius", Real(radius))], figures(node), best].concat())
}

fn arity(inputs: &Inputs) -> Result<Figures> {
    let (arity, exponent) = best_arity(inputs.needed("delta", Inputs::number)?)?;
    Ok(vec![("arity", Whole(arity as f64)), ("exponent", Real(exponent))])
}

fn unbalance(inputs: &Inputs) -> Result<Figures> {
    let ((distances, radius), items) = (inputs.distances_and_radius()?, inputs.items()?);
    let best = best_unbalancing(&distances, radius, 0.0)?;
    let feasible = best_unbalancing(&distances, radius, items.recip())?;
    Ok(vec![
        ("radius", Real(radius)),
        ("cut", Real(best.cut)),
        ("inner_share", Real(best.inner_share)),
        ("exponent", Real(best.exponent)),
        ("path_length", Real(best.path_length(items))),
        ("balanced_exponent", Real(Node::rings(&distances, radius, 2, None)?.exponent())),
        ("feasible_inner_share", Real(feasible.inner_share)),
        ("feasible_exponent", Real(feasible.exponent)),
    ])
}

fn cluster(inputs: &Inputs) -> Result<Figures> {
    let ((distances, radius), items) = (inputs.distances_and_radius()?, inputs.items()?);
    let (arity, mass) = (inputs.needed("arity", Inputs::whole)?, inputs.needed("mass", Inputs::number)?);
    let tree = ClusterTree::new(&distances, radius, items, arity, mass)?;
    let tree = inputs.whole("height")?.into_iter().try_fold(tree, ClusterTree::with_height)?;
    let mut figures = vec![
        ("radius", Real(radius)),
        ("height", Whole(tree.height() as f64)),
        ("exponent", Real(tree.exponent())),
        ("cost", Real(tree.cost())),
    ];
    figures.extend(tree.unclamped_cost().map(|cost| ("unclamped_cost", Real(cost))));
    figures.extend(tree.upper_bound().map(|bound| ("upper_bound", Real(bound))));
    Ok(figures)
}

fn hyperplane(inputs: &Inputs) -> Result<Figures> {
    let node = match inputs.listed(|centres| centres as f64)? {
        Some(node) => node,
        None => {
            let arity = inputs.whole("arity")?.unwrap_or(2);
            Node::flat(arity as f64, arity, inputs.needed("delta", Inputs::number)?)?
        }
    };
    Ok(vec![("exponent", Real(node.exponent())), ("cost", Real(node.cost(inputs.items()?)))])
}

fn concentration(inputs: &Inputs) -> Result<Figures> {
    let mass = hamming_concentration(inputs.needed("bits", Inputs::whole)?, inputs.needed("eps", Inputs::number)?)?;
    Ok(vec![("open", Real(mass.open)), ("closed", Real(mass.closed)), ("chernoff", Real(mass.chernoff))])
}

fn samples(inputs: &Inputs) -> Result<Figures> {
    let number = |name| inputs.needed(name, Inputs::number);
    Ok(vec![("sample_size", Whole(sample_size(number("vc_dimension")?, number("eps")?, number("delta")?)?))])
}

fn bin_vc(inputs: &Inputs) -> Result<Figures> {
    let (depth, dimension) = (inputs.needed("depth", Inputs::whole)?, inputs.needed("vc_dimension", Inputs::number)?);
    Ok(vec![("bin_dimension", Real(bin_dimension(depth, dimension)?))])
}

fn bins(inputs: &Inputs) -> Result<Figures> {
    let floor = bins_opened(inputs.needed("mass", Inputs::number)?)?;
    Ok(vec![("bins", Whole(floor.bins)), ("exceptions", Real(floor.exceptions))])
}
