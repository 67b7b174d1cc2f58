//! One data file on its way out: while the caller fills a row group, one thread has the one
//! before it encoded, and another writes the one before that.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use dtype_core::{Error, Result, err};

use crate::exec::{self, Worker};
use crate::parquet::{EncodedGroup, Output, SpareBuffers, group};
use crate::schema::FileSchema;
use crate::store::Staged;
use crate::table::Table;

pub(crate) struct FileWriter {
    encoder: Arc<Encoder>,
    /// Here until the threads start, which a small file never needs.
    output: Option<Output>,
    threads: Option<Threads>,
}

struct Encoder {
    schema: Arc<FileSchema>,
    zstd: Option<i32>,
    spare: SpareBuffers,
}

impl Encoder {
    fn encode(&self, table: &Table) -> Result<EncodedGroup> {
        group::encode(table, &self.schema.nodes, self.zstd, &self.spare)
    }
}

struct Threads {
    /// Has a message when the encoding thread waits for a table.
    idle: Receiver<()>,
    full: Sender<Table>,
    emptied: Receiver<Table>,
    encoding: Worker<()>,
    writing: Worker<Result<Output>>,
}

impl Threads {
    fn start(encoder: &Arc<Encoder>, mut output: Output) -> Result<Self> {
        let ((full, tables), (encoded, groups)) =
            (mpsc::channel::<Table>(), mpsc::sync_channel::<(Result<EncodedGroup>, Table)>(0));
        let ((give_back, emptied), (is_idle, idle)) = (mpsc::channel(), mpsc::channel());
        let (for_encoding, for_writing) = (encoder.clone(), encoder.clone());
        let encoding = Worker::start("dtype-encode", move || {
            while is_idle.send(()).is_ok()
                && let Ok(table) = tables.recv()
                && encoded.send((for_encoding.encode(&table), table)).is_ok()
            {}
        })?;
        let write = move || {
            for (group, mut table) in groups {
                output.append(group?, &table, &for_writing.spare)?;
                table.truncate(0);
                _ = give_back.send(table);
            }
            Ok(output)
        };
        Ok(Self { idle, full, emptied, encoding, writing: Worker::start("dtype-write", write)? })
    }

    fn join(self) -> Result<Output> {
        drop(self.full);
        // The writing thread first, since only it can be stuck on a network.
        let (written, encoded) = (self.writing.join(), self.encoding.join());
        encoded.and(written).unwrap_or_else(|_| Err(err!(Io, "a thread of the writer panicked")))
    }
}

impl FileWriter {
    pub(crate) fn new(staged: Box<dyn Staged>, schema: &Arc<FileSchema>, zstd: Option<i32>) -> Self {
        let encoder = Arc::new(Encoder { schema: schema.clone(), zstd, spare: SpareBuffers::default() });
        Self { encoder, output: Some(Output::new(staged, schema.descriptor.clone())), threads: None }
    }

    /// Takes a row group, and may return an empty table to fill next. After an error, the file is lost.
    pub(crate) fn submit(&mut self, table: Table) -> Result<Option<Table>> {
        let threads = self
            .threads
            .take()
            .map_or_else(|| Threads::start(&self.encoder, self.output.take().ok_or_else(lost)?), Ok)?;
        let idle = exec::receive(&threads.idle);
        if !matches!(idle, Ok(Some(()))) || threads.full.send(table).is_err() {
            return Err(threads.join().and(idle).err().unwrap_or_else(lost));
        }
        Ok(self.threads.insert(threads).emptied.try_recv().ok())
    }

    /// Takes the last row group, and waits until all are written.
    pub(crate) fn finish(mut self, last: &Table) -> Result<Output> {
        let group = (last.len > 0).then(|| self.encoder.encode(last));
        let mut output =
            self.threads.take().map_or_else(|| self.output.take().ok_or_else(lost), Threads::join)?;
        group.map_or(Ok(()), |group| output.append(group?, last, &self.encoder.spare))?;
        Ok(output)
    }
}

fn lost() -> Error {
    err!(Io, "the file was lost to an earlier error")
}

impl Drop for FileWriter {
    fn drop(&mut self) {
        _ = self.threads.take().map(Threads::join);
    }
}
