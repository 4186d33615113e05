//! The options that were typed, as an index remembers some of them and refuses others.

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, ValueEnum};

use crate::readers::Reading;
use crate::readers::cells::Notation;
use crate::usage;

/// The options that pick the items' columns, and the others that say how items are written.
const PICKING: [&str; 4] = ["column", "columns", "lat", "lon"];
const WRITING: [&str; 4] = ["id", "bits", "split", "trim"];

/// Each option's name in the code, and its values. It must be a command's first field, as clap takes away what it reads.
pub struct Given(Vec<(String, Vec<String>)>);

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let typed =
            matches.ids().map(|id| id.as_str()).filter(|id| matches.value_source(id) == Some(ValueSource::CommandLine));
        let values =
            |id| matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy().into()).collect();
        Ok(Self(typed.map(|id| (id.into(), values(id))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Given {
    pub fn has(&self, id: &str) -> bool {
        self.0.iter().any(|option| option.0 == id)
    }

    pub fn without(&self, id: &str) -> Self {
        Self(self.0.iter().filter(|option| option.0 != id).cloned().collect())
    }

    pub(super) fn names_columns(&self) -> bool {
        PICKING.iter().any(|id| self.has(id))
    }

    /// Those of the options for reading that `keep` takes, as arguments.
    fn arguments(&self, keep: impl Fn(&str) -> bool) -> Vec<String> {
        let (command, mut arguments) = (Self::command(), Vec::new());
        for (id, values) in self.0.iter().filter(|option| keep(&option.0)) {
            let Some(option) = command.get_arguments().find(|option| option.get_id() == id) else { continue };
            let name = option.get_long().expect("every option has a long name");
            let takes_values = option.get_action().takes_values();
            arguments.extend(
                values.iter().map(|value| if takes_values { format!("--{name}={value}") } else { format!("--{name}") }),
            );
        }
        arguments
    }

    pub(super) fn to_remember(&self, notation: Option<Notation>) -> Vec<String> {
        let mut arguments = self.arguments(|id| PICKING.contains(&id) || WRITING.contains(&id));
        arguments.extend(
            notation.and_then(|notation| notation.to_possible_value()).map(|name| format!("--as={}", name.get_name())),
        );
        arguments
    }

    /// The options for reading, with the remembered ones where these are silent.
    pub(super) fn reading(&self, remembered: &[String]) -> Result<Reading> {
        let is_kept = |argument: &&String| {
            let name = argument.trim_start_matches('-').split('=').next().unwrap_or_default();
            match name {
                "as" => !self.has("notation"),
                "bits" if self.has("notation") => false,
                _ if PICKING.contains(&name) => !self.names_columns(),
                _ => WRITING.contains(&name) && !self.has(name),
            }
        };
        let arguments = remembered.iter().filter(is_kept).cloned().chain(self.arguments(|_| true));
        let reading = Self::command().try_get_matches_from(arguments).and_then(|all| Reading::from_arg_matches(&all));
        reading.map_err(|error| usage(format!("the options do not suit those of the index: {}", error.kind())))
    }

    fn command() -> Command {
        let skipping = Arg::new("skip_invalid").long("skip-invalid").action(ArgAction::SetTrue);
        Reading::augment_args(Command::new("nearwise").no_binary_name(true).arg(skipping))
    }
}
