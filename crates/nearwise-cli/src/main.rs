//! The `nearwise` command.

mod arguments;
mod commands;
mod progress;
mod readers;
mod terminal;
mod writers;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Exact similarity search in any metric space.
#[derive(Parser)]
#[command(name = "nearwise", version, max_term_width = 110)]
enum Command {
    Search(Box<commands::search::Search>),
    #[command(flatten)]
    Joins(commands::joins::Joins),
    #[command(flatten)]
    Files(commands::files::Files),
    #[command(flatten)]
    Analysis(commands::analysis::Analysis),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse_from(arguments::shielded(&Command::command())) {
        Command::Search(search) => search.run(),
        Command::Joins(joins) => joins.run(),
        Command::Files(files) => files.run(),
        Command::Analysis(analysis) => analysis.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "nearwise", &mut script);
            std::io::stdout().write_all(&script).map_err(Into::into)
        }
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    terminal::note(format!("error: {error:#}"));
    ExitCode::from(if matches!(error.downcast_ref(), Some(nearwise::Error::Usage(_))) { 2 } else { 1 })
}

/// An error in how the command was called, which exits with status 2.
fn usage(message: impl Into<String>) -> anyhow::Error {
    nearwise::Error::Usage(message.into()).into()
}
