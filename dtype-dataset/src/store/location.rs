//! What a user's path, glob or URL stands for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dtype_core::{Result, err};
use globset::{GlobBuilder, GlobMatcher};

use super::Store;
use super::network::Network;

/// A file, a folder or a glob, here or on an object store.
pub struct Location {
    /// The whole path, or the part before the first component with a wildcard. A `file://` URL becomes a path.
    pub root: PathBuf,
    glob: Option<GlobMatcher>,
    /// Whether `root` is a URL.
    pub is_remote: bool,
}

impl Location {
    /// Splits `path` into a root and a glob. A local path that exists is taken literally. Fails on an invalid glob.
    pub fn new(path: &Path) -> Result<Self> {
        let Self { root: path, is_remote, .. } = Self::literal(path);
        let is_plain = |part: &&Path| !part.to_string_lossy().contains(['*', '?', '[', '{']) || part.exists();
        let root = path.ancestors().find(is_plain).unwrap_or(&path);
        let Some(pattern) =
            path.strip_prefix(root).ok().and_then(Path::to_str).filter(|rest| !rest.is_empty())
        else {
            return Ok(Self { root: path, glob: None, is_remote });
        };
        // Do not quote a URL's pattern: it may be a query string with a signature.
        let shown = if is_remote { String::new() } else { format!(" `{pattern}`") };
        let invalid = |error: globset::Error| err!(Usage, "invalid glob{shown}: {}", error.kind());
        let glob = GlobBuilder::new(&pattern.replace(std::path::MAIN_SEPARATOR, "/"))
            .literal_separator(true)
            .build()
            .map_err(invalid)?;
        let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
        // With a wildcard in the bucket's name, the root is no longer a URL.
        if is_remote && split_url(root).is_none() {
            return Err(err!(
                Usage,
                "expected a URL with a plain bucket name; credentials go in the environment"
            ));
        }
        Ok(Self { root: root.into(), glob: Some(glob.compile_matcher()), is_remote })
    }

    /// A place to write to, in which no character is a wildcard.
    pub fn literal(path: &Path) -> Self {
        let (root, is_remote) = match split_url(path) {
            Some(("file", path)) => {
                (percent_encoding::percent_decode_str(path).decode_utf8_lossy().as_ref().into(), false)
            }
            url => (path.into(), url.is_some()),
        };
        Self { root, glob: None, is_remote }
    }

    /// The glob after the root, if there is one.
    pub fn pattern(&self) -> Option<&str> {
        self.glob.as_ref().map(|glob| glob.glob().glob())
    }

    /// Whether the glob, if any, matches this path below the root or one of its folders.
    pub fn matches(&self, inner: &Path) -> bool {
        self.glob.as_ref().is_none_or(|glob| {
            inner.ancestors().any(|part| !part.as_os_str().is_empty() && glob.is_match(part))
        })
    }

    #[cfg_attr(not(feature = "cloud"), expect(unused_variables))]
    pub(crate) fn store(&self, network: &Network) -> Result<Arc<dyn Store>> {
        match split_url(&self.root).filter(|_| self.is_remote) {
            None => Ok(Arc::new(super::local::Folder::new(&self.root)?)),
            #[cfg(feature = "cloud")]
            Some((scheme, rest)) if matches!(scheme, "s3" | "gs" | "az") || network.client.is_some() => {
                Ok(Arc::new(super::cloud::Prefix::new(scheme, rest, network)?))
            }
            // Only the scheme is shown, since the rest of a URL may hold credentials.
            Some((scheme, _)) => Err(err!(
                Unsupported,
                "cannot open a `{scheme}://` URL; `s3://`, `gs://` and `az://` work with the `cloud` feature"
            )),
        }
    }
}

/// The scheme, and what follows `://`.
fn split_url(path: &Path) -> Option<(&str, &str)> {
    let is_scheme = |text: &str| text.len() > 1 && text.bytes().all(|c| c.is_ascii_alphanumeric());
    path.to_str()?.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
}
