//! The one error type, which gains its location while it travels outward.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::terminal::Escaped;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Source = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong, and in which file, row and field.
///
/// It prints as
/// ``drive/part-000003.parquet, row 812, `boxes[2].corners`: expected float32[4, 2], found float32[3, 2]``.
/// Control characters that came from a file are printed escaped.
///
/// ```
/// use dtype::{DType, ErrorKind, Field, Schema};
///
/// let schema = Schema::new("Row", [Field::scalar("id", DType::I64)])?;
/// let error = schema.row([("id", 7u8.into())]).unwrap_err();
/// assert_eq!((error.kind(), error.path().to_string()), (ErrorKind::DType, "id".into()));
/// assert_eq!(error.message(), "expected int64, found uint8");
/// # Ok::<(), dtype::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Box<Inner>); // Boxed to keep each field's `Result` small.

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    path: FieldPath,
    file: Option<String>,
    row: Option<u64>,
    line: Option<u64>,
    io: Option<Arc<std::io::Error>>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    others: Vec<Error>,
}

/// An [`Error`] of this [kind](ErrorKind), with a message as for `format!`.
///
/// ```
/// let error = dtype::err!(Shape, "expected {} items", 3);
/// assert_eq!((error.kind(), error.message()), (dtype::ErrorKind::Shape, "expected 3 items"));
/// ```
#[macro_export]
macro_rules! err {
    ($kind:ident, $($message:tt)+) => { $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+)) };
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value has another element type or structure than its field.
    DType,
    /// A value has another rank or size than its field, or two axes of one name disagree.
    Shape,
    /// A null stands where the field allows none.
    Null,
    /// A required field or column is absent.
    Missing,
    /// A value has the right type but cannot be kept exactly, or is an unknown label.
    Value,
    /// A schema is invalid, or disagrees with another.
    Schema,
    /// Bytes are cut, damaged or not of the expected format.
    Format,
    /// The input is valid, but uses something that this build cannot handle.
    Unsupported,
    /// The input is past a limit of size or nesting.
    Limit,
    /// The operating system or an object store failed.
    Io,
    /// The destination already holds data.
    Exists,
    /// An argument or a combination of settings makes no sense.
    Usage,
    /// A function that the caller supplied returned an error.
    Callback,
    /// A commit's rows are visible, but the disk did not confirm them. Writing them again doubles them.
    NotDurable,
    /// The store did not say whether a commit took place. Only a commit with a key is safe to repeat.
    Unconfirmed,
    /// The caller asked for a wait to end, as on Ctrl-C.
    Interrupted,
}

