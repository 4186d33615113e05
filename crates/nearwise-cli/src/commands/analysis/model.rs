//! `nearwise model`: a subcommand for each model, and a flag for each of its inputs.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};
use nearwise::analysis::models::{Figure, INPUTS, MODELS, evaluate};

use crate::arguments::unshield;

pub struct Model {
    name: &'static str,
    inputs: Vec<(&'static str, Vec<f64>)>,
    json: bool,
}

impl clap::Subcommand for Model {
    fn augment_subcommands(command: Command) -> Command {
        let numbers = |list: &str| {
            let Ok(list) = unshield(list);
            list.split(',').map(|number| number.trim().parse()).collect::<Result<Vec<f64>, _>>()
        };
        let flag = |name: &'static str| {
            let help = INPUTS.iter().find(|input| input.0 == name).map(|input| input.1).unwrap_or_default();
            let is_list = matches!(name, "distances" | "counts" | "shares" | "entered");
            let flag = Arg::new(name).long(name.replace('_', "-")).short((name == "n").then_some('n')).help(help);
            flag.value_name(if is_list { "LIST" } else { "NUMBER" }).value_parser(numbers)
        };
        let json =
            Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print one JSON object, with all digits");
        let subcommands = MODELS
            .iter()
            .map(|model| Command::new(model.name).about(model.summary).args(model.inputs().map(flag)).arg(&json));
        command.subcommands(subcommands)
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        MODELS.iter().any(|model| model.name == name)
    }
}

impl clap::FromArgMatches for Model {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let chosen = MODELS.iter().find_map(|model| Some((model, matches.subcommand_matches(model.name)?)));
        let (model, matches) = chosen.ok_or_else(|| clap::Error::new(clap::error::ErrorKind::MissingSubcommand))?;
        let inputs = model.inputs().filter_map(|name| Some((name, matches.get_one(name).cloned()?))).collect();
        Ok(Self { name: model.name, inputs, json: matches.get_flag("json") })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|model| *self = model)
    }
}

impl Model {
    pub fn run(&self) -> Result<()> {
        let figures =
            evaluate(self.name, &Vec::from_iter(self.inputs.iter().map(|(name, values)| (*name, &values[..]))))?;
        let mut out = std::io::stdout().lock();
        if self.json {
            let value = |figure| match figure {
                Figure::Whole(value) if value < u64::MAX as f64 => (value as u64).into(),
                Figure::Real(value) | Figure::Whole(value) => value.into(),
                Figure::Word(word) => serde_json::Value::from(word),
            };
            let object = serde_json::Value::from_iter(figures.into_iter().map(|(name, figure)| (name, value(figure))));
            return Ok(writeln!(out, "{object}")?);
        }
        let width = figures.iter().map(|figure| figure.0.len()).max().filter(|_| out.is_terminal()).unwrap_or(0);
        for (name, figure) in figures {
            let value = match figure {
                Figure::Real(value) => six_digits(value),
                Figure::Whole(value) => value.to_string(),
                Figure::Word(word) => word.into(),
            };
            writeln!(out, "{name:width$}\t{value}")?;
        }
        Ok(())
    }
}

/// As C's `%#.6g`, without a bare point.
fn six_digits(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        _ if value == 0.0 => "0".into(),
        Some((_, power @ -4..=5)) => format!("{value:.*}", (5 - power) as usize),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific,
    }
}
