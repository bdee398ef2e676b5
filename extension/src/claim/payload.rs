//! Turns claims into rows of `claimed`, one payload at a time, so many large ones fit in memory.

use std::collections::HashMap;

use legwork_core::dialect::Dialect;
use legwork_core::engine::state::*;
use legwork_core::engine::store::Store;
use legwork_core::front_end::{Outcome, Subject};
use legwork_core::stored::Policy;
use pgrx::datum::{Interval, TimestampWithTimeZone};

use super::start::Started;
use crate::pg::{AsJson, Json, Row};
use crate::refusal::OrRaise;
use crate::store::Tables;

pub struct Claimed {
    pub(super) started: Started,
    pub(super) job: Described,
}

pub type ClaimedRow = (
    i64,
    String,
    i32,
    i64,
    String,
    String,
    String,
    Option<i64>,
    Option<TimestampWithTimeZone>,
    Json,
    Interval,
);

pub struct Described {
    pub id: JobId,
    pub run: RunId,
    pub node: NodeId,
    pub attempts: i32,
    name: String,
    pub policy: Policy,
    pub batch: Option<BatchId>,
    queued_at: Time,
    pub project_id: ProjectId,
    project: String,
    dialect: Dialect,
    pub feed_position: i64,
    pub run_attempt: i32,
    /// No attempt of the run has ended yet.
    pub run_is_fresh: bool,
    key: String,
    reads: Vec<NodeId>,
    text_ids: [TextId; 3],
    matrix: Option<String>,
    data: String,
    /// The context, the scope and the definition, except those that are large.
    texts: [Option<String>; 3],
}

impl Described {
    pub fn read(row: &mut Row) -> Self {
        Self {
            id: row.next(),
            run: row.next(),
            node: row.next(),
            attempts: row.next(),
            name: row.next(),
            policy: row.next::<AsJson<_>>().0,
            batch: row.next(),
            queued_at: row.next(),
            project_id: row.next(),
            project: row.next(),
            dialect: row.next::<String>().parse().or_raise(),
            feed_position: row.next(),
            run_attempt: row.next(),
            run_is_fresh: row.next(),
            key: row.next(),
            reads: row.next(),
            text_ids: [CONTEXT, row.next(), row.next()],
            matrix: row.next(),
            data: row.next(),
            texts: [row.next(), row.next(), row.next()],
        }
    }

    fn outcomes(&self) -> Vec<Outcome> {
        if self.reads.is_empty() || self.policy.piece.is_some() {
            return Vec::new();
        }
        let outcomes: HashMap<NodeId, Outcome> =
            Tables.outcomes(self.run, &self.reads).into_iter().collect();
        self.reads.iter().map(|id| outcomes.get(id).cloned().unwrap_or_default()).collect()
    }

    /// A job whose payload cannot be built is still handed out, or it would block its label set for good.
    fn payload(&mut self, reads: &[Outcome]) -> String {
        let [context, scope, definition] = [0, 1, 2].map(|which| match self.texts[which].take() {
            None if self.policy.piece.is_none() => {
                Tables.text(self.run, self.text_ids[which]).unwrap_or_default()
            }
            text => text.unwrap_or_default(),
        });
        let node = Subject { key: &self.key, scope: &scope, definition: &definition, reads };
        let payload = self.dialect.open(context).payload(node, &self.data, self.matrix.as_deref());
        payload.unwrap_or_else(|error| {
            serde_json::json!({"dialect": self.dialect.as_str(), "error": error.to_string()})
                .to_string()
        })
    }
}

pub fn rows(claims: Vec<Claimed>) -> impl Iterator<Item = ClaimedRow> {
    let (mut last_node, mut reads) = (None, Vec::new());
    claims.into_iter().map(move |Claimed { started, mut job }| {
        if last_node.replace((job.run, job.node)) != Some((job.run, job.node)) {
            reads = job.outcomes();
        }
        let payload = Json(job.payload(&reads));
        let lease_until = started.lease_until.and_then(|time| time.0.try_into().ok());
        let waited = Interval::from_micros((started.started_at.0 - job.queued_at.0).max(0));
        (
            job.id,
            started.token,
            started.attempt,
            job.run,
            job.project,
            job.key,
            job.name,
            started.batch,
            lease_until,
            payload,
            waited,
        )
    })
}