impl Error {
    /// Makes an error with no location.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Inner {
            kind,
            message: message.to_string(),
            path: FieldPath::default(),
            file: None,
            row: None,
            line: None,
            io: None,
            source: None,
            others: Vec::new(),
        }))
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause in words, without the location and unescaped.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The field at fault; empty if the error concerns no field.
    pub fn path(&self) -> &FieldPath {
        &self.0.path
    }

    /// The path or URL of the file at fault.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The row at fault, counted from 0 within [`file`](Self::file), or within the rows given.
    pub fn row(&self) -> Option<u64> {
        self.0.row
    }

    /// The line at fault in a text file, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The operating system's error. It is no [`source`](std::error::Error::source), since the message quotes it.
    pub fn io_error(&self) -> Option<&std::io::Error> {
        self.0.io.as_deref()
    }

    /// This error and each of its [`others`](Self::others), as separate errors.
    pub fn into_each(mut self) -> impl Iterator<Item = Error> {
        let others = std::mem::take(&mut self.0.others);
        std::iter::once(self).chain(others)
    }

    /// More faults that were found together with this one. Each prints on a line of its own.
    pub fn others(&self) -> &[Error] {
        &self.0.others
    }

    /// Puts the field `name` in front of the path.
    #[cold]
    #[must_use]
    pub fn in_field(self, name: &str) -> Self {
        self.locate(&|inner| inner.path.0.insert(0, Step::Field(name.to_owned())))
    }

    /// Puts a list index in front of the path.
    #[cold]
    #[must_use]
    pub fn at_index(self, index: usize) -> Self {
        self.locate(&|inner| inner.path.0.insert(0, Step::Index(index)))
    }

    /// Names the file, unless one is named already.
    #[cold]
    #[must_use]
    pub fn in_file(self, file: impl Display) -> Self {
        self.locate(&|inner| _ = inner.file.get_or_insert_with(|| file.to_string()))
    }

    /// Names the row, in place of any that was named.
    #[cold]
    #[must_use]
    pub fn in_row(self, row: u64) -> Self {
        self.locate(&|inner| inner.row = Some(row))
    }

    /// Names the line of a text file.
    #[cold]
    #[must_use]
    pub fn at_line(self, line: u64) -> Self {
        self.locate(&|inner| inner.line = Some(line))
    }

    /// Forgets the file, row and line, so that others can be named.
    #[cold]
    #[must_use]
    pub fn without_origin(self) -> Self {
        self.locate(&|inner| (inner.file, inner.row, inner.line) = (None, None, None))
    }

    /// Rewords the message of this error and of its others.
    #[cold]
    #[must_use]
    pub fn map_message(self, change: impl Fn(&str) -> String) -> Self {
        self.locate(&|inner| inner.message = change(&inner.message))
    }

    /// Keeps the underlying error for [`std::error::Error::source`].
    #[cold]
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Source>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// Joins several errors.
    ///
    /// # Errors
    /// The first of `errors`, if there is one, with the rest as its [`others`](Self::others).
    pub fn all(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let mut errors = errors.into_iter();
        let Some(mut first) = errors.next() else {
            return Ok(());
        };
        first.0.others.extend(errors.flat_map(Self::into_each));
        Err(first)
    }

    fn locate(mut self, change: &dyn Fn(&mut Inner)) -> Self {
        change(&mut self.0);
        let others = std::mem::take(&mut self.0.others);
        self.0.others = others.into_iter().map(|error| error.locate(change)).collect();
        self
    }
}

/// Tells the error of a result where it happened, as the methods of [`Error`] with these names do.
pub trait Locate<T> {
    /// See [`Error::in_field`].
    fn in_field(self, name: &str) -> Result<T>;
    /// See [`Error::at_index`].
    fn at_index(self, index: usize) -> Result<T>;
    /// See [`Error::in_file`].
    fn in_file(self, file: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> Locate<T> for Result<T, E> {
    #[inline]
    fn in_field(self, name: &str) -> Result<T> {
        self.map_err(|error| error.into().in_field(name))
    }

    #[inline]
    fn at_index(self, index: usize) -> Result<T> {
        self.map_err(|error| error.into().at_index(index))
    }

    fn in_file(self, file: impl Display) -> Result<T> {
        self.map_err(|error| error.into().in_file(file))
    }
}

impl From<std::io::Error> for Error {
    #[cold]
    fn from(error: std::io::Error) -> Self {
        let mut this = Self::new(ErrorKind::Io, &error);
        this.0.io = Some(error.into());
        this
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inner { file, row, line, path, message, others, .. } = &*self.0;
        let place: Vec<String> = [
            file.clone(),
            line.map(|line| format!("line {line}")).or(row.map(|row| format!("row {row}"))),
            (!path.is_empty()).then(|| format!("`{path}`")),
        ]
        .into_iter()
        .flatten()
        .collect();
        if !place.is_empty() {
            write!(f, "{}: ", Escaped(&place.join(", ")))?;
        }
        write!(f, "{}", Escaped(message))?;
        others.iter().try_for_each(|other| write!(f, "\n{other}"))
    }
}

// `main` and `unwrap` print with `Debug`, so it too must read as a message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.0.kind)
    }
}

/// Errors are equal if they have one kind and say the same.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.kind() == other.kind() && self.to_string() == other.to_string()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// As much of `text` as a message should show.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// The way from a row to one of its values, printed as `boxes[2].corners`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Field(String),
    Index(usize),
}

impl FieldPath {
    /// Whether the path names no field.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The field names on the way, without the list indices.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Field(name) => Some(name.as_str()),
            Step::Index(_) => None,
        })
    }
}

impl Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Field(name) if position == 0 => f.write_str(name),
            Step::Field(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}
