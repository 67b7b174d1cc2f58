//! Objects that are defined in Python, looked up once.

/// The object `$name` of the package's module `$module`.
macro_rules! helper {
    ($py:expr, $module:literal, $name:literal) => {{
        static OBJECT: pyo3::sync::PyOnceLock<pyo3::Py<pyo3::PyAny>> = pyo3::sync::PyOnceLock::new();
        OBJECT.import($py, concat!("dtype.", $module), $name)?
    }};
}

pub(crate) use helper;
