//! How often each unit is drawn in an epoch.

use std::collections::HashMap;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::random::{Permutation, below, hash};

/// One entry for each unit.
#[derive(Clone)]
pub(crate) enum Weights {
    /// Finite and not negative, and not all 0.
    Given(Arc<[f64]>),
    /// Classes, numbered from 0 as they first appear, that are all drawn as often.
    Balanced(Arc<[u32]>),
}

/// Draws units so that each comes its expected number of times, rounded down or up, and the total is exact.
///
/// This is pivotal sampling. Expected are 1.5, 0.25 and 0.25 times: the first comes once, and its half meets the second's
/// quarter. One of them goes on with 0.75, and either it or the third gets the remaining draw.
#[derive(Clone, Default)]
struct Sampler {
    draws: u64,
    /// The sum of all weights, below 2⁶³. Fractions count in parts of this.
    total: u64,
    /// The unit whose fraction is still open.
    open: (usize, u64),
}

impl Sampler {
    fn add(&mut self, unit: usize, weight: u64, random: u64, counts: &mut [u64]) {
        let (expected, total) = (u128::from(weight) * u128::from(self.draws), self.total);
        counts[unit] = (expected / u128::from(total)) as u64;
        let ((other, held), own) = (self.open, (expected % u128::from(total)) as u64);
        self.open = match (held + own).checked_sub(total) {
            None => (if below(held + own, random) < held { other } else { unit }, held + own),
            Some(left) => {
                let (drawn, open) =
                    if below(total - left, random) < total - own { (other, unit) } else { (unit, other) };
                counts[drawn] += 1;
                (open, left)
            }
        };
    }
}

impl Weights {
    pub(crate) fn balanced(classes: &[u32]) -> Self {
        let mut numbers = HashMap::new();
        let mut number = |class: &u32| {
            let next = numbers.len() as u32;
            *numbers.entry(*class).or_insert(next)
        };
        Self::Balanced(classes.iter().map(&mut number).collect())
    }

    /// For each unit, how many of the epoch's `draws` are of it or of an earlier one.
    pub(super) fn draw(&self, draws: u64, seed: u64) -> Vec<u64> {
        let mut counts = match self {
            Self::Given(weights) => {
                let whole = whole_numbers(weights);
                let sampler = Sampler { draws, total: weights.iter().map(&whole).sum(), open: (0, 0) };
                sample(vec![sampler], weights.iter().map(|weight| (0, whole(weight))), seed)
            }
            Self::Balanced(classes) => {
                let count = classes.iter().max().map_or(0, |last| u64::from(*last) + 1);
                let mut samplers = vec![Sampler::default(); count as usize];
                classes.iter().for_each(|class| samplers[*class as usize].total += 1);
                let order = Permutation::new(count, seed);
                for (class, sampler) in (0..).zip(&mut samplers) {
                    sampler.draws = draws / count + u64::from(order.get(class) < draws % count);
                }
                sample(samplers, classes.iter().map(|class| (*class as usize, 1)), seed)
            }
        };
        (1..counts.len()).for_each(|unit| counts[unit] += counts[unit - 1]);
        counts
    }

    pub(super) fn fingerprint(&self) -> u64 {
        xxh3_64(match self {
            Self::Given(weights) => bytemuck::cast_slice(weights),
            Self::Balanced(classes) => bytemuck::cast_slice(classes),
        })
    }
}

/// `units` gives each one's sampler and weight.
fn sample(
    mut samplers: Vec<Sampler>,
    units: impl ExactSizeIterator<Item = (usize, u64)>,
    seed: u64,
) -> Vec<u64> {
    let mut counts = vec![0; units.len()];
    for (unit, (sampler, weight)) in units.enumerate() {
        samplers[sampler].add(unit, weight, hash([seed, unit as u64]), &mut counts);
    }
    counts
}

/// Scales weights to integers whose sum is below 2⁶³. The factor is a power of two, so that small integers keep their
/// exact ratios.
fn whole_numbers(weights: &[f64]) -> impl Fn(&f64) -> u64 + use<> {
    const EXPONENT: u64 = 0x7ff << 52;
    let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let unit = f64::from_bits(largest.to_bits() & EXPONENT);
    let scale = ((1u64 << 61) / (weights.len() as u64).next_power_of_two()) as f64;
    move |weight| (weight / unit * scale).ceil() as u64
}
