//! Heartbeats. The gateway's come with no key, so its statements leave `$1` unused.

use std::sync::Arc;

use super::gatherer::{Kind, Member, Outcome, Patience, Reply};
use super::{Gathering, outcome};
use crate::serve::Program;
use crate::serve::database::{Database, Failure, text, texts};
use crate::serve::limits::{Caller, Rank, Secret};
use crate::serve::problem::Problem;

pub struct Heartbeats {
    pub database: Arc<Database>,
    pub program: Program,
}

pub struct Heartbeat {
    secret: Option<Secret>,
    token: String,
}

impl Gathering {
    /// Gives `continue`, `cancel` or `lost`.
    pub async fn heartbeat(
        &self,
        caller: &Caller,
        secret: Option<&Secret>,
        token: &str,
    ) -> Result<String, Problem> {
        let heartbeat = Heartbeat { secret: secret.cloned(), token: token.to_owned() };
        let _lane = match self.heartbeats.ask(caller, heartbeat).await {
            Reply::Done(answer) => return answer,
            Reply::Alone(_, lane) => lane,
        };
        let Heartbeats { database, program } = &self.heartbeats.kind;
        let sql = match program {
            Program::Service => "SELECT legwork.keyed_heartbeat($1, $2)",
            Program::Gateway => "SELECT legwork.heartbeat($2)",
        };
        database.value(caller, sql, &[text(&secret.map(Secret::expose)), text(&token)]).await
    }
}

impl Kind for Heartbeats {
    type Question = Heartbeat;
    type Answer = String;

    const NAME: &'static str = "heartbeats";
    const RANK: Rank = Rank::Heartbeat;
    const PER_CALL: usize = 1000;

    fn bytes(heartbeat: &Heartbeat) -> usize {
        heartbeat.token.len()
    }

    async fn call(
        &self,
        caller: &Caller,
        members: &[Member<Self>],
        _: Patience,
    ) -> Result<Vec<Outcome<String>>, Failure> {
        let sql = match self.program {
            Program::Service => "SELECT * FROM legwork.keyed_heartbeat_many($1, $2)",
            Program::Gateway => "SELECT * FROM legwork.gateway_heartbeat_many($2)",
        };
        let heartbeats = members.iter().map(|member| &member.question);
        let (secrets, tokens): (Vec<_>, Vec<_>) = heartbeats
            .map(|it| (it.secret.as_ref().map(Secret::expose), it.token.as_str()))
            .unzip();
        let rows = self.database.rows(caller, sql, &[texts(&secrets), texts(&tokens)]).await?;
        rows.iter().map(|row| outcome(row, || Ok(row.try_get(2)?))).collect()
    }
}
