//! The recurrence of all trees: `T(n) = c + sum q_i T(p_i n)`, whose solution is a power of `n`.

use crate::error::{Result, require};

/// The most children of a node.
pub(super) const MAX_ARITY: usize = 1 << 16;

/// A node that every level of a tree repeats.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    price: f64,
    /// Each child's share of the items and the chance that a query enters it, the largest last.
    children: Vec<(f64, f64)>,
}

impl Node {
    /// A node that costs `price` distances, and whose child `i` holds `shares[i]` of its items and is entered with the
    /// chance `entered[i]`. The price is 1 for a ring tree, and the number of centres for a hyperplane tree.
    pub fn new(price: f64, shares: &[f64], entered: &[f64]) -> Result<Self> {
        require!((0.0..f64::INFINITY).contains(&price), "the price of a node must be a number, 0 or more");
        require!(shares.len() == entered.len(), "shares and entered must have one value for each child");
        require!((shares.iter().sum::<f64>() - 1.0).abs() <= 1e-5, "the shares must add up to 1");
        let children = Vec::from_iter(shares.iter().copied().zip(entered.iter().copied()));
        require!(
            children.iter().all(|&(share, entered)| 0.0 <= share && share <= entered && entered <= 1.0),
            "each child must be entered with a chance from its share to 1"
        );
        Ok(Self::of(price, children))
    }

    /// `arity` equal children, each entered with the chance `1 / arity + delta`.
    pub fn flat(price: f64, arity: usize, delta: f64) -> Result<Self> {
        check_arity(arity)?;
        let share = (arity as f64).recip();
        require!((0.0..=1.0 - share + 1e-12).contains(&delta), "delta must be from 0 to 1 - 1/arity, not {delta}");
        Self::new(price, &vec![share; arity], &vec![(share + delta).min(1.0); arity])
    }

    pub(super) fn of(price: f64, mut children: Vec<(f64, f64)>) -> Self {
        children.retain(|child| child.0 > 0.0);
        children.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        Self { price, children }
    }

    /// The logarithm of the largest share. It comes from the others, as the share itself may round to 1.
    fn log_largest(&self) -> f64 {
        (-self.children[..self.children.len() - 1].iter().map(|child| child.0).sum::<f64>()).ln_1p()
    }

    /// Whether a query enters one child only.
    fn is_exact(&self) -> bool {
        self.children.iter().all(|&(share, entered)| entered <= share * (1.0 + 1e-12))
    }

    /// The `a` of a cost `n^a`: the root of `sum q_i p_i^a = 1`. It is 0 where the cost is logarithmic.
    pub fn exponent(&self) -> f64 {
        let Some((&(_, largest), others @ [_, ..])) = self.children.split_last() else { return 1.0 };
        if self.is_exact() {
            return 0.0;
        }
        let log_largest = self.log_largest();
        let (mut low, mut high) = (0.0_f64, 1.0);
        for _ in 0..60 {
            let exponent = low.midpoint(high);
            let others: f64 = others.iter().map(|&(share, entered)| entered * share.powf(exponent)).sum();
            let excess = others + largest * (exponent * log_largest).exp_m1() + (largest - 1.0);
            *(if excess > 0.0 { &mut low } else { &mut high }) = exponent;
        }
        high
    }

    /// The cost of a query among so many items.
    pub fn cost(&self, items: f64) -> f64 {
        self.multi_vantage_cost(items, 1)
    }

    /// The cost of an MVP tree, whose node is `pivots` levels of this one at the price of one each.
    pub fn multi_vantage_cost(&self, items: f64, pivots: usize) -> f64 {
        let Some((&(largest, _), others @ [_, ..])) = self.children.split_last() else { return items };
        if self.is_exact() {
            let entropy =
                -others.iter().map(|child| child.0 * child.0.ln()).sum::<f64>() - largest * self.log_largest();
            return 1.0 + self.price * items.ln() / entropy;
        }
        let extra: f64 = self.children.iter().map(|&(share, entered)| entered - share).sum();
        let (leaves, pivots) = ((self.exponent() * items.ln()).exp_m1(), pivots as f64);
        1.0 + leaves + pivots * self.price * leaves / (pivots * extra.ln_1p()).exp_m1()
    }

    /// The cost of a fixed-queries tree, which pays for one pivot on each level.
    pub fn fixed_queries_cost(&self, items: f64) -> f64 {
        self.height(items) + items.powf(self.exponent())
    }

    /// The nodes on the longest path.
    pub fn height(&self, items: f64) -> f64 {
        if self.children.len() < 2 { items } else { items.ln() / -self.log_largest() }
    }
}

pub(super) fn check_arity(arity: usize) -> Result<()> {
    require!((2..=MAX_ARITY).contains(&arity), "arity must be from 2 to {MAX_ARITY}, not {arity}");
    Ok(())
}
