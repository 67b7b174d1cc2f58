//! Times work on the raw elements in a file: `casts FILE DTYPE TO ROUNDING`, or `casts FILE DTYPE`
//! for XLA literals.

use dtype::{DType, Rounding, Tensor, xla};
use dtype_bench::time;

fn main() -> dtype::Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let (bytes, dtype): (_, DType) = (std::fs::read(&args[1])?, args[2].parse()?);
    let count = bytes.len() / dtype.size().expect("a numeric dtype");
    let tensor = Tensor::from_bytes(dtype, &[count], &bytes)?;

    if let [to, rounding] = &args[3..] {
        let (to, rounding) =
            (to.parse()?, if rounding == "exact" { Rounding::Exact } else { Rounding::Nearest });
        time("cast", || tensor.cast(to, rounding).unwrap());
        return Ok(());
    }
    let encode = || {
        let mut literal = Vec::new();
        xla::encode_tensor(&tensor, &[0], &mut literal).unwrap();
        literal
    };
    time("encode", encode);
    let literal = encode();
    time("decode", || xla::decode_tensor(&literal).unwrap().into_owned());
    time("memcpy", || bytes.clone());
    Ok(())
}
