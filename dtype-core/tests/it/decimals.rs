//! Decimals are exact, or an error.

use dtype_core::{Decimal, ErrorKind};

#[test]
fn text_parses_exactly() {
    for (text, unscaled, printed) in [
        ("12.5", 1250, "12.50"),
        ("-0.05", -5, "-0.05"),
        ("+.5", 50, "0.50"),
        ("7.", 700, "7.00"),
        ("15E-1", 150, "1.50"),
        ("1e3", 100_000, "1000.00"),
        ("-0", 0, "0.00"),
        ("0e999", 0, "0.00"),
        ("009999.990000000000000000000000000000000000000000", 999_999, "9999.99"),
    ] {
        let number: Decimal<6, 2> = text.parse().expect(text);
        assert_eq!((number.unscaled(), number.to_string().as_str()), (unscaled, printed));
    }
}

#[test]
fn what_does_not_fit_or_is_no_number_is_an_error() {
    let unfit = ["0.001", "10000", "-1e4", "1e-3", "1e2147483647", "1e-2147483648"];
    for text in
        unfit.into_iter().chain(["", "-", ".", "e1", "1e", "0e", "0ex", "1.2.3", ".-5", "--0", "1 ", "NaN"])
    {
        assert_eq!(text.parse::<Decimal<6, 2>>().expect_err(text).kind(), ErrorKind::Value);
    }
}

#[test]
fn all_38_digits_are_usable() {
    let most = 10i128.pow(38) - 1;
    let least = Decimal::<38, 38>::new(-most).unwrap();
    assert_eq!(least.to_string(), format!("-0.{most}"));
    assert_eq!(least.to_string().parse::<Decimal<38, 38>>().unwrap(), least);
    assert!([most + 1, i128::MIN].into_iter().all(|unscaled| Decimal::<38, 0>::new(unscaled).is_err()));
}
