//! Counts, extremes, means and spreads of numbers, in a form that merges without losing precision.

/// The numbers are taken in blocks that stay in the first cache for the second pass.
pub(crate) const BLOCK: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Moments {
    /// Without the NaNs, like all that follows.
    pub(crate) count: f64,
    pub(crate) nans: u64,
    pub(crate) least: f64,
    pub(crate) most: f64,
    pub(crate) mean: f64,
    /// The sum of the squared distances from the mean.
    pub(crate) squares: f64,
}

impl Moments {
    pub(crate) const EMPTY: Self =
        Self { count: 0.0, nans: 0, least: f64::INFINITY, most: f64::NEG_INFINITY, mean: 0.0, squares: 0.0 };

    fn of(value: f64) -> Self {
        if value.is_nan() {
            Self { nans: 1, ..Self::EMPTY }
        } else {
            Self { count: 1.0, least: value, most: value, mean: value, ..Self::EMPTY }
        }
    }

    /// By the formula of Chan, Golub and LeVeque.
    pub(crate) fn merged(self, other: Self) -> Self {
        let (count, nans, distance) =
            (self.count + other.count, self.nans + other.nans, other.mean - self.mean);
        if self.count == 0.0 || other.count == 0.0 {
            return Self { nans, ..if self.count == 0.0 { other } else { self } };
        }
        Self {
            count,
            nans,
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            mean: if distance.is_finite() {
                self.mean + distance * (other.count / count)
            } else {
                self.mean / 2.0 + other.mean / 2.0
            },
            squares: self.squares + other.squares + distance * distance * (self.count * other.count / count),
        }
    }

    /// Adds `values`, of which each goes to the next of `positions` in turn.
    pub(crate) fn add(positions: &mut [Self], values: &[f64]) {
        const LANES: usize = 8;
        let step = positions.len();
        let mut own = Vec::new();
        for (position, moments) in positions.iter_mut().enumerate().take(values.len()) {
            let values = if step == 1 {
                values
            } else {
                own.clear();
                own.extend(values[position..].iter().step_by(step));
                &own
            };
            let (rows, rest) = values.as_chunks::<LANES>();
            let (mut sums, mut least, mut most) =
                ([0.0; LANES], [f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
            for row in rows {
                for lane in 0..LANES {
                    sums[lane] += row[lane];
                    least[lane] = if row[lane] < least[lane] { row[lane] } else { least[lane] };
                    most[lane] = if row[lane] > most[lane] { row[lane] } else { most[lane] };
                }
            }
            let count = (rows.len() * LANES) as f64;
            let mean = sums.iter().sum::<f64>() / count;
            // A NaN, an infinity or too few values go one by one.
            let singles = if mean.is_finite() { rest } else { values };
            if mean.is_finite() {
                let mut squares = [0.0; LANES];
                for row in rows {
                    (0..LANES).for_each(|lane| squares[lane] += (row[lane] - mean) * (row[lane] - mean));
                }
                let (least, most) = (
                    least.into_iter().fold(f64::INFINITY, f64::min),
                    most.into_iter().fold(f64::NEG_INFINITY, f64::max),
                );
                *moments =
                    moments.merged(Self { count, nans: 0, least, most, mean, squares: squares.iter().sum() });
            }
            *moments = singles.iter().map(|value| Self::of(*value)).fold(*moments, Self::merged);
        }
    }
}
