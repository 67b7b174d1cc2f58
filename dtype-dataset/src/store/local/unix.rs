//! The system calls of Linux and macOS.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(super) use super::swap::Replacement;

/// Whether file locks are advisory, so that others can still read and rename a locked file.
pub(super) const HAS_ADVISORY_LOCKS: bool = true;

pub(super) struct OpenFolder(File);

impl OpenFolder {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self)
    }

    pub(super) fn lock(path: &Path, acquire: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        lock_folder(path, acquire).map(Self)
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        match self.0.sync_all() {
            // SMB and some FUSE file systems cannot sync a folder.
            Err(error)
                if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) =>
            {
                Ok(())
            }
            synced => synced,
        }
    }
}

impl Drop for OpenFolder {
    fn drop(&mut self) {
        // Closing alone would not release the lock if a forked child shares the descriptor.
        _ = self.0.unlock();
    }
}

/// Locks the folder at `path`. Starts over if a swap replaced the folder while we waited for the lock.
pub(super) fn lock_folder(path: &Path, acquire: fn(&File) -> io::Result<()>) -> io::Result<File> {
    loop {
        let folder = File::open(path)?;
        match acquire(&folder) {
            // A signal ends the wait. The pause lets the caller be asked whether it was Ctrl-C.
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                crate::exec::sleep(std::time::Duration::from_millis(50)).map_err(|_| error)?
            }
            Ok(()) if folder.metadata()?.ino() != fs::metadata(path)?.ino() => {}
            // Some network file systems have no locks. Claims keep commits apart there.
            _ => return Ok(folder),
        }
    }
}

/// An id for the running kernel and the device of `folder`. Locks are reliable between writers with the same id.
pub(super) fn lock_domain(folder: &Path) -> io::Result<String> {
    let kernel = fs::read("/proc/sys/kernel/random/boot_id")
        .unwrap_or_else(|_| rustix::system::uname().nodename().to_bytes().to_vec());
    Ok(format!("{:016x}", xxh3_64_with_seed(&kernel, fs::metadata(folder)?.dev())))
}

pub(super) fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// An `O_TMPFILE` file, which the kernel removes if we are killed. `None` if unsupported, or without `/proc`.
#[cfg(target_os = "linux")]
pub(super) fn nameless_file(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
    fs::metadata(descriptor_path(&file)).is_ok().then_some(file)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn nameless_file(_folder: &Path) -> Option<File> {
    None
}

/// Starts writing `_bytes` to disk while we encode, so that the final sync has little left to wait for. On dirty pages,
/// `POSIX_FADV_DONTNEED` starts the write and leaves them cached.
pub(super) fn start_writeback(_file: &File, _bytes: std::ops::Range<u64>) {
    #[cfg(target_os = "linux")]
    {
        let len = (_bytes.end - _bytes.start).try_into().ok();
        _ = rustix::fs::fadvise(_file, _bytes.start, len, rustix::fs::Advice::DontNeed);
    }
}

/// Has the disk fetch all `_ranges` at once, unless the longest is in the page cache. Then the others likely are too.
pub(super) fn start_reading(_file: &File, _ranges: &[std::ops::Range<u64>]) {
    #[cfg(target_os = "linux")]
    if let Some(longest) = _ranges.iter().max_by_key(|range| range.end - range.start) {
        use rustix::io::{Errno, ReadWriteFlags, preadv2};

        let probe = preadv2(
            _file,
            &mut [io::IoSliceMut::new(&mut [0])],
            longest.start.midpoint(longest.end),
            ReadWriteFlags::NOWAIT,
        );
        for run in
            _ranges.chunk_by(|left, right| left.end == right.start).take_while(|_| probe == Err(Errno::AGAIN))
        {
            let len = (run[run.len() - 1].end - run[0].start).try_into().ok();
            _ = rustix::fs::fadvise(_file, run[0].start, len, rustix::fs::Advice::WillNeed);
        }
    }
}

/// Gives a [`nameless_file`] its name.
pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}
