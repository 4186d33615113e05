//! `nearwise dataset`.

use anyhow::Result;
use nearwise::analysis::datasets::{cube, hamming_cube, sphere};

use crate::usage;
use crate::writers::{Cell, Writing};

/// Each column has a name in memory.
const MOST_COLUMNS: usize = 1 << 20;

/// Write seeded points of a synthetic space, as a table with columns x0, x1 and so on
#[derive(clap::Args)]
pub struct Dataset {
    /// Where the points are uniform
    space: Space,
    /// The number of points
    #[arg(short, long = "n", value_name = "N")]
    n: usize,
    /// The coordinates, or bits, of a point
    #[arg(long, visible_alias = "bits", value_name = "N")]
    dimension: usize,
    /// The same seed gives the same points
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    writing: Writing,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Space {
    Cube,
    Sphere,
    HammingCube,
}

impl Dataset {
    pub fn run(&self) -> Result<()> {
        let Self { n, dimension, seed, .. } = *self;
        match self.space {
            _ if dimension > MOST_COLUMNS => Err(usage(format!("the dimension must be at most {MOST_COLUMNS}"))),
            Space::Cube => self.write(&cube(n, dimension, seed)?, Cell::Real),
            Space::Sphere => self.write(&sphere(n, dimension, seed)?, Cell::Real),
            Space::HammingCube => self.write(&hamming_cube(n, dimension, seed)?, |bit| Cell::Integer(bit.into())),
        }
    }

    fn write<T: Copy>(&self, values: &[T], cell: fn(T) -> Cell<'static>) -> Result<()> {
        let names = Vec::from_iter((0..self.dimension).map(|column| format!("x{column}")));
        let mut writer = self.writing.open(&Vec::from_iter(names.iter().map(String::as_str)), &[])?;
        for point in values.chunks(self.dimension) {
            writer.row(&Vec::from_iter(point.iter().copied().map(cell)))?;
        }
        writer.finish()
    }
}
