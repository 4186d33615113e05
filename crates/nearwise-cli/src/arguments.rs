//! Letting a query begin with a minus sign, as `-33.9,151.2` does.
//!
//! clap takes anything else than one negative number for an option, unless told to take all later options for queries.
//! So such an argument passes it behind a NUL, which no real argument can hold.

use std::convert::Infallible;
use std::ffi::OsString;

const SHIELD: char = '\0';

/// The process's arguments, with the negative queries shielded.
pub fn shielded(command: &clap::Command) -> Vec<OsString> {
    let mut arguments = Vec::from_iter(std::env::args_os());
    let Some(command) = arguments.get(1).and_then(|name| command.find_subcommand(name)) else { return arguments };
    let mut wanting_values = Vec::new();
    for option in command.get_arguments().filter(|option| option.get_action().takes_values()) {
        let long = option.get_long().into_iter().chain(option.get_all_aliases().unwrap_or_default());
        let spellings = long.map(|name| format!("--{name}")).chain(option.get_short().map(|name| format!("-{name}")));
        wanting_values.extend(spellings.map(OsString::from));
    }
    for at in 3..arguments.len() {
        if let Some(argument) = arguments[at].to_str()
            && argument.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || c == '.'))
            && !wanting_values.contains(&arguments[at - 1])
            && arguments[at - 1] != "--"
        {
            arguments[at] = format!("{SHIELD}{argument}").into();
        }
    }
    arguments
}

pub fn unshield(argument: &str) -> Result<String, Infallible> {
    Ok(argument.trim_start_matches(SHIELD).into())
}
