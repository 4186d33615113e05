//! Choosing how long the scanned codes are, by trying lengths on a sample.

use super::GUIDE;
use super::coding::Coding;
use super::projection::{Learner, Projection, ROUNDS};
use crate::error::Result;
use crate::kernel::floats::{Norm, Points, cross};
use crate::search::Context;
use crate::tuned::points::{Source, sample};

/// The rows that lengths are tried on, and how many of them act as queries.
const TRIAL: usize = 2048;
const ASKERS: usize = 64;
const LENGTHS: [usize; 14] = [16, 32, 48, 64, 80, 96, 128, 160, 192, 224, 256, 320, 384, 512];

pub struct Design {
    pub guide: Projection,
    /// To the head. `None` where nothing shorter than the point itself is worth scanning.
    pub projection: Option<Projection>,
    pub head_coding: Coding,
    pub full_coding: Option<Coding>,
}

/// Roughly the cycles that scanning a head of this length takes, for one row and query.
pub fn head_work(length: usize) -> f64 {
    (length + 12) as f64 / 100.0
}

/// Roughly the cycles that testing one full code takes.
pub fn full_work(width: usize) -> u64 {
    40 + width as u64 / 10
}

/// With the full codes, a head takes well under half the memory of float32 rows.
fn lengths(width: usize) -> impl Iterator<Item = usize> {
    LENGTHS
        .into_iter()
        .filter(move |&length| 5 * length <= 3 * width && length + width.next_multiple_of(64) + 32 <= 2 * width)
}

fn lessons(rows: usize, width: usize) -> usize {
    (4 * width).clamp(512, 3072).min(rows)
}

impl Design {
    /// Roughly its cycles.
    pub fn price(rows: usize, width: usize) -> u64 {
        let axes = lengths(width).last().unwrap_or(GUIDE);
        (ROUNDS * width * axes * (lessons(rows, width) / 10 + axes / 4) + TRIAL.min(rows) * width * 30) as u64
    }

    pub fn new(source: &dyn Source, seed: u64, cx: &Context) -> Result<Self> {
        let (norm, width) = (source.norm(), source.width());
        let draw = |count, seed| {
            let mut points = Points::padded(width);
            source.place(&sample(source.rows(), count, seed), &mut points);
            points
        };
        let (learner, trial) = (Learner::new(norm, draw(lessons(source.rows(), width), seed)), draw(TRIAL, !seed));
        let askers = trial.count.min(ASKERS);
        let measures = |points: &Points| {
            let mut out = Vec::new();
            cross(cx.level, Some(norm), &points.blocks(0..askers), points, &mut out);
            (0..askers).map(move |asker| {
                let others = out[asker / 16 * trial.count..][..trial.count].iter().enumerate();
                others.filter(|other| other.0 != asker).map(|other| other.1.0[asker % 16]).collect::<Vec<_>>()
            })
        };
        // The nearest of a sample stands for a query's reach before it has met all its neighbours.
        let reaches: Vec<_> = measures(&trial).map(|all| all.into_iter().fold(f32::MAX, f32::min)).collect();
        let survival = |heads: &Points| {
            let survivors =
                measures(heads).zip(&reaches).map(|(all, reach)| all.iter().filter(|&m| m <= reach).count());
            survivors.sum::<usize>() as f64 / (askers * trial.count).max(1) as f64
        };

        // Pools are made for one length, while any leading axes of the other norms serve as they are.
        let learn = |count| learner.axes(count, seed, cx);
        let nested = (norm != Norm::One).then(|| learn(lengths(width).last().unwrap_or(GUIDE))).transpose()?;
        let axes = |count| nested.clone().map_or_else(|| learn(count), Ok);
        let guide = Projection::new(cx.level, norm, &axes(GUIDE)?, GUIDE);
        // Boxes round whole chunks let far more through than the guide itself.
        let visited = survival(&guide.apply(cx.level, &trial)).sqrt().max(0.05);
        let (mut least, mut best) = (visited * head_work(width), None);
        for length in lengths(width).filter(|&length| norm != Norm::One || length.is_power_of_two()) {
            if visited * head_work(length) >= least {
                break;
            }
            let axes = axes(length)?;
            let (mut crossed, mut heads) = (Vec::new(), Points::padded(length));
            cross(cx.level, None, &axes.blocks(0..length), &trial, &mut crossed);
            heads.set_crossed(&crossed, trial.count);
            let work = visited * head_work(length) + survival(&heads) * full_work(width) as f64;
            if work < least {
                (least, best) = (work, Some((axes, heads)));
            }
            cx.poll()?;
        }

        let whole = Coding::fit(norm, &trial);
        Ok(match best {
            None => Self { guide, projection: None, head_coding: whole, full_coding: None },
            Some((axes, heads)) => Self {
                guide,
                projection: Some(Projection::new(cx.level, norm, &axes, heads.width)),
                head_coding: Coding::fit(norm, &heads),
                full_coding: Some(whole),
            },
        })
    }
}
