//! Object stores: S3, Google Cloud Storage and Azure Blob Storage.

mod claim;
mod connect;
mod errors;
mod profile;
mod retry;
mod source;
mod upload;

use std::collections::HashSet;
use std::sync::Arc;

use dtype_core::{Error, ErrorKind, Result, err};
use futures_util::future::join;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use self::errors::failed;
use super::network::Network;
use super::{Entry, IoProfile, Publication, Staged, Store};
use crate::exec;
use crate::exec::{PerProcess, Work, wait};
use crate::store::Source;

struct Bucket {
    connect: Box<dyn Fn() -> Result<Arc<dyn ObjectStore>> + Send + Sync>,
    connection: PerProcess<Result<Connection>>,
}

struct Connection {
    client: Arc<dyn ObjectStore>,
    tails: Arc<source::Tails>,
}

/// The objects below one key of a bucket.
#[derive(Clone)]
pub(super) struct Prefix {
    bucket: Arc<Bucket>,
    root: Path,
    url: String,
    /// The longest that a request is tried during an outage.
    patience: std::time::Duration,
}

impl Prefix {
    /// `rest` is what follows `://`. Keys are not percent-decoded, as in the vendors' own tools.
    pub(super) fn new(scheme: &str, rest: &str, network: &Network) -> Result<Self> {
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = bucket.bytes().all(|c| c.is_ascii_alphanumeric() || b".-_".contains(&c));
        if bucket.is_empty() || !is_name || errors::without_query(key) != key {
            return Err(err!(
                Usage,
                "expected a URL of the form `{scheme}://bucket/path`; credentials go in the environment"
            ));
        }
        let url = format!("{scheme}://{}", rest.trim_end_matches('/'));
        let root = Path::parse(key).map_err(|error| Error::new(ErrorKind::Usage, error).in_file(&url))?;
        let patience = network.retry_for.saturating_add(network.stall_timeout.saturating_mul(2));
        let (scheme, bucket, network) = (scheme.to_owned(), bucket.to_owned(), network.clone());
        let connect = Box::new(move || connect::client(&scheme, &bucket, &network));
        let prefix =
            Self { bucket: Arc::new(Bucket { connect, connection: PerProcess::new() }), root, url, patience };
        prefix.client().map_err(|error| prefix.locate(error))?;
        Ok(prefix)
    }

    fn connection(&self) -> Result<&Connection> {
        let connect = || (self.bucket.connect)().map(|client| Connection { client, tails: Arc::default() });
        self.bucket.connection.get(connect).as_ref().map_err(Error::clone)
    }

    fn client(&self) -> Result<Arc<dyn ObjectStore>> {
        self.connection().map(|connection| connection.client.clone())
    }

    fn locate(&self, error: Error) -> Error {
        error.in_file(&self.url)
    }

    fn key(&self, name: &str) -> Result<Path> {
        // `Path::join` would escape the `%` in a partition folder's name a second time.
        Path::parse(format!("{}/{name}", self.root)).map_err(|error| Error::new(ErrorKind::Usage, error))
    }

    fn name<'o>(&self, object: &'o ObjectMeta) -> &'o str {
        object.location.as_ref().strip_prefix(self.root.as_ref()).unwrap_or("").trim_start_matches('/')
    }

    /// All objects below the root, hidden ones too.
    fn objects(&self) -> impl Future<Output = Result<Vec<ObjectMeta>>> + use<> {
        let (client, root) = (self.client(), self.root.clone());
        async move { client?.list(Some(&root)).try_collect().await.map_err(failed) }
    }

    fn entry(&self, object: &ObjectMeta) -> Entry {
        Entry {
            name: self.name(object).to_owned(),
            size: object.size,
            modified: object.last_modified.into(),
            version: object.e_tag.clone(),
        }
    }

    /// The visible files among `objects`.
    fn entries(&self, objects: &[ObjectMeta]) -> Vec<Entry> {
        // Consoles and Hadoop mark a folder with an empty object of its name.
        let folders: HashSet<_> = objects
            .iter()
            .map(|object| self.name(object))
            .flat_map(|name| name.match_indices('/').map(move |(end, _)| &name[..end]))
            .collect();
        let is_file = |object: &&ObjectMeta| {
            let name = self.name(object);
            !name.split('/').any(|part| part.is_empty() || part.starts_with('.'))
                && (object.size > 0 || !folders.contains(name))
        };
        let mut entries: Vec<_> = objects.iter().filter(is_file).map(|object| self.entry(object)).collect();
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        entries
    }
}

