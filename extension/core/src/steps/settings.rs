//! `batch_runs`: the cap on a batch, and which kinds of step may join one.

use super::reader::Json;
use crate::error::Result;
use crate::stored::steps::{CapKeys, Kind, Merge, Settings};
use crate::stored::{Joins, Phase};

const DEFAULT_LINGER: f64 = 30.0;
/// Ten years: as good as for ever, and a deadline that Postgres can still store.
const LONGEST_LINGER: f64 = 10.0 * 365.0 * 86_400.0;

const MERGES: [(&str, Merge); 5] = [
    ("none", Merge::None),
    ("setup", Merge::Setup),
    ("setup_and_plan", Merge::SetupAndPlan),
    ("all", Merge::All),
    ("by_phase", Merge::ByPhase),
];

impl CapKeys {
    fn read(enabled: &Json, max_workspaces: &Json) -> Result<Self> {
        Ok(Self {
            enabled: enabled.optional(Json::boolean)?,
            max_workspaces: max_workspaces.optional(|max| max.integer("an integer", |_| true))?,
        })
    }

    pub(super) fn generated(config: &Json) -> Result<Self> {
        let [batch_runs] = config.among(["batch_runs"])?;
        let keys = batch_runs.optional(|batch_runs| {
            let [enabled, max_workspaces] =
                batch_runs.among(["enabled", "max_workspaces_per_batch"])?;
            Self::read(&enabled, &max_workspaces)
        })?;
        Ok(keys.unwrap_or_default())
    }
}

impl Settings {
    pub(super) fn read(batch_runs: &Json) -> Result<Self> {
        let [enabled, max_workspaces, merge, linger, concurrent] = batch_runs.only([
            "enabled",
            "max_workspaces_per_batch",
            "merge_steps",
            "linger_seconds",
            "max_concurrent_batches",
        ])?;
        let linger =
            linger.optional(|linger| linger.number("a number from 0", |seconds| seconds >= 0.0))?;
        let concurrent =
            concurrent.optional(|most| most.integer("an integer from 1", |most| most >= 1.0))?;
        Ok(Self {
            own: CapKeys::read(&enabled, &max_workspaces)?,
            generated: CapKeys::default(),
            merge: merge.optional(|merge| merge.word(&MERGES))?.unwrap_or_default(),
            linger: linger.map(|seconds| seconds.min(LONGEST_LINGER)),
            max_concurrent_batches: concurrent.map(|most| most.min(crate::budget::RUN_JOBS as u32)),
        })
    }

    pub(super) fn linger(&self) -> f64 {
        self.linger.unwrap_or(DEFAULT_LINGER)
    }

    pub(super) fn cap(&self) -> Option<u32> {
        let enabled = self.own.enabled.or(self.generated.enabled).unwrap_or(false);
        enabled
            .then(|| self.own.max_workspaces.or(self.generated.max_workspaces).unwrap_or(1).max(1))
    }

    pub(super) fn joins(&self, kind: Kind) -> Joins {
        match self.merge {
            Merge::ByPhase => Joins::OwnPhase,
            Merge::All => Joins::Any,
            Merge::SetupAndPlan if kind != Kind::Apply => Joins::Any,
            Merge::Setup if kind.phase() == Phase::Setup => Joins::Any,
            Merge::None | Merge::Setup | Merge::SetupAndPlan => Joins::Never,
        }
    }
}
