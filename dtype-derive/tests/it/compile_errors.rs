//! Each file in `tests/ui` makes one mistake. `TRYBUILD=overwrite` writes the messages anew.

#[test]
fn each_mistake_gives_its_one_error() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");

    for entry in std::fs::read_dir("tests/ui").unwrap() {
        let path = entry.unwrap().path().with_extension("stderr");
        let text = std::fs::read_to_string(&path).unwrap();
        let starting = |word| text.lines().filter(|line| line.starts_with(word)).count();
        assert_eq!((starting("error"), starting("warning")), (1, 0), "{}", path.display());
        // The compiler quotes the standard library only where its source is installed.
        assert!(!text.contains("$RUST"), "{}", path.display());
    }
}
