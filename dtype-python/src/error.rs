//! dtype's errors as `dt.Error`, and waits that Ctrl-C ends.

use std::cell::RefCell;
use std::rc::Rc;

use dtype::{Error, ErrorKind};
use pyo3::prelude::*;

use crate::objects::helper;

/// An error of either side. Ours still gains its location on the way out.
pub(crate) enum Failure {
    Ours(Error),
    Python(PyErr),
}

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn locate(self, locate: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Ours(error) => Self::Ours(locate(error)),
            python => python,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Ours(error) => {
                Python::attach(|py| exception(py, &error).map_or_else(|error| error, Self::from_value))
            }
        }
    }
}

/// The `dt.Error` of `error`.
pub(crate) fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let error =
        error.clone().map_message(|message| message.replace("`Rounding::Nearest`", "`rounding=\"nearest\"`"));
    let place = (error.path().to_string(), error.file(), error.row(), error.line());
    helper!(py, "_errors", "from_native").call1((error.to_string(), format!("{:?}", error.kind()), place))
}

/// Runs `work` while other Python threads run. A signal handler that raises, as Ctrl-C's does, ends its waits.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> dtype::Result<T> + Send) -> Result<T> {
    py.detach(|| {
        let raised = Rc::new(RefCell::new(None));
        let slot = raised.clone();
        let should_stop = move || {
            let error = Python::try_attach(|py| py.check_signals().err()).flatten();
            error.map(|error| slot.replace(Some(error))).is_some()
        };
        let result = dtype::interruptible(should_stop, work);
        raised.take().map_or_else(|| Ok(result?), |error| Err(Failure::Python(error)))
    })
}

/// Reads a position or a snapshot.
pub(crate) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_str(text)
        .map_err(|error| Error::new(ErrorKind::Usage, format!("invalid state: {error}")))?)
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}
