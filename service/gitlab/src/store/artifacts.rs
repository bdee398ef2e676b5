//! An artifact is a file with a random name, and `KIND.json`, which is written last and names that file.
//!
//! A file that expires has the time in its name, and an empty note under `expiry/`, so that finding
//! what has expired does not mean listing all that has not.

use std::io::Result;

use jiff::Timestamp;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde::{Deserialize, Serialize};

use super::{ByteStream, Store, Writer, within};

const NOTES: &str = "expiry";
const SECONDS_PER_FOLDER: i64 = 600;

/// One of GitLab's types of artifact.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    /// How a runner packs it: `zip`, `gzip` or `raw`.
    pub format: &'static str,
}

const KINDS: [(&str, &str); 3] = [
    ("zip", "archive lsif"),
    (
        "gzip",
        "annotations cobertura cyclonedx dotenv jacoco junit metrics metrics_referee repository_xray",
    ),
    (
        "raw",
        "accessibility api_fuzzing browser_performance cluster_image_scanning codequality \
         container_scanning coverage_fuzzing dast dependency_scanning license_scanning \
         load_performance performance requirements requirements_v2 sarif sast secret_detection terraform",
    ),
];

impl Kind {
    pub const ARCHIVE: Self = Self { name: "archive", format: "zip" };
    pub const DOTENV: Self = Self { name: "dotenv", format: "gzip" };

    pub fn named(wanted: &str) -> std::result::Result<Self, String> {
        let all = KINDS.iter().flat_map(|&(format, names)| {
            names.split_whitespace().map(move |name| Self { name, format })
        });
        all.clone().find(|kind| kind.name == wanted).ok_or_else(|| {
            let advice = legwork_core::error::suggest(wanted, all.map(|kind| kind.name));
            format!("there is no type of artifact {}; {advice}", legwork_core::error::quote(wanted))
        })
    }

    pub fn file_name(self) -> String {
        match self.format {
            _ if self == Self::ARCHIVE => "artifacts.zip".to_owned(),
            "zip" => format!("{}.zip", self.name),
            "gzip" => format!("{}.gz", self.name),
            _ => format!("{}.json", self.name),
        }
    }

    fn entry(self, folder: &Path) -> Path {
        within(folder, format_args!("artifacts/{}.json", self.name))
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Artifact {
    path: String,
    pub size: u64,
}

impl Artifact {
    pub fn has_expired(&self) -> bool {
        expiry(&self.path).is_some_and(|at| at <= Timestamp::now().as_second())
    }
}

impl Store {
    pub fn begin_artifact(&self, folder: &Path, expiry_seconds: Option<u32>) -> Writer {
        let expiry = expiry_seconds.map(|seconds| {
            format!(".until{}", Timestamp::now().as_second() + 1 + i64::from(seconds))
        });
        let name = format!("artifacts/{:016x}{}", fastrand::u64(..), expiry.unwrap_or_default());
        Writer::new(self, within(folder, name))
    }

    /// It replaces an earlier one of its kind, as when a runner missed the answer to an upload.
    pub async fn keep_artifact(&self, folder: &Path, kind: Kind, writer: Writer) -> Result<()> {
        let (path, size) = (writer.path.clone(), writer.size());
        writer.finish().await?;
        if let Some(note) = expiry_note(&path) {
            self.objects.put(&note, Vec::new().into()).await?;
        }
        let earlier = self.artifact(folder, kind).await?;
        self.save(&kind.entry(folder), &Artifact { path: path.into(), size }).await?;
        let Some(earlier) = earlier.map(|it| Path::from(it.path)) else { return Ok(()) };
        self.remove(expiry_note(&earlier).into_iter().chain([earlier]).collect()).await
    }

    /// It is still found once it has expired.
    pub async fn artifact(&self, folder: &Path, kind: Kind) -> Result<Option<Artifact>> {
        self.load(&kind.entry(folder)).await
    }

    /// `None` if it has expired or was removed.
    pub async fn read_artifact(&self, artifact: &Artifact) -> Result<Option<(u64, ByteStream)>> {
        if artifact.has_expired() {
            return Ok(None);
        }
        self.read(&artifact.path.as_str().into(), None).await
    }

    pub async fn remove_expired(&self) -> Result<()> {
        let now = Timestamp::now().as_second();
        let folders = self.numbered_folders(&NOTES.into()).await?;
        for folder in Vec::from_iter(folders.range(..=now).map(|(_, folder)| folder.clone())) {
            let mut notes =
                Vec::from_iter(self.list(&folder).await?.into_iter().map(|it| it.location));
            notes.retain(|note| expiry(note.as_ref()).is_some_and(|at| at <= now));
            let files =
                notes.iter().filter_map(Path::filename).map(|it| it.replace('_', "/").into());
            self.remove(files.collect()).await?;
            self.remove(notes).await?;
        }
        Ok(())
    }
}

/// In seconds since 1970.
fn expiry(path: &str) -> Option<i64> {
    path.rsplit_once(".until")?.1.parse().ok()
}

pub(super) fn expiry_note(file: &Path) -> Option<Path> {
    let folder = expiry(file.as_ref())? / SECONDS_PER_FOLDER * SECONDS_PER_FOLDER;
    Some(format!("{NOTES}/{folder}/{}", file.as_ref().replace('/', "_")).into())
}
