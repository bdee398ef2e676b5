//! What any copy must know of an attempt after its job was handed out. It holds no secret or token.

use std::collections::BTreeMap;
use std::io::Result;

use object_store::path::Path;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Artifact, Store, within};
use crate::source::Source;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Manifest {
    pub source: Source,
    /// Its runner knows the status `canceling`.
    pub is_cancelable: bool,
    pub is_in_batch: bool,
    /// `artifacts:expire_in`.
    pub expiry_seconds: Option<u32>,
    /// By job, each with its archive if it has one.
    pub dependencies: BTreeMap<i64, Option<Artifact>>,
}

impl Store {
    pub async fn save_manifest(&self, folder: &Path, manifest: &Manifest) -> Result<()> {
        self.save(&within(folder, "job.json"), manifest).await
    }

    /// `None` if the attempt did not go through a gateway on this store.
    pub async fn manifest(&self, folder: &Path) -> Result<Option<Manifest>> {
        self.load(&within(folder, "job.json")).await
    }

    /// The variables of a dotenv report, which wait here for the job's end.
    pub async fn save_outputs(&self, folder: &Path, outputs: &Value) -> Result<()> {
        self.save(&within(folder, "outputs.json"), outputs).await
    }

    pub async fn outputs(&self, folder: &Path) -> Result<Option<Value>> {
        self.load(&within(folder, "outputs.json")).await
    }
}
