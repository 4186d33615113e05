//! The methods by name, and their options.

use std::str::FromStr;

use super::Split;
use crate::error::{Error, Result, by_name, names, require, unknown};
use crate::store::{Reader, Stored, Writer};

/// One line for each method: its variant, constructor, name and options.
macro_rules! methods {
    ($($(#[$doc:meta])+ $kind:ident $constructor:ident $name:literal [$($option:ident)*])*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Kind { $($kind),* }

        const KINDS: &[(&str, Kind)] = &[$(($name, Kind::$kind)),*];

        impl Method {
            $($(#[$doc])+ pub fn $constructor() -> Self { Self::of(Kind::$kind) })*

            pub(crate) fn takes(&self, option: &str) -> bool {
                match self.kind { $(Kind::$kind => [$(stringify!($option)),*].contains(&option)),* }
            }
        }
    };
}

methods! {
    /// Lets nearwise choose. The default.
    Auto auto "auto" []
    /// Measures every item for every query.
    Scan scan "scan" []
    /// One bitmap for each feature of the items.
    BitSlices bit_slices "bit-slices" []
    /// One table for each piece of the items.
    Pigeonhole pigeonhole "pigeonhole" []
    /// Nested boxes round vectors of few dimensions.
    BoxTree box_tree "box-tree" []
    /// Byte codes of vectors of many dimensions.
    ByteSketch byte_sketch "byte-sketch" []
    /// Every item's distances to a few pivots.
    PivotTable pivot_table "pivot-table" [pivots pivot_selection]
    /// A pivot table in which each query chooses among the pivots.
    Laesa laesa "laesa" [pivots pivot_selection]
    /// The distances between all items.
    Aesa aesa "aesa" [max_items]
    /// A pivot table, and every item's distances to its neighbours.
    PivotsAndNeighbours pivots_and_neighbours "pivots-and-neighbours" [pivots arity]
    /// The Burkhard-Keller tree.
    BkTree bk_tree "bk-tree" [arity leaf_size]
    /// The fixed-queries tree.
    FqTree fq_tree "fq-tree" [arity leaf_size]
    /// The fixed-height fixed-queries tree.
    FhqTree fhq_tree "fhq-tree" [arity pivots]
    /// The vantage-point tree.
    VpTree vp_tree "vp-tree" [arity inner_share leaf_size]
    /// The multi-vantage-point tree.
    MvpTree mvp_tree "mvp-tree" [arity pivots leaf_size]
    /// The excluded-middle vantage-point forest. It needs [`Self::tau`].
    VpForest vp_forest "vp-forest" [tau leaf_size]
    /// The List of Clusters.
    ListOfClusters list_of_clusters "list-of-clusters" [cluster_size cluster_radius]
    /// The bisector tree.
    BisectorTree bisector_tree "bisector-tree" [inner_share leaf_size]
    /// The M-tree.
    MTree m_tree "m-tree" [arity]
    /// The Antipole tree.
    AntipoleTree antipole_tree "antipole-tree" [cluster_diameter]
    /// The generalised hyperplane tree.
    GhTree gh_tree "gh-tree" [arity leaf_size]
    /// The Voronoi tree.
    VoronoiTree voronoi_tree "voronoi-tree" [arity]
    /// The geometric near-neighbour access tree.
    Gnat gnat "gnat" [arity leaf_size]
    /// The spatial approximation tree.
    SaTree sa_tree "sa-tree" []
    /// The dynamic spatial approximation tree.
    DynamicSaTree dynamic_sa_tree "dynamic-sa-tree" [arity]
    /// Pestov's tree of 1-Lipschitz functions: distance differences, or those of [`Self::split`].
    DecisionTree decision_tree "decision-tree" [leaf_size]
    /// FSIndex: peptides in bins by the groups of all their residues.
    FsIndex fs_index "fs-index" []
}

/// One line for each option: its help, name, type and range.
macro_rules! options {
    ($($help:literal $name:ident: $type:ty, $valid:expr, $range:literal;)*) => {
        /// Which structure to build, with its options. No choice changes an answer.
        ///
        /// ```
        /// use nearwise::Method;
        ///
        /// assert_eq!("vp-tree".parse::<Method>()?.option("arity", "4")?, Method::vp_tree().arity(4));
        /// # Ok::<(), nearwise::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        pub struct Method {
            pub(crate) kind: Kind,
            pub(crate) split: Option<Split>,
            $(pub(crate) $name: Option<$type>),*
        }

        impl Method {
            /// The name of every option, and what it means.
            pub const OPTIONS: &[(&str, &str)] = &[$((stringify!($name), $help)),*];

            fn of(kind: Kind) -> Self {
                Self { kind, split: None, $($name: None),* }
            }

            $(#[doc = concat!($help, ".")]
            pub fn $name(self, value: $type) -> Self {
                Self { $name: Some(value), ..self }
            })*

            /// Sets one of [`Self::OPTIONS`] from text.
            pub fn option(self, name: &str, value: &str) -> Result<Self> {
                let refuse = |range: &str| Error::Usage(format!("{name} must be {range}, not {value}"));
                match name {
                    $(stringify!($name) => Ok(self.$name(value.parse().map_err(|_| refuse($range))?)),)*
                    _ => Err(unknown("option", name, names(Self::OPTIONS))),
                }
            }

            pub(crate) fn check(&self) -> Result<()> {
                $(if let Some(value) = self.$name {
                    let (name, valid): (_, fn($type) -> bool) = (stringify!($name), $valid);
                    require!(self.takes(name), "{name} does not apply to method {}", self.name());
                    require!(valid(value), "{name} must be {}", $range);
                })*
                self.check_split()?;
                let has_both = self.cluster_size.is_some() && self.cluster_radius.is_some();
                require!(!has_both, "give cluster_size or cluster_radius, not both");
                require!(self.tau.is_some() || !self.takes("tau"), "vp-forest needs tau, the radius to build it for");
                Ok(())
            }
        }
    };
}

options! {
    "The children of a node, or the neighbours of an item"
    arity: usize, |arity| arity >= 2, "at least 2, and whole";
    "The pivots of a table, of an MVP node or of an FHQ tree"
    pivots: usize, |pivots| pivots >= 1, "at least 1, and whole";
    "How a table's pivots are chosen: random, farthest-first, incremental or sparse"
    pivot_selection: PivotSelection, |_| true, "random, farthest-first, incremental or sparse";
    "The share of a node's items that its innermost ring, or first centre, takes"
    inner_share: f64, |share| 0.0 < share && share < 1.0, "between 0 and 1";
    "The most items in a tree's leaf"
    leaf_size: usize, |size| size >= 1, "at least 1, and whole";
    "The items of a cluster, besides its centre"
    cluster_size: usize, |size| size >= 1, "at least 1, and whole";
    "The radius of every cluster of a list, in place of a size"
    cluster_radius: f64, |radius| (0.0..f64::INFINITY).contains(&radius), "a number, 0 or more";
    "The diameter up to which an Antipole tree leaves a cluster whole"
    cluster_diameter: f64, |diameter| (0.0..f64::INFINITY).contains(&diameter), "a number, 0 or more";
    "The radius up to which a VP forest bounds its worst case"
    tau: f64, |tau| (0.0..f64::INFINITY).contains(&tau), "a number, 0 or more";
    "The most items that AESA accepts"
    max_items: usize, |items| items >= 1, "at least 1, and whole";
}

impl Method {
    /// The name that [`str::parse`] takes.
    pub fn name(&self) -> &'static str {
        KINDS.iter().find(|entry| entry.1 == self.kind).expect("every kind has a name").0
    }

    /// The names of all methods.
    pub fn names() -> impl Iterator<Item = &'static str> {
        names(KINDS)
    }

    pub(crate) fn check_split(&self) -> Result<()> {
        let may_split = self.split.is_none() || self.kind == Kind::DecisionTree;
        require!(may_split, "split does not apply to method {}", self.name());
        Ok(())
    }

    pub(crate) fn unsuited(&self, metric: &str) -> Error {
        Error::Usage(format!("method {} does not apply to {metric}", self.name()))
    }
}

/// A file holds no functions. Options for which the record has no place follow the name, as text.
impl Stored for Method {
    fn write(&self, out: &mut Writer) {
        let others = [("cluster_radius", self.cluster_radius), ("cluster_diameter", self.cluster_diameter)];
        let others = others.into_iter().filter_map(|(name, value)| Some(format!(" {name}={}", value?)));
        out.put(&(self.name().to_string() + &String::from_iter(others)));
        out.put(&((self.arity, self.pivots), (self.pivot_selection, self.inner_share)));
        out.put(&((self.leaf_size, self.cluster_size), (self.tau, self.max_items)));
    }

    fn read(from: &mut Reader) -> Result<Self> {
        let text: String = from.get()?;
        let mut words = text.split(' ');
        let named = words.next().and_then(|name| name.parse::<Self>().ok());
        let with =
            |method: Self, word: &str| word.split_once('=').and_then(|(name, value)| method.option(name, value).ok());
        let method = named.and_then(|method| words.try_fold(method, with)).ok_or_else(|| from.damaged())?;
        let ((arity, pivots), (pivot_selection, inner_share)) = from.get()?;
        let ((leaf_size, cluster_size), (tau, max_items)) = from.get()?;
        Ok(Self { arity, pivots, pivot_selection, inner_share, leaf_size, cluster_size, tau, max_items, ..method })
    }
}

impl Default for Method {
    fn default() -> Self {
        Self::auto()
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("method", name, KINDS).map(Self::of)
    }
}

/// How the pivots of a table are chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PivotSelection {
    /// By the seed alone.
    Random,
    /// Each as far as can be from the earlier ones. It costs no distances beyond the table's.
    FarthestFirst,
    /// Each the candidate that most raises the bounds between sampled pairs.
    Incremental,
    /// Every item that is far from all earlier pivots, so the data sets their number.
    Sparse,
}

impl FromStr for PivotSelection {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use PivotSelection::{FarthestFirst, Incremental, Random, Sparse};
        let known =
            [("random", Random), ("farthest-first", FarthestFirst), ("incremental", Incremental), ("sparse", Sparse)];
        by_name("pivot selection", name, &known)
    }
}
