//! Completions. The gateway's come with no key, so its statement leaves `$1` unused.

use std::sync::Arc;

use legwork_core::engine::state::RunId;
use tokio_postgres::types::Type;

use super::gatherer::{Kind, Member, Outcome, Patience, Reply};
use super::{Gathering, outcome};
use crate::serve::Program;
use crate::serve::database::{Database, Failure, text, texts};
use crate::serve::limits::{Caller, Rank, Secret};
use crate::serve::problem::Problem;

pub const COMPLETIONS_PER_CALL: usize = 1000;
/// For a request that has a call to itself.
const OWN_LOCK_TIMEOUT: &str = "10s";

/// The arguments of `legwork.complete`. No text may hold a NUL.
pub struct Completion {
    pub token: String,
    pub result: String,
    pub outputs: Option<String>,
    pub exit_code: Option<i32>,
    pub reason: Option<String>,
    pub message: Option<String>,
}

pub struct Completions {
    pub database: Arc<Database>,
    pub program: Program,
}

impl Gathering {
    pub async fn complete(
        &self,
        caller: &Caller,
        secret: Option<&Secret>,
        completion: Completion,
    ) -> Result<(), Problem> {
        let (completion, _lane) =
            match self.completions.ask(caller, (secret.cloned(), completion)).await {
                Reply::Done(answer) => return answer,
                Reply::Alone((_, completion), lane) => (completion, lane),
            };
        let answer = self.complete_all(caller, secret, &[completion]).await?.pop();
        answer.unwrap_or_else(|| Err(Problem::internal("a completion got no answer")))
    }

    /// One transaction for exactly these.
    pub async fn complete_all(
        &self,
        caller: &Caller,
        secret: Option<&Secret>,
        completions: &[Completion],
    ) -> Result<Vec<Result<(), Problem>>, Failure> {
        let items = Vec::from_iter(completions.iter().map(|completion| (secret, completion)));
        let outcomes = self.completions.kind.record(caller, &items, true, OWN_LOCK_TIMEOUT).await?;
        let answer = |outcome| match outcome {
            Outcome::Done(answer) => answer,
            Outcome::Deferred => Err(Problem::internal("a call that waits deferred a completion")),
        };
        Ok(outcomes.into_iter().map(answer).collect())
    }
}

impl Completions {
    async fn record(
        &self,
        caller: &Caller,
        items: &[(Option<&Secret>, &Completion)],
        waits_for_runs: bool,
        lock_timeout: &str,
    ) -> Result<Vec<Outcome<()>>, Failure> {
        // As part of an argument, the timeout is set before the call, and for this transaction only.
        let sql = match self.program {
            Program::Service => {
                "SELECT * FROM legwork.keyed_complete($1, $2, $3, $4, $5, $6, $7, \
                 CASE WHEN set_config('lock_timeout', $9, true) IS NOT NULL THEN $8 END)"
            }
            Program::Gateway => {
                "SELECT * FROM legwork.gateway_complete($2, $3, $4, $5, $6, $7, \
                 CASE WHEN set_config('lock_timeout', $9, true) IS NOT NULL THEN $8 END)"
            }
        };
        let secrets = Vec::from_iter(items.iter().map(|(secret, _)| secret.map(Secret::expose)));
        let column =
            |of: fn(&Completion) -> Option<&str>| Vec::from_iter(items.iter().map(|it| of(it.1)));
        let [tokens, results, outputs, reasons, messages] = [
            column(|item| Some(item.token.as_str())),
            column(|item| Some(item.result.as_str())),
            column(|item| item.outputs.as_deref()),
            column(|item| item.reason.as_deref()),
            column(|item| item.message.as_deref()),
        ];
        let exit_codes = Vec::from_iter(items.iter().map(|(_, item)| item.exit_code));
        let parameters = [
            texts(&secrets),
            texts(&tokens),
            texts(&results),
            texts(&outputs),
            (&exit_codes, Type::INT4_ARRAY),
            texts(&reasons),
            texts(&messages),
            (&waits_for_runs, Type::BOOL),
            text(&lock_timeout),
        ];
        let rows = self.database.rows(caller, sql, &parameters).await?;
        rows.iter().map(|row| outcome(row, || Ok(()))).collect()
    }
}

impl Kind for Completions {
    type Question = (Option<Secret>, Completion);
    type Answer = ();

    const NAME: &'static str = "completions";
    const RANK: Rank = Rank::Runner;
    const PER_CALL: usize = COMPLETIONS_PER_CALL;

    fn bytes((_, it): &Self::Question) -> usize {
        let texts = [&it.outputs, &it.reason, &it.message].into_iter().flatten();
        texts.chain([&it.token, &it.result]).map(String::len).sum()
    }

    fn run((_, completion): &Self::Question) -> Option<RunId> {
        completion.token.split_once('.')?.0.parse().ok()
    }

    async fn call(
        &self,
        caller: &Caller,
        members: &[Member<Self>],
        patience: Patience,
    ) -> Result<Vec<Outcome<()>>, Failure> {
        // Even with no patience for runs, a call must wait for a limit's row.
        let lock_timeout = if patience == Patience::OneTurn { "1s" } else { "200ms" };
        let items =
            Vec::from_iter(members.iter().map(|it| (it.question.0.as_ref(), &it.question.1)));
        self.record(caller, &items, patience != Patience::None, lock_timeout).await
    }
}
