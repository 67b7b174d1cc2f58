//! An archive's members as files in folders, found by binary search whatever their order.

use dtype_core::Result;

use super::names::{Format, LIST, STRUCT};
use crate::bytes::malformed;
use crate::zip::Member;

/// A member, and the path under which a field finds it.
pub(super) struct File<'a> {
    pub(super) path: &'a [u8],
    pub(super) format: Format,
    pub(super) member: Member<'a>,
}

/// The files of an archive, sorted by path.
pub(super) fn files(members: Vec<Member<'_>>) -> Result<Vec<File<'_>>> {
    let is_folder = |member: &Member<'_>| member.len == 0 && member.name.ends_with(b"/");
    let mut files = Vec::with_capacity(members.len());
    files.extend(members.into_iter().filter(|member| !is_folder(member)).map(|member| {
        let (path, format) = Format::split(member.name).unwrap_or((member.name, Format::Bytes));
        File { path, format, member }
    }));
    let sort_and_find_clash = |files: &mut [File<'_>]| {
        files.sort_unstable_by_key(|file| (file.path, file.format));
        files.windows(2).position(|pair| pair[0].path == pair[1].path)
    };
    if sort_and_find_clash(&mut files).is_some() {
        // If `a.npy` and `a.png` both exist, the latter keeps its extension in its name, as in NumPy.
        for index in (1..files.len()).rev() {
            if files[index].path == files[index - 1].path
                && files[index].member.name != files[index - 1].member.name
            {
                files[index].path = files[index].member.name;
            }
        }
        if let Some(index) = sort_and_find_clash(&mut files) {
            let name = String::from_utf8_lossy(files[index].path);
            return Err(malformed(format_args!("two members of the .npz archive are called {name:?}")));
        }
    }
    Ok(files)
}

/// The files whose paths share their first `prefix_len` bytes.
#[derive(Clone, Copy)]
pub(super) struct Folder<'t, 'a> {
    pub(super) files: &'t [File<'a>],
    prefix_len: usize,
}

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Entry<'t, 'a> {
    File(&'t File<'a>),
    Folder(Folder<'t, 'a>),
}

impl<'t, 'a> Folder<'t, 'a> {
    pub(super) fn root(files: &'t [File<'a>]) -> Self {
        Self { files, prefix_len: 0 }
    }

    /// The path of one of this folder's files, relative to the folder.
    #[inline]
    pub(super) fn path_of(self, file: &File<'a>) -> &'a [u8] {
        &file.path[self.prefix_len..]
    }

    #[inline]
    pub(super) fn file(self, name: &str) -> Option<&'t File<'a>> {
        let index = self.files.binary_search_by(|file| self.path_of(file).cmp(name.as_bytes())).ok()?;
        Some(&self.files[index])
    }

    pub(super) fn folder(self, name: &str) -> Option<Self> {
        let files_before = |next: u8| {
            self.files.partition_point(|file| {
                let path = self.path_of(file);
                path.strip_prefix(name.as_bytes())
                    .map_or_else(|| path < name.as_bytes(), |rest| rest < &[next][..])
            })
        };
        let files = &self.files[files_before(b'/')..files_before(b'/' + 1)];
        (!files.is_empty()).then_some(Self { files, prefix_len: self.prefix_len + name.len() + 1 })
    }

    #[inline]
    pub(super) fn entry(self, name: &str) -> Option<Entry<'t, 'a>> {
        self.file(name).map(Entry::File).or_else(|| self.folder(name).map(Entry::Folder))
    }

    /// The file that says which items are present, if this folder is a list.
    pub(super) fn list_mask(self) -> Option<&'t File<'a>> {
        self.file(LIST)
    }

    /// This folder without the placeholder of an empty struct.
    pub(super) fn fields(self) -> Self {
        match self.files {
            [only] if self.path_of(only) == STRUCT.as_bytes() => Self { files: &[], ..self },
            _ => self,
        }
    }
}
