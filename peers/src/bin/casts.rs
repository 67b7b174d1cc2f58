//! Casts raw tensors, a job a line: `exact` or `nearest`, then `RAW OUT DTYPE SHAPE ORDER TO`.

use dtype::Rounding;
use dtype_peers::jobs;

fn main() {
    jobs::answer_lines(|words| {
        let [rounding, raw, out, dtype, shape, order, to] = *words else { panic!("unknown job {words:?}") };
        let rounding = if rounding == "exact" { Rounding::Exact } else { Rounding::Nearest };
        let bytes = std::fs::read(raw)?;
        jobs::save_raw(jobs::tensor(dtype, shape, order, &bytes)?.cast(to.parse()?, rounding)?, out)
    });
}
