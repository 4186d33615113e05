//! The words and tables that the terminal and the page share, and their plain form.

use std::fmt;

use super::{Axiom, Difficulty, Family, Report, Violation, Workload, count, figure, percent, roughly, seconds};

const WIDTH: usize = 100;

pub struct Fact {
    pub label: &'static str,
    pub value: String,
    pub meaning: String,
}

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    fn new<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        Self { header: header.map(String::from).into(), rows: rows.into_iter().map(Vec::from).collect() }
    }
}

fn or_dash(value: Option<f64>, shown: impl Fn(f64) -> String) -> String {
    value.map_or_else(|| "-".into(), shown)
}

impl Difficulty {
    /// `easy`, `moderate` or `hard`.
    pub fn name(self) -> &'static str {
        ["easy", "moderate", "hard"][self as usize]
    }
}

impl Violation {
    pub(super) fn heading(&self) -> &'static str {
        match self.axiom {
            Axiom::Identity => "An item is not at 0 from itself",
            Axiom::Symmetry => "The distance is not symmetric",
            Axiom::Triangle => "The triangle inequality fails",
        }
    }

    pub(super) fn shown(&self) -> Vec<(usize, &str)> {
        self.positions.iter().copied().zip(self.items.iter().map(String::as_str)).collect()
    }
}

impl Report {
    pub(super) fn setting(&self) -> String {
        let asker = self.queries.map_or("items as queries".into(), |queries| match queries {
            1 => "1 query".into(),
            _ => format!("{} queries", count(queries)),
        });
        let question =
            self.k.map_or_else(|| format!("radius {}", figure(self.radius, 6)), |k| format!("k = {}", count(k)));
        format!("{} items, {}, {question}, {asker}", count(self.items), self.metric)
    }

    pub(super) fn facts(&self) -> Vec<Fact> {
        let fact = |label, value, meaning: &str| Fact { label, value, meaning: meaning.into() };
        let scaled = if self.searched_items < self.items { ", scaled from a sample" } else { "" };
        let infinite = Some(self.unreachable_share).filter(|&share| share > 0.0);
        let infinite = infinite.map(|share| format!("; {} are infinite", percent(share))).unwrap_or_default();
        let radius =
            if self.k.is_some() { format!("median distance to the k-th neighbour{scaled}") } else { "as asked".into() };
        let dimension = |value| or_dash(value, |dimension| figure(dimension, 3));
        let (workload, queries) = match self.workload {
            Workload::Inner => ("inner", "most queries equal some item"),
            Workload::Outer => ("outer", "most queries are new points"),
        };
        let deviation = format!("standard deviation {}{infinite}", figure(self.standard_deviation, 3));
        let repeats = format!("{} repeat an earlier item", percent(self.duplicates as f64 / self.items as f64));
        vec![
            fact("Mean distance", figure(self.mean_distance, 3), &deviation),
            fact("Nearest neighbour", figure(self.median_nn, 3), &format!("median over the queries{scaled}")),
            fact("Query radius", figure(self.radius, 3), &radius),
            fact("Branching", percent(self.branching_share), "of queries enter both halves of a median split"),
            fact("Intrinsic dimension", dimension(self.intrinsic_dimension), "mean² / 2 variance"),
            fact("Local dimension", dimension(self.local_dimension), "from the distances to neighbours"),
            fact("Duplicates", count(self.duplicates), &repeats),
            fact("Workload", workload.into(), queries),
        ]
    }

