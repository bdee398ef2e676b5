//! The folder or bucket that holds logs and artifacts. It is all that copies share besides the database.
//!
//! The database names a folder for each attempt, and the names within it are the gateway's own, so
//! nothing that a job says becomes a path.

mod artifacts;
mod logs;
mod manifest;
mod s3;
mod writer;

use std::collections::BTreeMap;
use std::io::{Result, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Context;
use axum::body::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    Error, GetOptions, GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio::sync::Semaphore;

pub use artifacts::{Artifact, Kind};
pub use logs::{Appended, Logs};
pub use manifest::Manifest;
pub use writer::Writer;

pub type ByteStream = BoxStream<'static, Result<Bytes>>;

/// How many small objects one request reads at a time.
pub const READS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// Set if it is a folder.
    root: Option<Arc<std::path::Path>>,
    parts_in_memory: Arc<Semaphore>,
}

impl Store {
    pub async fn open(place: &str) -> anyhow::Result<Self> {
        let (objects, root): (Arc<dyn ObjectStore>, _) = match place.split_once("://") {
            Some(("s3", bucket_and_prefix)) => (Arc::new(s3::open(bucket_and_prefix)?), None),
            None if !place.is_empty() => {
                std::fs::create_dir_all(place).with_context(|| format!("cannot create {place}"))?;
                let files = LocalFileSystem::new_with_prefix(place)?;
                let files = files.with_fsync(true).with_automatic_cleanup(true);
                (Arc::new(files), Some(std::path::Path::new(place).into()))
            }
            _ => anyhow::bail!("expected a folder, or s3://BUCKET with or without /PREFIX"),
        };
        let parts_in_memory = Arc::new(Semaphore::new(writer::PARTS_IN_MEMORY));
        let store = Self { objects, root, parts_in_memory };
        store.probe().await.context("cannot write to it")?;
        tempfile::tempfile().context("uploads need a TMPDIR that can be written")?;
        Ok(store)
    }

    async fn probe(&self) -> Result<()> {
        let path = Path::from(format!("probe-{:016x}", fastrand::u64(..)));
        self.create(&path, Bytes::new()).await?;
        if self.create(&path, Bytes::new()).await? {
            tracing::warn!("the store ignores If-None-Match, so a log may need sending twice");
        }
        self.remove(vec![path]).await
    }

    /// False if it exists already.
    async fn create(&self, path: &Path, bytes: Bytes) -> Result<bool> {
        match self.objects.put_opts(path, bytes.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(Error::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    async fn save(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.objects.put(path, serde_json::to_vec(value)?.into()).await?;
        Ok(())
    }

    async fn load<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let Some(object) = if_found(self.objects.get(path).await)? else { return Ok(None) };
        Ok(Some(serde_json::from_slice(&object.bytes().await?)?))
    }

    async fn size(&self, path: &Path) -> Result<Option<u64>> {
        Ok(if_found(self.objects.head(path).await)?.map(|object| object.size))
    }

    /// All of an object or a range that is not empty, with the length of that.
    async fn read(
        &self,
        path: &Path,
        range: Option<Range<u64>>,
    ) -> Result<Option<(u64, ByteStream)>> {
        const PIECE: u64 = 128 << 10;
        let object = self.objects.get_opts(path, GetOptions::new().with_range(range)).await;
        let Some(object) = if_found(object)? else { return Ok(None) };
        let (start, length) = (object.range.start, object.range.end - object.range.start);
        let mut file = match object.payload {
            GetResultPayload::Stream(bytes) => return Ok(Some((length, bytes.err_into().boxed()))),
            // The library would go to another thread for each 8 KiB.
            GetResultPayload::File(file, _) => tokio::fs::File::from_std(file),
        };
        if start > 0 {
            file.seek(SeekFrom::Start(start)).await?;
        }
        let pieces = stream::try_unfold((file, length), |(mut file, left)| async move {
            if left == 0 {
                return Ok(None);
            }
            let mut piece = vec![0; left.min(PIECE) as usize];
            file.read_exact(&mut piece).await?;
            Ok(Some((piece.into(), (file, left - left.min(PIECE)))))
        });
        Ok(Some((length, pieces.boxed())))
    }

    async fn list(&self, folder: &Path) -> Result<Vec<ObjectMeta>> {
        Ok(self.objects.list(Some(folder)).try_collect().await?)
    }

    /// The folders right below this one whose names are numbers.
    pub async fn numbered_folders(&self, parent: &Path) -> Result<BTreeMap<i64, Path>> {
        let folders = self.objects.list_with_delimiter(Some(parent)).await?.common_prefixes;
        let numbered = |folder: Path| Some((folder.filename()?.parse().ok()?, folder));
        Ok(folders.into_iter().filter_map(numbered).collect())
    }

    /// Another copy may be removing the same.
    async fn remove(&self, paths: Vec<Path>) -> Result<()> {
        let mut removals = self.objects.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(removal) = removals.next().await {
            if_found(removal)?;
        }
        Ok(())
    }

    pub async fn remove_run(&self, folder: &Path) -> Result<()> {
        let paths = Vec::from_iter(self.list(folder).await?.into_iter().map(|it| it.location));
        self.remove(paths.iter().filter_map(artifacts::expiry_note).collect()).await?;
        self.remove(paths).await?;
        // An upload that was killed leaves a file that no listing shows.
        let Some(root) = &self.root else { return Ok(()) };
        match tokio::fs::remove_dir_all(root.join(folder.as_ref())).await {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

fn within(folder: &Path, name: impl std::fmt::Display) -> Path {
    format!("{folder}/{name}").into()
}

fn if_found<T>(outcome: object_store::Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Error::NotFound { .. }) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
