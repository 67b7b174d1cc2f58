//! Work on all cores, with the results in order and in bounded memory.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::mpsc::sync_channel;

use dtype::{Error, ErrorKind, Result};

use crate::source::{Chunk, Chunks};

/// What may wait to be consumed, beyond two chunks.
const MOST_BYTES_AHEAD: usize = 32 << 20;

/// Runs `work` on each chunk, and hands the results to `consume` on this thread until it breaks.
/// An error among the chunks comes after the results before it.
pub(crate) fn in_order<'s, T: Send>(
    chunks: Chunks<'s>,
    work: impl Fn(Box<dyn Chunk + 's>) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| Error::new(ErrorKind::Io, error))?;
    let most_ahead = 2 * pool.current_num_threads() + 2;
    let (work, mut chunks) = (&work, chunks.fuse());
    pool.in_place_scope_fifo(|scope| {
        let (mut ahead, mut bytes_ahead, mut end) = (VecDeque::new(), 0, Ok(()));
        loop {
            while end.is_ok()
                && (ahead.len() < 2 || ahead.len() < most_ahead && bytes_ahead < MOST_BYTES_AHEAD)
            {
                match chunks.next() {
                    Some(Ok(chunk)) => {
                        let (sender, receiver) = sync_channel(1);
                        bytes_ahead += chunk.bytes();
                        ahead.push_back((chunk.bytes(), receiver));
                        scope.spawn_fifo(move |_| _ = sender.send(work(chunk)));
                    }
                    Some(Err(error)) => end = Err(error),
                    None => break,
                }
            }
            let Some((bytes, receiver)) = ahead.pop_front() else { return end };
            bytes_ahead -= bytes;
            // Only a panic drops the sender, and the scope resumes that.
            let Ok(result) = receiver.recv() else { return Ok(()) };
            if consume(result)?.is_break() {
                return Ok(());
            }
        }
    })
}