    /// Why a built-in metric's violations do no harm.
    pub(super) fn reassurance(&self) -> Option<&'static str> {
        let words = "Indexes prune this distance through a true metric, so their answers are exact. The dimensions, \
                     the concentration and the models are of that one.";
        let is_allowed_for = self.race.is_some() && !self.violations.is_empty();
        let plain = is_allowed_for.then_some("Indexes allow for this, so their answers are exact.");
        self.pruning_radius.map(|_| words).or(plain)
    }

    pub(super) fn radii_table(&self) -> Table {
        let rows = self.radii.iter().map(|row| {
            [
                percent(row.share),
                figure(row.radius, 4),
                percent(row.retrieved),
                roughly(row.retrieved * self.items as f64),
            ]
        });
        Table::new(["To retrieve", "Radius", "It retrieves", "Items"], rows)
    }

    pub(super) fn race_table(&self) -> Option<Table> {
        let race = self.race.as_ref()?;
        let auto = [
            format!("auto: {}", race.method),
            seconds(race.query_seconds),
            seconds(race.build_seconds),
            or_dash(race.break_even, |queries| roughly(queries.max(1.0))),
        ];
        let scan = ["scan".into(), seconds(race.scan_seconds), "-".into(), "-".into()];
        Some(Table::new(["Method", "Query", "Build", "Break-even"], [auto, scan]))
    }

    pub(super) fn family_table(&self, family: &Family) -> Table {
        let power = |exponent: Option<f64>| or_dash(exponent, |exponent| format!("{exponent:.2}"));
        let rows = family.trials.iter().map(|trial| {
            [
                trial.label(),
                figure(trial.evaluations, 3),
                roughly(trial.projected_evaluations),
                power(trial.exponent),
                power(trial.model_exponent),
                or_dash(trial.break_even, roughly),
            ]
        });
        Table::new(["Method", "Sample", "All items", "Exponent", "Model", "Break-even"], rows)
    }

    pub(super) fn trials_note(&self) -> String {
        if self.families.is_empty() {
            return "None is safe, so none was tried.".into();
        } else if self.families.iter().all(|family| family.trials.is_empty()) {
            return "None was tried.".into();
        }
        format!(
            "Evaluations for a query, counted on a sample of {} items and estimated for all {}. The exponent of n \
             was measured, beside the model's. Break-even is the queries that repay a build. Rows with options \
             follow the model's advice.",
            count(self.tried_items),
            count(self.items)
        )
    }

    pub(super) fn method_note(&self) -> String {
        let race = self
            .race
            .as_ref()
            .map(|race| format!(" Times are of a batch of {} on {} items.", count(race.queries), count(race.items)));
        format!(
            "From {} evaluations of a budget of {}{}. The histogram has {} pairs, and neighbours were sought among {} \
             items.{}",
            count(self.evaluations as usize),
            count(self.budget as usize),
            if self.complete { "" } else { ", which ran out before the last trials" },
            count(self.sampled_pairs),
            count(self.searched_items),
            race.unwrap_or_default(),
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        writeln!(f, "{name}{}\nDifficulty: {}\n", self.setting(), self.difficulty.name())?;
        wrapped(f, "", &self.verdict)?;
        for violation in &self.violations {
            writeln!(f, "\n{}: {}", violation.heading(), violation.description)?;
            violation.shown().iter().try_for_each(|(position, item)| writeln!(f, "  {position}: {item}"))?;
        }
        self.reassurance().map_or(Ok(()), |words| writeln!(f).and_then(|()| wrapped(f, "", words)))?;
        writeln!(f)?;
        self.facts()
            .iter()
            .try_for_each(|fact| writeln!(f, "{:<20}{:>10}  {}", fact.label, fact.value, fact.meaning))?;
        for table in [self.radii_table()].iter().chain(&self.race_table()) {
            writeln!(f)?;
            aligned(f, table, "", 0)?;
        }
        writeln!(f)?;
        wrapped(f, "", &format!("Classic indexes. {}", self.trials_note()))?;
        let trials = self.families.iter().flat_map(|family| &family.trials);
        let longest = trials.map(|trial| trial.label().len()).max().unwrap_or(0);
        for family in &self.families {
            writeln!(f, "\n{}", family.name)?;
            wrapped(f, "  ", &family.advice)?;
            aligned(f, &self.family_table(family), "  ", longest)?;
        }
        writeln!(f)?;
        wrapped(f, "", &self.method_note())
    }
}

fn wrapped(f: &mut fmt::Formatter<'_>, indent: &str, text: &str) -> fmt::Result {
    let mut line = String::new();
    for word in text.split(' ') {
        if !line.is_empty() && indent.len() + line.len() + word.len() > WIDTH {
            writeln!(f, "{indent}{}", std::mem::take(&mut line).trim_end())?;
        }
        line.extend([word, " "]);
    }
    writeln!(f, "{indent}{}", line.trim_end())
}

/// The first column to the left and at least `least` wide, and the others to the right.
fn aligned(f: &mut fmt::Formatter<'_>, table: &Table, indent: &str, least: usize) -> fmt::Result {
    let rows = || [&table.header].into_iter().filter(|_| !table.rows.is_empty()).chain(&table.rows);
    let width = |column: usize| rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
    rows().try_for_each(|row| {
        write!(f, "{indent}{:<1$}", row[0], width(0).max(least))?;
        (1..row.len()).try_for_each(|column| write!(f, "  {:>1$}", row[column], width(column)))?;
        writeln!(f)
    })
}
