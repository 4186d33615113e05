//! Saving vectors and their structures.

use super::embedding::Embedding;
use super::matrix::Values;
use super::searcher::{Built, VectorSearcher};
use super::{Formula, Matrix, Rows, VectorMetric, Vectors};
use crate::error::Result;
use crate::spaces::storable;
use crate::store::{Reader, Stored, Writer, stored};

storable!(Vectors, "vectors", VectorSearcher);

stored!(Vectors { items, formula, name, longest } if |it, _| it.formula.width == it.width().max(1));
stored!(Rows { matrix, factors });
stored!(Matrix { values, width, rows, flaws } if |it, _| {
    let values = match &it.values {
        Values::Single(values) => values.len(),
        Values::Double(values) => values.len(),
    };
    it.check_size().is_ok() && values == it.rows * it.width && it.rows <= values
});
stored!(Formula { metric, width, period } if |it, _| (1..=Matrix::MAX_WIDTH).contains(&it.width));

stored!(VectorSearcher { embedding, strays, structure } if |it, from| it.strays.len() <= from.rows);
stored!(Embedding { formula, norm, width, centre, scale, stretch, fuzz, error, longest } if |it, _| {
    it.width == Embedding::width_of(&it.formula) && it.width <= it.centre.len()
});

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
