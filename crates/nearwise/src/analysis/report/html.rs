//! The report as one page that needs no other file and runs no script. The template escapes all text.

use askama::Template;

use super::plot::{Axis, BOTTOM, LEFT, Plot, RIGHT, TOP};
use super::{Family, Report, count, figure, percent};

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    headline: &'a str,
    reasons: &'a str,
    plots: Vec<Plot>,
    is_document: bool,
    /// The left, top, right and bottom of the plotting area.
    area: [f64; 4],
}

impl Report {
    /// One self-contained page, with plots.
    pub fn to_html(&self) -> String {
        self.page(true)
    }

    /// The same as one element, for a notebook or another page. Its styles reach nothing outside it.
    pub fn to_html_fragment(&self) -> String {
        self.page(false)
    }

    fn page(&self, is_document: bool) -> String {
        let (headline, reasons) =
            self.verdict.split_at(self.verdict.find(". ").map_or(self.verdict.len(), |end| end + 1));
        let plots = [Some(self.distances()), Some(self.tails()), self.cost_by_radius(), self.cost_by_size()];
        let plots = plots.into_iter().flatten().collect();
        let page = Page { report: self, headline, reasons, plots, is_document, area: [LEFT, TOP, RIGHT, BOTTOM] };
        page.render().expect("the template only prints")
    }

    fn distances(&self) -> Plot {
        let (edges, counts) = (&self.histogram.edges, &self.histogram.counts);
        let shares = || counts.iter().map(|&pairs| pairs as f64 / self.sampled_pairs as f64);
        let caption =
            "An index prunes by differences between distances. It needs them to spread much wider than the radius.";
        let x = Axis::linear([0.0, edges[0], edges[edges.len() - 1], self.radius]).padded(0.0, 0.02);
        let y = Axis::linear(shares().chain([0.0])).padded(0.0, 0.05);
        let mut plot = Plot::new(("Distances", caption.into()), ("distance", x), ("share of pairs", y), percent);
        edges
            .windows(2)
            .zip(shares())
            .filter(|bin| bin.1 > 0.0)
            .for_each(|(bin, share)| plot.bar(bin[0], bin[1], share));
        plot.mark(self.radius, "query radius");
        plot
    }

    fn tails(&self) -> Plot {
        let (curve, radius) = (&self.concentration, self.pruning_radius.unwrap_or(self.radius));
        let caption = "The items that lie at least ε to one side of a pivot's median. Where this has fallen to nothing \
                       before the radius, every query enters both halves of a split.";
        let x = Axis::linear(curve.eps.iter().copied().chain([radius])).padded(0.0, 0.04);
        let name = if self.pruning_radius.is_some() { "ε, in the true metric" } else { "ε" };
        let mut plot = Plot::new(
            ("Concentration", caption.into()),
            (name, x),
            ("share of items", Axis::linear([0.0, 0.52])),
            percent,
        );
        plot.line("single", "", curve.eps.iter().copied().zip(curve.alpha.iter().map(|alpha| alpha.min(0.5))));
        plot.mark(radius, "query radius");
        plot
    }

    /// The points of all families, if they make lines.
    fn points(&self, curve: fn(&Family) -> &[(f64, f64)]) -> Option<Vec<(f64, f64)>> {
        let curves = || self.families.iter().map(curve);
        curves().any(|points| points.len() > 1).then(|| curves().flatten().copied().collect())
    }

    fn cost_by_radius(&self) -> Option<Plot> {
        let (points, items) = (self.points(|family| &family.by_radius)?, self.tried_items as f64);
        let caption = format!(
            "On a sample of {} items, at the query's radius and at those that retrieve from 0.01% to 10%.",
            count(self.tried_items)
        );
        let x = Axis::linear(points.iter().map(|point| point.0).chain([self.radius])).padded(0.04, 0.04);
        let y = Axis::linear(points.iter().map(|point| point.1 / items).chain([0.0, 1.0])).padded(0.0, 0.04);
        let mut plot =
            Plot::new(("Cost against radius", caption), ("radius", x), ("share of items evaluated", y), percent);
        plot.line("scan", "scan", [(f64::MIN, 1.0), (f64::MAX, 1.0)].into_iter());
        for (family, usual) in self.families.iter().filter_map(|family| Some((family, family.trials.first()?))) {
            plot.line(family.name, usual.method, family.by_radius.iter().map(|&(radius, cost)| (radius, cost / items)));
        }
        plot.mark(self.radius, "query radius");
        Some(plot)
    }

    fn cost_by_size(&self) -> Option<Plot> {
        let points = self.points(|family| &family.by_size)?;
        let sizes = || points.iter().map(|point| point.0);
        let caption = "Both axes are logarithmic, so a slope is an exponent of n. The flatter a line, the more its \
                       index gains as the data grows.";
        let x = Axis::log(sizes()).padded(0.06, 0.06);
        let y = Axis::log(points.iter().map(|point| point.1).chain(sizes())).padded(0.06, 0.04);
        let mut plot =
            Plot::new(("Cost against size", caption.into()), ("items", x), ("evaluations for a query", y), |cost| {
                if cost >= 1000.0 { figure(cost / 1000.0, 3) + "k" } else { figure(cost, 3) }
            });
        let ends = [sizes().fold(f64::MAX, f64::min), sizes().fold(0.0, f64::max)];
        plot.line("scan", "scan", ends.into_iter().map(|size| (size, size)));
        for (family, usual) in self.families.iter().filter_map(|family| Some((family, family.trials.first()?))) {
            plot.line(family.name, usual.method, family.by_size.iter().copied());
        }
        Some(plot)
    }
}
