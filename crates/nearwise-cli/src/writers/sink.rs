//! Standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use same_file::Handle;

use crate::readers::is_standard_input;
use crate::usage;

pub enum Sink {
    Standard(io::Stdout),
    /// A device or a pipe, which cannot be replaced.
    Direct(File),
    /// The draft has no name, so a run that is killed leaves nothing behind.
    Whole {
        draft: File,
        path: PathBuf,
        compress: bool,
    },
}

impl Sink {
    pub fn open(path: Option<&Path>, compress: bool, inputs: &[&Path]) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::Standard(io::stdout())) };
        let named = || path.display().to_string();
        if path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(usage(format!("{} names a folder; give a file in it", named())));
        }
        if path.exists() && !path.is_file() {
            return Ok(Self::Direct(File::options().write(true).open(path).with_context(named)?));
        }
        if let Ok(output) = Handle::from_path(path) {
            // Opening a named pipe would wait for its writer.
            let inputs = inputs.iter().filter(|input| is_standard_input(input) || input.is_file());
            let handle =
                |input: &&Path| if is_standard_input(input) { Handle::stdin() } else { Handle::from_path(input) };
            if inputs.flat_map(handle).any(|input| input == output) {
                return Err(usage(format!("{} is an input, and would be overwritten", named())));
            }
        }
        // Through a link, replace the file that it points to.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(named)?;
        let draft = tempfile::tempfile_in(folder(&path)).with_context(named)?;
        Ok(Self::Whole { draft, path, compress })
    }

    pub fn is_terminal(&self) -> bool {
        match self {
            Self::Standard(out) => out.is_terminal(),
            Self::Direct(file) => file.is_terminal(),
            Self::Whole { .. } => false,
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let Self::Whole { draft, path, compress } = self else { return Ok(()) };
        publish(draft, &path, compress).with_context(|| path.display().to_string())
    }

    fn inner(&mut self) -> &mut dyn Write {
        match self {
            Self::Standard(out) => out,
            Self::Direct(file) | Self::Whole { draft: file, .. } => file,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner().flush()
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn publish(mut draft: File, path: &Path, compress: bool) -> Result<()> {
    // Created as any new file is, so that the umask decides who may read it.
    let mut named = tempfile::Builder::new().make_in(folder(path), |name| File::create_new(name))?;
    if let Ok(old) = fs::metadata(path) {
        named.as_file().set_permissions(old.permissions())?;
    }
    draft.rewind()?;
    if compress {
        let mut encoder = GzEncoder::new(named.as_file_mut(), Compression::default());
        io::copy(&mut draft, &mut encoder)?;
        encoder.finish()?;
    } else {
        io::copy(&mut draft, named.as_file_mut())?;
    }
    named.as_file().sync_all()?;
    named.persist(path)?;
    Ok(())
}
