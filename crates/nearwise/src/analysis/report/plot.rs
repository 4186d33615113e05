//! Placing the axes, bars and lines of a plot. The template draws them, and the style sheet colours them.

use super::figure;

/// The edges of the plotting area, in a view of 420 by 270.
pub const LEFT: f64 = 54.0;
pub const RIGHT: f64 = 404.0;
pub const TOP: f64 = 26.0;
pub const BOTTOM: f64 = 226.0;

#[derive(Clone, Copy)]
pub struct Axis {
    low: f64,
    high: f64,
    is_log: bool,
}

impl Axis {
    pub fn linear(values: impl IntoIterator<Item = f64>) -> Self {
        let values = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low < high {
            (low, high)
        } else if low == high {
            (low, low + low.abs().max(1.0))
        } else {
            (0.0, 1.0)
        };
        Self { low, high, is_log: false }
    }

    pub fn log(values: impl IntoIterator<Item = f64>) -> Self {
        Self { is_log: true, ..Self::linear(values.into_iter().map(f64::log10)) }
    }

    /// With this share of its length added below and above.
    pub fn padded(self, below: f64, above: f64) -> Self {
        let length = self.high - self.low;
        Self { low: self.low - below * length, high: self.high + above * length, ..self }
    }

    /// From 0 to 1 along the axis.
    fn place(self, value: f64) -> f64 {
        (((if self.is_log { value.log10() } else { value }) - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Up to six round values.
    fn ticks(self) -> Vec<f64> {
        if self.is_log {
            let within = |steps: &[f64]| {
                let decades = self.low.floor() as i32..=self.high.ceil() as i32;
                let all = decades.flat_map(|decade| steps.iter().map(move |step| step * 10_f64.powi(decade)));
                Vec::from_iter(all.filter(|tick| (self.low..=self.high).contains(&tick.log10())))
            };
            let mut choices = [&[1.0, 2.0, 5.0][..], &[1.0, 3.0]].into_iter().map(within);
            return choices.find(|ticks| ticks.len() <= 6).unwrap_or_else(|| within(&[1.0]));
        }
        let least = (self.high - self.low) / 5.5;
        let unit = 10_f64.powf(least.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().map(|step| step * unit).find(|&step| step >= least).unwrap_or(10.0 * unit);
        let ticks = (0..6).map(|tick| ((self.low / step).ceil() + f64::from(tick)) * step);
        ticks.filter(|&tick| tick <= self.high + step * 1e-9).collect()
    }
}

pub struct Label {
    pub at: f64,
    pub text: String,
}

pub struct Line {
    /// Its class in the style sheet, and its name in the legend.
    pub class: &'static str,
    pub name: &'static str,
    pub points: Vec<(f64, f64)>,
    pub has_dots: bool,
}

pub struct Plot {
    pub title: &'static str,
    pub caption: String,
    pub x_name: &'static str,
    pub y_name: &'static str,
    pub x_ticks: Vec<Label>,
    pub y_ticks: Vec<Label>,
    /// The left, top, width and height of each.
    pub bars: Vec<[f64; 4]>,
    pub lines: Vec<Line>,
    pub mark: Option<Label>,
    x: Axis,
    y: Axis,
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

impl Plot {
    pub fn new(
        (title, caption): (&'static str, String),
        (x_name, x): (&'static str, Axis),
        (y_name, y): (&'static str, Axis),
        y_text: fn(f64) -> String,
    ) -> Self {
        let (x_ticks, y_ticks, bars, lines) = Default::default();
        let mut plot = Self { title, caption, x_name, y_name, x_ticks, y_ticks, bars, lines, mark: None, x, y };
        plot.x_ticks =
            x.ticks().into_iter().map(|tick| Label { at: plot.across(tick), text: figure(tick, 6) }).collect();
        plot.y_ticks = y.ticks().into_iter().map(|tick| Label { at: plot.down(tick), text: y_text(tick) }).collect();
        plot
    }

    fn across(&self, value: f64) -> f64 {
        tenths(LEFT + self.x.place(value) * (RIGHT - LEFT))
    }

    fn down(&self, value: f64) -> f64 {
        tenths(BOTTOM - self.y.place(value) * (BOTTOM - TOP))
    }

    /// However low a bar is, it shows.
    pub fn bar(&mut self, from: f64, to: f64, height: f64) {
        let (left, right, top) = (self.across(from), self.across(to), self.down(height).min(BOTTOM - 1.0));
        let gap = ((right - left) / 10.0).min(1.0);
        self.bars.push([left + gap, top, (right - left - 2.0 * gap).max(1.0), BOTTOM - top].map(tenths));
    }

    pub fn line(&mut self, class: &'static str, name: &'static str, points: impl Iterator<Item = (f64, f64)>) {
        let points = Vec::from_iter(points.map(|(x, y)| (self.across(x), self.down(y))));
        self.lines.push(Line { class, name, has_dots: class != "scan" && points.len() < 10, points });
    }

    pub fn mark(&mut self, value: f64, name: &str) {
        self.mark = Some(Label { at: self.across(value), text: format!("{name} {}", figure(value, 3)) });
    }
}

impl Label {
    /// How a label over the plot stays inside the view.
    pub fn anchor(&self) -> &'static str {
        match self.at {
            at if at < LEFT + 30.0 => "start",
            at if at > RIGHT - 60.0 => "end",
            _ => "middle",
        }
    }
}
