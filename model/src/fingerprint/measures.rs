//! Two measures of how alike fingerprints are, which need no survey.

use std::collections::BTreeMap;

use super::Print;
use crate::Text;

/// In how many scans each node was heard.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts(BTreeMap<Text, u64>);

impl Counts {
    pub fn of<'a>(prints: impl IntoIterator<Item = &'a Print>) -> Self {
        let mut counts = BTreeMap::new();
        prints.into_iter().flat_map(Print::nodes).for_each(|id| *counts.entry(id.clone()).or_default() += 1);
        Self(counts)
    }

    /// Over the union of nodes, the sum of `(f1 + f2) * min(f1, f2) / max(f1, f2)`.
    /// A node that only one has heard adds nothing.
    pub fn similarity(&self, other: &Self) -> f64 {
        let both = self.0.iter().filter_map(|(id, own)| Some((*own as f64, *other.0.get(id)? as f64)));
        both.fold(0.0, |sum, (a, b)| sum + (a + b) * a.min(b) / a.max(b))
    }
}

/// The strongest is 1, and equal signals share the mean of their ranks.
pub fn ranks(signals: &[f32]) -> Vec<f64> {
    let mut sorted = signals.to_vec();
    sorted.sort_unstable_by(|a, b| b.total_cmp(a));
    let rank = |signal: &f32| {
        let (stronger, as_strong) = (sorted.partition_point(|s| s > signal), sorted.partition_point(|s| s >= signal));
        (stronger + 1 + as_strong) as f64 / 2.0
    };
    signals.iter().map(rank).collect()
}

/// Spearman's coefficient, from -1 to 1, over the nodes that both have a signal of.
/// `None` if either has no order among those: there are fewer than two, or all are equal.
pub fn rank_correlation(a: &Print, b: &Print) -> Option<f64> {
    let (a, b): (Vec<_>, Vec<_>) = a.shared_with(b).filter_map(|[a, b]| a.zip(b)).unzip();
    let (mean, a, b) = ((a.len() + 1) as f64 / 2.0, ranks(&a), ranks(&b));
    let covariance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>();
    let spread = (covariance(&a, &a) * covariance(&b, &b)).sqrt();
    (spread > 0.0).then(|| (covariance(&a, &b) / spread).clamp(-1.0, 1.0))
}
