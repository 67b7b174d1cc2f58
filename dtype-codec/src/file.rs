//! Reading and replacing files, where operating systems differ.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Fills `bytes` from `offset` on. Several threads may read one file at once.
#[cfg(unix)]
pub fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

/// Fills `bytes` from `offset` on. Several threads may read one file at once.
#[cfg(windows)]
pub fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    match std::os::windows::fs::FileExt::seek_read(file, bytes, offset)? {
        len if len == bytes.len() => Ok(()),
        0 => Err(ErrorKind::UnexpectedEof.into()),
        len => read_at(file, offset + len as u64, &mut bytes[len..]),
    }
}

/// Replaces the content of `path` with `parts`, atomically if it is a regular file.
pub fn replace(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let len = parts.iter().map(|part| part.len() as u64).sum();
    replace_with(path, len, |mut file| parts.iter().try_for_each(|part| file.write_all(part)))
}

/// [`replace`] with what `write` writes, which is at least `len` bytes.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux reserves the blocks"))]
pub(crate) fn replace_with(
    path: &Path,
    len: u64,
    write: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    // Open the old file first, to refuse what a plain write would: a folder, a read-only file, a symlink loop.
    let old = match File::options().write(true).open(path) {
        Ok(file) => match file.metadata()? {
            // An unlinked file, such as a temporary one behind `/dev/stdout`, has no name to replace.
            #[cfg(unix)]
            metadata if metadata.is_file() && std::os::unix::fs::MetadataExt::nlink(&metadata) == 0 => {
                return file.set_len(0).and_then(|()| write(&file));
            }
            metadata if metadata.is_file() => Some(metadata),
            // A pipe or a device cannot be replaced.
            _ => return write(&file),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(path);
    let staged =
        tempfile::Builder::new().prefix(".dtype").make_in(target.parent().unwrap_or(&target), |staged| {
            let mut options = File::options();
            // The old file may be private, so keep the new one private until it gets the old permissions.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, if old.is_some() { 0o600 } else { 0o666 });
            options.write(true).create_new(true).open(staged)
        })?;
    // Reserving the blocks at once makes a large write faster. Not every file system can.
    #[cfg(target_os = "linux")]
    if len >= 1 << 20 {
        _ = rustix::fs::fallocate(staged.as_file(), rustix::fs::FallocateFlags::KEEP_SIZE, 0, len);
    }
    write(staged.as_file())?;
    if let Some(old) = old {
        #[cfg(unix)]
        keep_owner(&old, staged.as_file());
        staged.as_file().set_permissions(old.permissions())?;
        // Sync before the rename, or a power cut could leave neither the old content nor the new.
        staged.as_file().sync_data()?;
    }
    staged.persist(target).map(drop).map_err(|error| error.error)
}

/// Gives `new` the owner and group of `old`, as far as permitted: changing the owner needs root, and changing the group
/// needs membership.
#[cfg(unix)]
pub fn keep_owner(old: &fs::Metadata, new: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};

    _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
}

/// The file that `path` leads to, which need not exist.
fn follow_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 64;
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS).last().unwrap_or_default()
}
