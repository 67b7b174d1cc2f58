//! No commit costs rows, and none is made twice.

use dtype::{ErrorKind, Result, Unischema};
use dtype_dataset::{Dataset, Writer};

use crate::files::{entries, read, refused, written};

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
struct Row {
    id: i64,
}

fn rows(count: i64) -> Vec<Row> {
    (0..count).map(|id| Row { id }).collect()
}

#[test]
fn replace_spares_a_commit_that_came_after_it_was_opened() -> Result<()> {
    for before in [0, 2] {
        let folder = if before == 0 { tempfile::tempdir()? } else { written(&[&rows(before)]) };
        let replacement = Writer::<Row>::replace(&folder)?;
        Writer::<Row>::append(&folder)?.write_all([Row { id: before }])?;
        refused(replacement.write_all(rows(9)), ErrorKind::Exists, "nothing was replaced");
        assert_eq!(read::<Row>(&folder)?, rows(before + 1));
    }
    Ok(())
}

#[test]
fn a_dataset_that_replaces_itself_keeps_all_its_rows() -> Result<()> {
    let all = rows(100_000);
    let folder = written(&Vec::from_iter(all.chunks(10_000)));
    let mut writer = Writer::<Row>::replace(&folder)?;
    for batch in Dataset::open(&folder)?.read::<Row>()?.threads(1).batches(10_000) {
        writer.write_batch(&batch?)?;
        refused(writer.commit(), ErrorKind::Usage, "open for reading");
        assert_eq!(entries(&folder).len(), 10);
    }
    writer.finish()?;
    assert_eq!((entries(&folder).len(), read::<Row>(&folder)?), (1, all));
    Ok(())
}

#[test]
fn of_the_commits_with_one_key_only_one_adds_rows() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let task = |id: i64| {
        let mut writer = Writer::<Row>::append(&folder)?;
        writer.write(&Row { id })?;
        writer.commit_once(&format!("task {id}"))
    };
    let added = std::thread::scope(|scope| {
        let runs = Vec::from_iter((0..12).map(|run| scope.spawn(move || task(run % 3))));
        runs.into_iter().map(|run| run.join().unwrap()).collect::<Result<Vec<_>>>()
    })?;
    let mut found = read::<Row>(&folder)?;
    found.sort_by_key(|row| row.id);
    assert_eq!((added.iter().filter(|added| **added).count(), found), (3, rows(3)));

    let mut writer = Writer::<Row>::append(&folder)?;
    writer.write(&Row { id: 99 })?;
    assert!(!writer.commit_once("task 1")?);
    writer.write_all([Row { id: 3 }])?;
    assert_eq!(read::<Row>(&folder)?[3..], [Row { id: 3 }]);
    refused(Writer::<Row>::replace(&folder)?.commit_once("key"), ErrorKind::Usage, "appends");
    Ok(())
}

#[cfg(feature = "cloud")]
#[test]
fn a_users_own_client_serves_any_url() -> Result<()> {
    use dtype_dataset::object_store::memory::InMemory;
    use dtype_dataset::{Mode, Network, ReadOptions, WriteOptions};

    let network = Network::new().client(std::sync::Arc::new(InMemory::new()));
    for is_first in [true, false] {
        let mut writer =
            WriteOptions::new().network(network.clone()).open::<Row>("mine://any/rows", Mode::Append)?;
        writer.write(&Row { id: 7 })?;
        assert_eq!(writer.commit_once("key")?, is_first);
    }
    let dataset = ReadOptions::new().network(network).open("mine://any/rows")?;
    assert_eq!(dataset.read::<Row>()?.take(0..dataset.len())?, [Row { id: 7 }]);
    Ok(())
}

/// Two mounts of one folder share no locks and have no nameless files, like two machines on NFS.
#[test]
#[ignore = "needs root and bindfs"]
fn writers_on_a_shared_file_system_keep_each_others_rows() -> Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    use std::process::Command;

    struct Mount(tempfile::TempDir);
    impl Drop for Mount {
        fn drop(&mut self) {
            _ = Command::new("umount").arg(self.0.path()).status();
        }
    }
    let real = tempfile::tempdir()?;
    chown(&real, None, Some(4242))?;
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o2775))?;
    let mounts = [(); 2].map(|()| {
        let mount = Mount(tempfile::tempdir().unwrap());
        assert!(Command::new("bindfs").args([real.path(), mount.0.path()]).status().unwrap().success());
        mount
    });
    let mut slow = Writer::<Row>::append(&mounts[0].0)?;
    slow.write(&Row { id: 20 })?;
    std::thread::scope(|scope| {
        let task = |mount: &Mount| {
            (0..20).try_for_each(|id| {
                let mut writer = Writer::<Row>::append(&mount.0)?;
                writer.write(&Row { id }).and_then(|()| writer.commit_once(&id.to_string())).map(drop)
            })
        };
        mounts
            .each_ref()
            .map(|mount| scope.spawn(move || task(mount)))
            .into_iter()
            .try_for_each(|run| run.join().unwrap())
    })?;
    slow.finish()?;
    assert_eq!(read::<Row>(&real)?, rows(21));
    assert_eq!(Vec::from_iter(entries(&real).iter().map(|file| file.metadata().unwrap().gid())), [4242; 21]);
    Ok(())
}
