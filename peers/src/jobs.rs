//! Programs that take many small jobs in one run, and trade tensors as raw bytes. See `jobs.py`.

use dtype::codec::raw::Data;
use dtype::{Result, Tensor};

/// Prints a line for each line of stdin: what `job` gives for its tab-separated words, or its error.
pub fn answer_lines(job: impl Fn(&[&str]) -> Result<String>) {
    for line in std::io::stdin().lines() {
        match job(&line.expect("stdin is text").split('\t').collect::<Vec<_>>()) {
            Ok(answer) => println!("ok {answer}"),
            Err(error) => println!("error {error}"),
        }
    }
}

/// The numbers of `2,3`.
pub fn numbers(text: &str) -> Vec<usize> {
    text.split_terminator(',').map(|number| number.parse().expect("a number")).collect()
}

/// The tensor of `bytes`, whose order is `C` or `F`.
pub fn tensor<'a>(dtype: &str, shape: &str, order: &str, bytes: &'a [u8]) -> Result<Tensor<'a>> {
    Tensor::from_data(dtype.parse()?, &numbers(shape), order == "F", Data::Borrowed(bytes))
}

/// Writes the elements in C order, and gives their dtype and shape.
pub fn save_raw(tensor: Tensor<'_>, path: &str) -> Result<String> {
    let tensor = tensor.into_c_order();
    std::fs::write(path, tensor.bytes().expect("elements of fixed size"))?;
    Ok(format!("{} {:?}", tensor.dtype(), tensor.shape()))
}
