//! Datasets among other files and other threads.

use std::fs;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, Int32Array, NullArray};
use dtype::ndarray::{Array2, ArrayD};
use dtype::{ErrorKind, Result, Unischema};
use dtype_dataset::{Batch, Dataset, Writer};
use rayon::prelude::*;

use crate::files::write_plain;

#[derive(Unischema, Debug, PartialEq)]
struct Gain {
    #[unischema(default)]
    gain: i32,
}

fn gains() -> (&'static str, ArrayRef) {
    ("gain", Arc::new(Int32Array::from(vec![1, 2])))
}

#[test]
fn a_column_of_the_null_type_is_null_and_not_absent() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_plain(&folder.path().join("a.parquet"), &[gains()]);
    write_plain(&folder.path().join("b.parquet"), &[("gain", Arc::new(NullArray::new(2)))]);
    let error = Dataset::open(&folder)?.read::<Gain>()?.get(2).unwrap_err();
    assert_eq!((error.kind(), error.row()), (ErrorKind::Null, Some(0)), "{error}");
    Ok(())
}

#[test]
fn replace_refuses_several_splits_or_tables() -> Result<()> {
    let extra: (_, ArrayRef) = ("price", Arc::new(Int32Array::from(vec![5, 6])));
    for (names, second) in [(["train", "test"], vec![gains()]), (["users", "orders"], vec![gains(), extra])] {
        let folder = tempfile::tempdir()?;
        let paths = names.map(|name| folder.path().join(format!("{name}.parquet")));
        write_plain(&paths[0], &[gains()]);
        write_plain(&paths[1], &second);
        assert_eq!(Writer::<Gain>::replace(&folder).unwrap_err().kind(), ErrorKind::Exists, "{names:?}");
        fs::write(folder.path().join("cut.parquet"), "PAR1")?;
        assert_eq!(Writer::<Gain>::replace(&folder).unwrap_err().kind(), ErrorKind::Exists, "{names:?}");
        assert!(paths.iter().all(|path| path.exists()));
    }
    Ok(())
}

#[test]
fn a_glob_is_not_upset_by_what_it_cannot_match() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_plain(&folder.path().join("train-0.parquet"), &[gains()]);
    fs::create_dir(folder.path().join("venv"))?;
    std::os::unix::fs::symlink("..", folder.path().join("venv/loop"))?;
    std::os::unix::fs::symlink("nowhere", folder.path().join("dangling"))?;
    assert_eq!(Dataset::open(folder.path().join("train-*"))?.len(), 2);
    Ok(())
}

#[test]
fn a_writer_can_be_shared_by_a_parallel_iterator() -> Result<()> {
    #[derive(Unischema)]
    struct Cell {
        #[unischema(codec = npy)]
        pixels: Array2<u8>,
    }

    let folder = tempfile::tempdir()?;
    let writer = Mutex::new(Writer::<Cell>::create(&folder)?);
    (0..160)
        .into_par_iter()
        .try_for_each(|_| writer.lock().unwrap().write(&Cell { pixels: Array2::zeros((512, 512)) }))?;
    writer.into_inner().unwrap().finish()?;
    assert_eq!(Dataset::open(&folder)?.len(), 160);
    Ok(())
}

#[test]
fn tensors_of_the_highest_rank_stack_and_pad() -> Result<()> {
    #[derive(Unischema, Debug, PartialEq)]
    struct Deep {
        #[unischema(shape = [
            _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _,
            _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _,
        ])]
        x: ArrayD<u8>,
    }

    let (folder, row) = (tempfile::tempdir()?, Deep { x: ArrayD::from_elem(vec![1; 64], 7) });
    let batch = Batch::<Deep>::from_rows([&row])?;
    assert_eq!(batch.column(Deep::FIELDS.x).stacked()?, batch.column(Deep::FIELDS.x).padded(0).0);
    Writer::<Deep>::create(&folder)?.write_all([&row])?;
    assert_eq!(Dataset::open(&folder)?.read::<Deep>()?.get(0)?, row);
    Ok(())
}

#[test]
fn replace_spares_a_table_that_readers_pass_over() -> Result<()> {
    for name in ["_labels.parquet", ".backup.parquet"] {
        let folder = crate::files::written(&[&[Gain { gain: 1 }]]);
        write_plain(&folder.path().join(name), &[gains()]);
        crate::files::refused(Writer::<Gain>::replace(&folder), ErrorKind::Exists, name);
    }
    Ok(())
}

#[test]
fn a_table_with_a_log_of_its_live_files_is_read_only_on_request() -> Result<()> {
    for (log, name) in
        [("_delta_log/00000000000000000000.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg")]
    {
        let folder = crate::files::written(&[&[Gain { gain: 1 }]]);
        let log = folder.path().join(log);
        fs::create_dir(log.parent().unwrap())?;
        fs::write(&log, "{}")?;
        crate::files::refused(Dataset::open(&folder), ErrorKind::Unsupported, name);
        assert_eq!(Dataset::open(folder.path().join("**/*.parquet"))?.len(), 1);
    }
    Ok(())
}

#[test]
fn a_link_to_nowhere_is_named_before_any_row_is_written() -> Result<()> {
    let folder = crate::files::written(&[&[Gain { gain: 1 }]]);
    std::os::unix::fs::symlink("nowhere", folder.path().join("latest"))?;
    crate::files::refused(Writer::<Gain>::create(&folder), ErrorKind::Io, "latest: No such file");
    Ok(())
}
