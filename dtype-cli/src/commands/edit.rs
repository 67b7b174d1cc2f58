//! The commands that change a dataset: `evolve`, `delete`, `compact` and `notes`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use bytesize::ByteSize;
use dtype::source::{Event, read_schema};
use dtype::terminal::Escaped;
use dtype::{Dataset, Edit, Result};

use crate::input::Access;
use crate::terminal::{counted, show_progress};

#[derive(clap::Args)]
struct Target {
    /// The folder or URL of a dataset that dtype wrote
    path: PathBuf,
    /// Leave it as it is, and write the result here. An object store needs this
    #[arg(long, value_name = "DST")]
    to: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
}

impl Target {
    fn open(&self) -> Result<Dataset> {
        self.access.options().read_options().open(&self.path)
    }

    fn edit(&self) -> Result<Edit<'static>> {
        let shown = Mutex::new(show_progress());
        let edit =
            Edit::new(self.open()?).network(self.access.options().network).on_progress(move |done, total| {
                _ = shown
                    .lock()
                    .map(|mut show| show(Event::Progress { done: Some(done), total: Some(total) }));
            });
        Ok(self.to.iter().fold(edit, Edit::to))
    }

    /// The change is made, and a failure now would invite a second run.
    fn report(&self, verb: &str, out: &mut dyn Write) -> Result<()> {
        let place = self.to.as_ref().unwrap_or(&self.path).to_string_lossy();
        _ = writeln!(out, "{verb} {}", Escaped(&place)).and_then(|()| out.flush());
        Ok(())
    }
}

/// Give a dataset a newer schema, in one step
///
/// It may have new fields that are optional or have a default, new labels, other constraints, and new names whose
/// aliases are the old.
#[derive(clap::Args)]
pub(crate) struct Evolve {
    /// The new schema file
    #[arg(long, value_name = "FILE")]
    schema: PathBuf,
    /// Drop this field, which the new schema lacks, and all its values
    #[arg(long, value_name = "NAME")]
    drop: Vec<String>,
    #[command(flatten)]
    target: Target,
}

impl Evolve {
    pub(crate) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let schema = read_schema(&self.schema, &self.target.access.options().limits)?;
        self.target.edit()?.drop_fields(&self.drop).evolve_with(&schema)?;
        self.target.report("Evolved", out)
    }
}

/// Delete the rows that meet a condition, and their bytes, in one step
#[derive(clap::Args)]
pub(crate) struct Delete {
    /// Which rows, such as "episode = 13"
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: String,
    /// Only say how many they are
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
}

impl Delete {
    pub(crate) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let rows = self.target.edit()?.dry_run(self.dry_run).delete(&self.condition)?;
        let verb = if self.dry_run { "Would delete" } else { "Deleted" };
        self.target.report(&format!("{verb} {} from", counted(rows, "row")), out)
    }
}

/// Merge small files into larger ones, in order and in one step
#[derive(clap::Args)]
pub(crate) struct Compact {
    /// The size up to which files are merged; by default 256MiB
    #[arg(long, value_name = "SIZE")]
    file_bytes: Option<ByteSize>,
    /// Also bring all files to the newest format version
    #[arg(long)]
    upgrade: bool,
    #[command(flatten)]
    target: Target,
}

impl Compact {
    pub(crate) fn run(&self, out: &mut dyn Write) -> Result<()> {
        let edit = self.target.edit()?.upgrade(self.upgrade);
        self.file_bytes.iter().fold(edit, |edit, bytes| edit.file_bytes(bytes.0)).compact()?;
        self.target.report("Compacted", out)
    }
}

/// Print your own notes on a dataset and its fields as JSON, or change one
#[derive(clap::Args)]
pub(crate) struct Notes {
    /// Set a note
    #[arg(long, num_args = 2, value_names = ["KEY", "TEXT"], allow_hyphen_values = true, action = clap::ArgAction::Set, group = "change")]
    set: Vec<String>,
    /// Remove a note
    #[arg(long, value_name = "KEY", group = "change")]
    remove: Option<String>,
    /// The field that the note is about
    #[arg(long, value_name = "NAME", requires = "change")]
    field: Option<String>,
    #[command(flatten)]
    target: Target,
}

impl Notes {
    pub(crate) fn run(&self, out: &mut dyn Write) -> Result<()> {
        match self.set.first().or(self.remove.as_ref()) {
            Some(key) => {
                self.target.edit()?.set_note(self.field.as_deref(), key, self.set.get(1).map(String::as_str))
            }
            None => Ok(writeln!(out, "{:#}", serde_json::json!(self.target.open()?.notes()))?),
        }
    }
}
