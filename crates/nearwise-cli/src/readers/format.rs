//! Telling the format of an input.

use std::path::Path;

use anyhow::{Result, bail};
use nearwise::IndexFile;
use nearwise::paged::PagedFile;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Lines,
    Csv,
    Tsv,
    Jsonl,
    Parquet,
    Npy,
    Fvecs,
    Fps,
    Fasta,
}

impl Format {
    pub fn of_name(path: &Path) -> Option<Self> {
        let name = path.to_string_lossy().to_lowercase();
        Some(match Path::new(name.trim_end_matches(".gz")).extension()?.to_str()? {
            "txt" => Self::Lines,
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "parquet" | "pq" => Self::Parquet,
            "npy" => Self::Npy,
            "fvecs" => Self::Fvecs,
            "fps" => Self::Fps,
            "fasta" | "fa" | "faa" | "fas" | "pep" => Self::Fasta,
            _ => return None,
        })
    }

    /// The format that a file's first bytes prove.
    pub fn of_head(head: &[u8]) -> Result<Option<Self>> {
        if head.starts_with(b"PK\x03\x04") {
            bail!("a zip archive, such as .xlsx or .npz, cannot be read; save one table as CSV or one array as .npy");
        }
        if head.starts_with(&IndexFile::MAGIC) || head.starts_with(&PagedFile::MAGIC) {
            bail!("an index cannot be read from a pipe or gzipped; give the path of the file itself");
        }
        // A line of text may begin with these letters too, but not go on with a control character.
        if head.strip_prefix(b"PAR1").is_some_and(|rest| rest.first() == Some(&0x15)) {
            return Ok(Some(Self::Parquet));
        }
        Ok(head.starts_with(b"\x93NUMPY").then_some(Self::Npy).or(head.starts_with(b"#FPS1").then_some(Self::Fps)))
    }
}
