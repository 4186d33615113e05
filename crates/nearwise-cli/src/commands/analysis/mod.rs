//! The commands that study data and methods.

#[derive(clap::Subcommand)]
pub enum Analysis {}

impl Analysis {
    pub fn run(self) -> anyhow::Result<()> {
        match self {}
    }
}
