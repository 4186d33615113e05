//! The options that trade exactness for work.

use nearwise::Request;

#[derive(clap::Args)]
#[command(next_help_heading = "Approximation")]
pub struct Approximating {
    /// Let each distance be up to 1 + EPS times the true one of its rank
    #[arg(long, value_name = "EPS", default_value_t = 0.0, allow_negative_numbers = true)]
    eps: f64,
    /// With -k, stop once the last hit is probably near enough for EPS; wrong for about this share of queries at most
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, allow_negative_numbers = true)]
    delta: f64,
    /// Stop each query after this many distances; for the scan and the classic methods
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    budget: Option<u64>,
}

impl Approximating {
    pub fn apply<'a>(&self, request: Request<'a>) -> Request<'a> {
        self.budget.into_iter().fold(request.eps(self.eps).delta(self.delta), Request::budget)
    }
}
