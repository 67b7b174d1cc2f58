//! The table of element types, in every direction.

use dtype_core::{
    Complex, DType, Datetime, Decimal, Element, ErrorKind, F8E4M3, F8E5M2, Timedelta, bf16, f16, unit,
};

/// XLA's side is from its `xla_data.proto`.
fn check<T: Element>(rust: &str, numpy: &str, typestr: &str, xla: (&str, i32, &str, u32)) -> DType {
    let (dtype, found) = (T::DTYPE, T::DTYPE.xla().unwrap());
    assert_eq!(
        (&*dtype.rust_name(), &*dtype.to_string(), &*dtype.typestr().unwrap()),
        (rust, numpy, typestr)
    );
    assert_eq!((found.name, found.number, found.field_name, found.field_number), xla);
    assert_eq!(dtype.size(), Some(size_of::<T>()));
    let look_ups = [
        DType::from_rust_name(rust),
        numpy.parse().ok(),
        DType::from_typestr(typestr),
        DType::from_xla_name(xla.0),
        DType::from_xla_name(&xla.0.to_lowercase()),
        DType::from_xla_number(xla.1),
        DType::from_xla_field_name(xla.2),
        DType::from_xla_field_number(xla.3),
    ];
    assert_eq!(look_ups, [Some(dtype); 8]);
    dtype
}

#[test]
fn each_numeric_type_has_all_of_its_names() {
    let checked = [
        check::<bool>("bool", "bool", "|b1", ("PRED", 1, "preds", 2)),
        check::<i8>("i8", "int8", "|i1", ("S8", 2, "s8s", 15)),
        check::<i16>("i16", "int16", "<i2", ("S16", 3, "s16s", 17)),
        check::<i32>("i32", "int32", "<i4", ("S32", 4, "s32s", 4)),
        check::<i64>("i64", "int64", "<i8", ("S64", 5, "s64s", 5)),
        check::<u8>("u8", "uint8", "|u1", ("U8", 6, "u8s", 3)),
        check::<u16>("u16", "uint16", "<u2", ("U16", 7, "u16s", 16)),
        check::<u32>("u32", "uint32", "<u4", ("U32", 8, "u32s", 6)),
        check::<u64>("u64", "uint64", "<u8", ("U64", 9, "u64s", 7)),
        check::<f16>("f16", "float16", "<f2", ("F16", 10, "f16s", 11)),
        check::<bf16>("bf16", "bfloat16", "bfloat16", ("BF16", 16, "bf16s", 13)),
        check::<f32>("f32", "float32", "<f4", ("F32", 11, "f32s", 8)),
        check::<f64>("f64", "float64", "<f8", ("F64", 12, "f64s", 9)),
        check::<Complex<f32>>("Complex<f32>", "complex64", "<c8", ("C64", 15, "c64s", 12)),
        check::<Complex<f64>>("Complex<f64>", "complex128", "<c16", ("C128", 18, "c128s", 18)),
        check::<F8E4M3>("F8E4M3", "float8_e4m3fn", "float8_e4m3fn", ("F8E4M3FN", 20, "f8e4m3fns", 20)),
        check::<F8E5M2>("F8E5M2", "float8_e5m2", "float8_e5m2", ("F8E5M2", 19, "f8e5m2s", 19)),
    ];
    assert_eq!(checked, DType::NUMERIC);
}

#[test]
fn the_other_types_print_and_parse() {
    type TenMillis = unit::Times<10, unit::Millis>;
    for (dtype, name, typestr, rust) in [
        (Datetime::<unit::Nanos>::DTYPE, "datetime64[ns]", Some("<M8[ns]"), "Datetime<unit::Nanos>"),
        (Datetime::<unit::Generic>::DTYPE, "datetime64", Some("<M8"), "Datetime<unit::Generic>"),
        (Timedelta::<unit::Months>::DTYPE, "timedelta64[M]", Some("<m8[M]"), "Timedelta<unit::Months>"),
        (
            Timedelta::<TenMillis>::DTYPE,
            "timedelta64[10ms]",
            Some("<m8[10ms]"),
            "Timedelta<unit::Times<10, unit::Millis>>",
        ),
        (Decimal::<10, 2>::DTYPE, "decimal(10, 2)", None, "Decimal<10, 2>"),
        (DType::Str, "str", None, "String"),
        (DType::Bytes, "bytes", None, "Bytes"),
    ] {
        assert_eq!(
            (&*dtype.to_string(), dtype.typestr().as_deref(), &*dtype.rust_name()),
            (name, typestr, rust)
        );
        assert_eq!((name.parse().ok(), dtype.xla()), (Some(dtype), None));
        assert_eq!(typestr.and_then(DType::from_typestr), typestr.and(Some(dtype)));
    }
}

#[test]
fn a_typestr_may_have_any_order_and_width() {
    for (typestr, name) in [
        (">f4", "float32"),
        ("=f4", "float32"),
        ("f4", "float32"),
        ("<u1", "uint8"),
        ("<U5", "str"),
        ("|S0", "bytes"),
    ] {
        assert_eq!(DType::from_typestr(typestr), name.parse().ok(), "{typestr}");
    }
}

#[test]
fn what_is_not_in_the_table_is_never_guessed() {
    for typestr in
        ["<V2", "<V1", "<f1", "<f16", "|O", "", "<", "<<f4", "<U-1", "<M8[0s]", "<M8[x]", "<M8[]", "<M8[5]"]
    {
        assert_eq!(DType::from_typestr(typestr), None, "{typestr}");
    }
    for name in ["float", "f32", "datetime64[ns", "decimal(300, 0)"] {
        assert_eq!(name.parse::<DType>().unwrap_err().kind(), ErrorKind::Schema, "{name}");
    }
    // 13 is the tuple, and 10 its field.
    assert_eq!((DType::from_xla_number(13), DType::from_xla_field_number(10)), (None, None));
}
