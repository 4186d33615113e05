//! The commands that make, change and examine index files.

mod add;
mod build;
mod info;
mod remove;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nearwise::IndexFile;
use nearwise::paged::PagedFile;
use same_file::Handle;

use crate::progress::Bar;
use crate::terminal::note;

#[derive(clap::Subcommand)]
pub enum Files {
    Build(Box<build::Build>),
    Add(Box<add::Add>),
    Remove(Box<remove::Remove>),
    Info(Box<info::Info>),
    /// Read all of an index file, and fail if a byte of it has changed
    Verify {
        /// The index file
        index: PathBuf,
    },
}

impl Files {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Build(build) => build.run(),
            Self::Add(add) => add.run(),
            Self::Remove(remove) => remove.run(),
            Self::Info(info) => info.run(),
            Self::Verify { index } => {
                if PagedFile::is_one(&index) {
                    PagedFile::verify(&index)?;
                } else {
                    let file = IndexFile::open(&index)?;
                    file.verify(Some(&Bar::new("verifying", file.size() >> 20).watcher(0)))?;
                }
                note(format!("{} is intact", index.display()));
                Ok(())
            }
        }
    }
}

/// Waits until no other command is changing the file, as one of two updates would be lost. Dropping it lets them go on.
fn lock(path: &Path) -> Result<File> {
    // It refuses what is no regular file, which opening might wait for.
    IndexFile::open(path)?;
    let attempt = || loop {
        let file = File::open(path)?;
        if file.try_lock().is_err() {
            note(format!("waiting for another command that is changing {}", path.display()));
            file.lock()?;
        }
        // That command has put a new file in its place.
        if Handle::from_file(file.try_clone()?)? == Handle::from_path(path)? {
            return std::io::Result::Ok(file);
        }
    };
    attempt().with_context(|| path.display().to_string())
}
