//! A forked child, as PyTorch's `DataLoader` and Python's `multiprocessing` make them.

#![expect(unsafe_code, reason = "forking has no safe form")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use dtype::{ErrorKind, Writer};

use super::*;

/// Runs `child` in a forked process, and says whether it ended well within a minute.
fn passes_in_a_child(child: impl FnOnce()) -> bool {
    // SAFETY: the child runs only `child`, and then ends without returning.
    unsafe {
        let (id, mut status) = (libc::fork(), 0);
        if id == 0 {
            libc::alarm(60);
            libc::_exit(catch_unwind(AssertUnwindSafe(child)).is_err().into());
        }
        libc::waitpid(id, &mut status, 0) == id && status == 0
    }
}

#[test]
fn a_forked_child_opens_reads_and_writes() {
    let [folder, ..] = in_each_layout(400);
    let reader = steps(&folder);
    let (expected, taken) = (ids(reader.shuffle(1).batches(16)), reader.take(0..100).unwrap());
    let unstarted = reader.shuffle(1).batches(16);
    assert!(passes_in_a_child(|| {
        assert_eq!(
            [ids(unstarted), ids(steps(&folder).shuffle(1).batches(16))],
            [expected.clone(), expected]
        );
        assert_eq!(reader.take(0..100).unwrap(), taken);
        let large = dataset_of((0..1_000_000).map(step));
        assert!(passes_in_a_child(|| assert_eq!(steps(&large).take(0..100).unwrap(), taken)));
    }));
}

#[test]
fn what_was_begun_before_a_fork_fails_in_the_child_and_goes_on_in_the_parent() {
    let (source, target) = (dataset_of((0..100_000).map(step)), tempfile::tempdir().unwrap());
    let mut batches = Some(steps(&source).batches(1000).par_map(|batch, _| Result::<_>::Ok(batch)));
    let mut writer = Some(Writer::<Step>::create(&target).unwrap());
    batches.as_mut().unwrap().next().unwrap().unwrap();
    (0..1_000_000).for_each(|id| writer.as_mut().unwrap().write(&step(id)).unwrap());
    assert!(passes_in_a_child(|| {
        let errors = [batches.take().unwrap().find_map(Result::err), writer.take().unwrap().finish().err()];
        assert!(
            errors.iter().all(|error| error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Usage))
        );
    }));
    writer.unwrap().finish().unwrap();
    assert_eq!((ids(batches.unwrap()).len(), steps(&target).len()), (99, 1_000_000));
}
