//! The command, run as a user runs it.

mod analysis;
mod arrays;
mod files;
mod fuzz;
mod joins;
mod methods;
mod numbers;
mod output;
mod paged;
mod peptides;
mod sets;
mod tables;
mod text;
mod typed;

use std::path::PathBuf;

use assert_cmd::cargo::cargo_bin_cmd;

/// A folder to run in.
struct Folder(tempfile::TempDir);

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| std::fs::write(folder.path(name), bytes).unwrap());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn feed(&self, arguments: &str, input: &[u8]) -> Run {
        let mut command = cargo_bin_cmd!("nearwise");
        let done = command.current_dir(&self.0).args(arguments.split(' ')).write_stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: done.status.code().unwrap(), out: text(done.stdout), err: text(done.stderr) }
    }

    fn run(&self, arguments: &str) -> Run {
        self.feed(arguments, b"")
    }
}

impl Run {
    /// The rows under the header, with spaces for tabs.
    #[track_caller]
    fn rows(&self) -> Vec<String> {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out.lines().skip(1).map(|line| line.replace('\t', " ")).collect()
    }

    #[track_caller]
    fn says(&self, words: &[&str]) -> &Self {
        words.iter().for_each(|word| assert!(self.err.contains(word), "no {word:?} in {}", self.err));
        self
    }

    #[track_caller]
    fn fails(&self, status: i32, words: &[&str]) {
        assert_eq!((self.status, &*self.out), (status, ""), "{}", self.err);
        self.says(words);
    }
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
