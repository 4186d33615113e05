//! The answer in plain words: whether an index helps, which, and why.

use super::report::{Axiom, Difficulty, Race, Report, Trial, count, figure, percent, roughly, seconds};
use crate::search::{Axioms, Trust};

const NO_HELP: &str = "No index will help: scan, or use eps.";
/// The shares of the items that the best classic index evaluates, up to which data is easy and moderate.
const EASY: f64 = 0.1;
const MODERATE: f64 = 0.6;
/// Fewer items than this need no index, whatever a timing says.
const FEW: usize = 32;
/// A scan that takes no more seconds than this leaves nothing to gain.
const INSTANT: f64 = 3e-6;
/// One that takes more than this does not tie with an index that prunes, unless the timing was disturbed.
const CHEAP: f64 = 1e-4;
/// The speed-ups that count as help. Where nothing is pruned, it must be more than smaller numbers give alone.
const FASTER: f64 = 1.25;
const FASTER_UNPRUNED: f64 = 4.0;

/// Fills in the difficulty, the method and the verdict.
pub fn pronounce(report: &mut Report, axioms: Axioms, is_refuted: bool) {
    let trials = report.families.iter().flat_map(|family| &family.trials);
    let best = trials.min_by(|a, b| a.projected_evaluations.total_cmp(&b.projected_evaluations));
    // Without trials, how often a split fails to decide is the best sign.
    let left = best.map_or(report.branching_share, |best| best.projected_evaluations / report.items as f64);
    let difficulty = match left {
        _ if is_refuted => Difficulty::Hard,
        ..=EASY => Difficulty::Easy,
        ..=MODERATE => Difficulty::Moderate,
        _ => Difficulty::Hard,
    };
    let why = reason(report, best, difficulty);
    (report.method, report.verdict) = match (&report.race, best) {
        _ if is_refuted => ("scan", refutation(report)),
        (Some(_), _) | (_, None) if report.items < FEW => ("scan", "No index is needed for so few items: scan.".into()),
        (Some(race), _) => by_time(report, race, (difficulty, best.is_some()), &why),
        (None, Some(best)) if difficulty != Difficulty::Hard => (best.method, by_calls(report, best, axioms, &why)),
        (None, Some(_)) => ("scan", format!("{NO_HELP} {why}")),
        (None, None) => ("auto", format!("The budget is too small to try an index. {why}")),
    };
    if report.k.is_some() && report.searched_items < report.items && report.verdict.starts_with(NO_HELP) {
        report.verdict += " The budget did not cover a search of all items: if queries have near copies among them, \
                           raise it, or give a radius.";
    }
    report.difficulty = difficulty;
}

fn reason(report: &Report, best: Option<&Trial>, difficulty: Difficulty) -> String {
    let (radius, mean) = (figure(report.radius, 3), figure(report.mean_distance, 3));
    let branching = match report.branching_share {
        0.0 => "no".into(),
        share @ ..0.4 => format!("only {} of", percent(share)),
        share => format!("{} of", percent(share)),
    };
    let split = format!(
        "A query reaches {radius} where the mean distance is {mean}, so {branching} queries enter both halves \
         of a median split"
    );
    let Some(best) = best else { return split + "." };
    let left = percent((best.projected_evaluations / report.items as f64).min(1.0));
    match difficulty {
        Difficulty::Hard => format!("{split}, and even the best classic index evaluates about {left} of the items."),
        _ if report.branching_share > 0.5 => {
            format!(
                "{split}. With many bounds together, the best classic index still evaluates only {left} of the items."
            )
        }
        _ => format!("{split}, and the best classic index evaluates about {left} of the items."),
    }
}

/// The method and the verdict for a built-in metric. `was_tried` says whether the difficulty rests on trials.
fn by_time(
    report: &Report,
    race: &Race,
    (difficulty, was_tried): (Difficulty, bool),
    why: &str,
) -> (&'static str, String) {
    let (method, speedup) = (race.method, race.scan_seconds / race.query_seconds);
    let (times, scan) = (figure(speedup, 2), seconds(race.scan_seconds));
    let (is_hard, is_whole) = (difficulty == Difficulty::Hard, race.items == report.items);
    let sample = if is_whole { String::new() } else { format!(" on a sample of {} items", count(race.items)) };
    if race.scan_seconds <= INSTANT && is_whole && speedup < FASTER_UNPRUNED {
        ("scan", format!("No index is needed: a scan of so few items takes {scan} a query. {why}"))
    } else if speedup >= if is_hard { FASTER_UNPRUNED } else { FASTER } {
        let bounds = if is_hard && was_tried {
            format!(" {method} does better, as it has bounds of its own.")
        } else {
            String::new()
        };
        let gain = format!("answers {times} times as fast as a scan{sample}, and {}", repaid(race.break_even));
        (method, format!("An index helps. {method}, which auto picks, {gain}. {why}{bounds}"))
    } else if !(is_whole || is_hard && was_tried) {
        // An index gains as the items grow, so a tie on a sample says nothing of all.
        ("auto", format!("The budget is too small to time an index on all items: keep auto. {why}"))
    } else if speedup >= FASTER {
        let keep = format!("Keep auto all the same: its {method} is a cheaper scan, {times} times as fast{sample}.");
        (method, format!("{NO_HELP} {why} {keep}"))
    } else if is_hard {
        ("scan", format!("{NO_HELP} {why}"))
    } else if race.scan_seconds > CHEAP && race.evaluations <= EASY * race.items as f64 && method != "scan" {
        let share = percent(race.evaluations / race.items as f64);
        let doubt = "but was timed no faster than a scan: the machine may be busy";
        (
            method,
            format!("An index should help. {method}, which auto picks, evaluates {share} of the items, {doubt}. {why}"),
        )
    } else {
        let cheap = format!("these distances are so cheap that a scan, at {scan} a query, is as fast");
        ("scan", format!("No index is needed: {cheap}. {why}"))
    }
}

fn by_calls(report: &Report, best: &Trial, axioms: Axioms, why: &str) -> String {
    let is_directed = report.violations.iter().any(|violation| violation.axiom == Axiom::Symmetry);
    let proviso = match axioms.trust {
        Trust::Proved => "",
        _ if is_directed && !axioms.directed => " The function is not symmetric, so it must be assumed a quasimetric.",
        Trust::None => " That holds only if the function is a metric. The sample agrees, but you must assume it.",
        Trust::Claimed => "",
    };
    format!(
        "An index helps. {} needs about {} evaluations a query where a scan needs {}, and {}. {why}{proviso}",
        best.label(),
        roughly(best.projected_evaluations),
        count(report.items),
        repaid(best.break_even),
    )
}

fn repaid(break_even: Option<f64>) -> String {
    match break_even {
        Some(..=1.0) => "repays its build at once".into(),
        Some(queries) => format!("repays its build after about {} queries", roughly(queries)),
        None => "does not repay its build".into(),
    }
}

fn refutation(report: &Report) -> String {
    let broken = report.violations.iter().rfind(|violation| violation.axiom != Axiom::Symmetry);
    let shown = broken.or(report.violations.first()).map_or_else(String::new, |v| format!(" {}.", v.description));
    format!("No index is safe: scan. The function is not a metric, so an index would lose answers.{shown}")
}
