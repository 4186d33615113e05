//! What the readers see of `--skip-invalid`, which is declared with the options of the index.

use clap::{ArgMatches, Command, Error};

#[derive(Clone)]
pub struct Skipping(pub bool);

impl clap::Args for Skipping {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl clap::FromArgMatches for Skipping {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        Ok(Self(matches!(matches.try_get_one("skip_invalid"), Ok(Some(true)))))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
