//! The commands that study data and methods.

mod analyze;
mod compare;
mod dataset;
mod model;
mod studying;

#[derive(clap::Subcommand)]
pub enum Analysis {
    Analyze(Box<analyze::Analyze>),
    Compare(Box<compare::Compare>),
    /// Work out a cost model or a bound of the theory
    #[command(subcommand)]
    Model(model::Model),
    Dataset(dataset::Dataset),
}

impl Analysis {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Analyze(analyze) => analyze.run(),
            Self::Compare(compare) => compare.run(),
            Self::Model(model) => model.run(),
            Self::Dataset(dataset) => dataset.run(),
        }
    }
}
