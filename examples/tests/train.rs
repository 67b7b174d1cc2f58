//! The training example does what it says.

use std::process::Command;

#[test]
fn a_run_that_is_killed_resumes_to_the_weights_of_an_unbroken_one() {
    let output = Command::new(env!("CARGO_BIN_EXE_train")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!(said.matches("SIGKILL").count(), 2, "{said}");
    assert!(said.contains("starting at step 30") && said.contains("bit for bit"), "{said}");
    let accuracy: f64 = said.rsplit_once("accuracy ").unwrap().1.trim().parse().unwrap();
    assert!(accuracy > 0.9, "{said}");
}
