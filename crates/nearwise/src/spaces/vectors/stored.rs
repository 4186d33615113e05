//! Saving vectors and their structures.

use super::embedding::Embedding;
use super::matrix::Values;
use super::searcher::{Built, VectorSearcher};
use super::{Formula, Matrix, Rows, VectorMetric, Vectors};
use crate::error::Result;
use crate::spaces::storable;
use crate::store::{Reader, Stored, Writer, stored};

storable!(Vectors, "vectors", VectorSearcher);

stored!(Vectors { items, formula, name, longest });
stored!(Rows { matrix, factors });
stored!(Matrix { values, width, rows, flaws });
stored!(Formula { metric, width, period });

stored!(VectorSearcher { embedding, strays, structure });
stored!(Embedding { formula, norm, width, centre, scale, stretch, fuzz, error, longest });

impl Stored for Values {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Single(values) => out.put(&(false, values.clone())),
            Self::Double(values) => out.put(&(true, values.clone())),
        }
    }

    fn read(from: &mut Reader) -> Result<Self> {
        if from.get()? { from.get().map(Self::Double) } else { from.get().map(Self::Single) }
    }
}

impl Stored for VectorMetric {
    fn write(&self, out: &mut Writer) {
        out.put(&(self.name(), if let Self::Minkowski(p) = self { Some(*p) } else { None }));
    }

    fn read(from: &mut Reader) -> Result<Self> {
        let (name, p): (String, Option<f64>) = from.get()?;
        p.map_or_else(|| Self::named(&name).map_err(|_| from.damaged()), |p| Ok(Self::Minkowski(p)))
    }
}

impl Stored for Built {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Scan => out.put(&0u8),
            Self::Tree(tree) => {
                out.put(&1u8);
                out.put(tree);
            }
            Self::Sketch { sketch, seed, insists } => {
                out.put(&2u8);
                out.put(sketch);
                out.put(&(*seed, *insists));
            }
        }
    }

    fn read(from: &mut Reader) -> Result<Self> {
        match from.get::<u8>()? {
            0 => Ok(Self::Scan),
            1 => from.get().map(Self::Tree),
            2 => Ok(Self::Sketch { sketch: from.get()?, seed: from.get()?, insists: from.get()? }),
            _ => Err(from.damaged()),
        }
    }
}
