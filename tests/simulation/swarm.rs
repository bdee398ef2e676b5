//! Runners that claim, beat and complete in step, so that the chaos meets calls that the service has gathered.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use legwork_tests::workload::matrix;
use legwork_tests::{Claimed, Conn, Reply};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::chaos::until_answered;

const RUNNERS: usize = 12;

pub struct Swarm {
    http: reqwest::Client,
    url: String,
    client_key: String,
    keys: Vec<String>,
    /// Each job with its attempt.
    begun: HashSet<(i64, i32)>,
    acknowledged: Vec<i64>,
}

impl Swarm {
    pub async fn new(sql: &Conn, url: String, client_key: &str) -> Self {
        let add = "SELECT array_agg(legwork.add_runner('bee-' || n, '{swarm}', '{hive}')) FROM generate_series(1, $1) n";
        Self {
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
            url,
            client_key: client_key.to_owned(),
            keys: sql.value(add, &[&(RUNNERS as i32)]).await,
            begun: HashSet::new(),
            acknowledged: Vec::new(),
        }
    }

    /// Sends each key's request at the same time. Replies come in the order of the requests.
    async fn post(
        &self,
        path: &str,
        requests: impl Iterator<Item = (&String, Value)>,
    ) -> Vec<Reply> {
        let send = |(place, (key, body)): (usize, (_, Value))| {
            let request = self
                .http
                .post(format!("{}{path}", self.url))
                .bearer_auth(key)
                .body(body.to_string());
            async move { (place, until_answered(&request).await) }
        };
        let mut replies = requests.enumerate().map(send).collect::<JoinSet<_>>().join_all().await;
        replies.sort_by_key(|(place, _)| *place);
        replies.into_iter().map(|(_, reply)| reply).collect()
    }

    pub async fn work(mut self, closing: Arc<AtomicBool>) -> Self {
        let (keys, workflow) = (self.keys.clone(), matrix(RUNNERS, "swarm", "fail-fast: false"));
        for round in (0..).take_while(|_| !closing.load(Ordering::Relaxed)) {
            let request = format!("round {round}");
            let run = json!({"project": "hive", "workflow": workflow, "request": request});
            let submitted = self.post("/v1/runs", [(&self.client_key, run)].into_iter()).await;
            assert_eq!(submitted[0].status, 201, "{submitted:?}");

            let claims = keys.iter().map(|key| (key, json!({"request": request})));
            let mut held: Vec<(&String, Claimed)> = Vec::new();
            for (key, reply) in keys.iter().zip(self.post("/v1/claim", claims).await) {
                assert!(matches!(reply.status, 200 | 204), "{reply:?}");
                let job = reply.json["jobs"].get(0).cloned();
                held.extend(job.map(|job| (key, serde_json::from_value(job).unwrap())));
            }
            let beats = held.iter().map(|(key, job)| (*key, json!({"token": job.token})));
            let mut answers = self.post("/v1/heartbeat", beats).await.into_iter();
            held.retain(|_| answers.next().unwrap().json["answer"] == "continue");

            let report = |job: &Claimed| json!({"token": job.token, "result": "success"});
            let replies =
                self.post("/v1/complete", held.iter().map(|(key, job)| (*key, report(job)))).await;
            for ((_, job), reply) in held.iter().zip(replies) {
                assert!(self.begun.insert((job.job, job.attempt)), "{job:?} was begun twice");
                // Its lease may have run out while another member's request was being repeated.
                assert!(matches!(reply.status, 204 | 409), "{reply:?}");
                self.acknowledged.extend((reply.status == 204).then_some(job.job));
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        self
    }

    pub async fn audit(&self, sql: &Conn) {
        let stored = "SELECT count(*), count(DISTINCT started_at) FROM legwork.jobs WHERE id = ANY ($1) AND status = 'success'";
        let row = sql.query_one(stored, &[&self.acknowledged]).await.unwrap();
        let (stored, claims): (i64, i64) = (row.get(0), row.get(1));
        assert_eq!(stored, self.acknowledged.len() as i64, "an acknowledged result was lost");
        assert!(claims < stored, "no claims were gathered among {stored}");
    }
}