impl Store for Prefix {
    fn list(&self, wanted: &mut dyn FnMut(&std::path::Path) -> bool) -> Result<Vec<Entry>> {
        // The root may be a prefix or a single object. Sending LIST and HEAD at once means that a single object costs
        // no second round trip and needs no permission to list.
        let (client, root) = (self.client()?, self.root.clone());
        let itself = async move { if root.is_root() { None } else { client.head(&root).await.ok() } };
        let both = join(self.objects(), itself);
        let (below, itself) = wait(async { Ok(both.await) }).map_err(|error| self.locate(error))?;
        for name in below.iter().flatten().map(|object| self.name(object)) {
            let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
            _ = ends.into_iter().all(|end| wanted(name[..end].as_ref()));
        }
        match (below.map(|objects| self.entries(&objects)), itself) {
            (Ok(entries), _) if !entries.is_empty() => Ok(entries),
            (_, Some(object)) if object.size > 0 => Ok(vec![self.entry(&object)]),
            (nothing, _) => nothing.map_err(|error| self.locate(error)),
        }
    }

    fn parent(&self) -> Option<Arc<dyn Store>> {
        let url = self.url.rsplit_once('/')?.0.to_owned();
        Some(Arc::new(Self { root: self.root.parent()?, url, ..self.clone() }))
    }

    fn find(&self, name: &str) -> Option<Entry> {
        let (client, key) = (self.client().ok()?, self.key(name).ok()?);
        wait(async move { client.head(&key).await.map_err(failed) }).ok().map(|object| self.entry(&object))
    }

    fn some_names_in(&self, folder: &str) -> Vec<String> {
        let (Ok(client), Ok(key)) = (self.client(), self.key(folder)) else { return Vec::new() };
        let listing = client.list(Some(&key)).take(super::SOME_NAMES).try_collect();
        let objects: Vec<_> = wait(async { listing.await.map_err(failed) }).unwrap_or_default();
        objects.iter().filter_map(|object| object.location.filename().map(String::from)).collect()
    }

    fn open(&self, entry: &Entry) -> Result<Box<dyn Source>> {
        Ok(Box::new(source::Object::new(self, entry)?))
    }

    fn describe(&self, name: &str) -> String {
        // A query string left on a URL is parsed as a glob and arrives in `name`. It may hold a signature.
        match errors::without_query(name) {
            "" => self.url.clone(),
            name => format!("{}/{name}", self.url),
        }
    }

    fn profile(&self) -> IoProfile {
        IoProfile {
            lookups: Work::Wait,
            reads: Work::Wait,
            threads: exec::cores().max(32),
            job_bytes: 4 << 20,
            // Small, since many pieces are fetched at once and each is in memory both stored and decoded.
            piece_bytes: 1 << 20,
            has_latency: true,
        }
    }

    fn stage(&self, publication: Publication, _durable: bool) -> Result<Box<dyn Staged>> {
        match publication {
            Publication::Add => Ok(Box::new(upload::Upload::new(self.clone()))),
            Publication::Swap => Err(self.locate(err!(Unsupported, "an object store cannot put a folder in place in one step, which `replace` and Petastorm's layout need; write to a new location, or to a local folder and copy that"))),
        }
    }
}
