//! Claims of one job.

use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::gatherer::{Kind, Member, Outcome, Patience, Reply};
use super::{Gathering, outcome};
use crate::serve::Program;
use crate::serve::database::{self, Database, Failure, sliced, text, texts};
use crate::serve::limits::{Caller, Rank, Secret};
use crate::serve::problem::Problem;

/// `keyed_claim_many` keeps back a payload of more than 128 KiB. The rest is for the other columns.
const ANSWER_BYTES: usize = 144 << 10;
const BEGINNING: &str = r#"{"jobs":"#;

/// What a claim took.
pub struct Jobs {
    /// `{"jobs": [...], "lease_seconds": N}`.
    pub json: Vec<u8>,
    /// The seconds that each was queued.
    pub waits: Vec<f64>,
}

impl Jobs {
    /// From an answer whose note is the waits.
    pub fn of(answer: database::Answer) -> Result<Self, Failure> {
        let waits = answer.note::<Vec<Option<f64>>>()?.into_iter().flatten().collect();
        Ok(Self { json: answer.bytes, waits })
    }
}

pub struct Claims {
    database: Arc<Database>,
    lease_seconds: f64,
    dialects: Option<&'static [&'static str]>,
    /// What follows the list of jobs in an answer.
    ending: String,
}

pub struct Claim {
    secret: Secret,
    request: Option<String>,
}

pub enum Answer {
    Job(Jobs),
    Nothing,
    /// The answer needs more room than a shared call has. A claim with this request gets it.
    Alone(Option<String>),
}

impl Gathering {
    /// One try, which does not wait for a job.
    pub async fn claim(
        &self,
        caller: &Caller,
        secret: &Secret,
        max_jobs: i32,
        request: Option<&str>,
    ) -> Result<Option<Jobs>, Problem> {
        // Starting an aggregate costs as much as a statement, so a claim of one job has none.
        const ONE: &str = sliced!(
            "SELECT json_send(json_build_array(c)), ARRAY[date_part('epoch', c.waited)] ",
            "FROM legwork.keyed_claim($1, $2, $3, make_interval(secs => $4), $5) c"
        );
        const MANY: &str = sliced!(
            "SELECT json_send(json_agg(c)), array_agg(date_part('epoch', c.waited)) ",
            "FROM legwork.keyed_claim($1, $2, $3, make_interval(secs => $4), $5) c"
        );
        let claim = Claim { secret: secret.clone(), request: request.map(str::to_owned) };
        let (request, _lane) = match max_jobs {
            1 => match self.claims.ask(caller, claim).await {
                Reply::Done(Ok(Answer::Job(jobs))) => {
                    caller.count_answer(jobs.json.len());
                    return Ok(Some(jobs));
                }
                Reply::Done(Ok(Answer::Alone(request))) => (request, None),
                Reply::Done(other) => {
                    caller.free_room_for_answer();
                    return other.map(|_| None);
                }
                Reply::Alone(claim, lane) => (claim.request, Some(lane)),
            },
            _ => (claim.request, None),
        };
        caller.free_room_for_answer();
        let Claims { database, lease_seconds, dialects, ending } = &self.claims.kind;
        let secret = secret.expose();
        let parameters = [
            text(&secret),
            (&max_jobs, Type::INT4),
            text(&request),
            (lease_seconds, Type::FLOAT8),
            texts(dialects),
        ];
        // A repeated request gives back all the jobs of its first call, whatever it asks for now.
        let sql = if max_jobs == 1 && request.is_none() { ONE } else { MANY };
        let answer = database.answer(caller, sql, &parameters, [BEGINNING, ending]).await?;
        Ok(answer.map(Jobs::of).transpose()?)
    }

    /// A claim of one named job is never gathered, and has the same answer.
    pub async fn claim_job(
        &self,
        caller: &Caller,
        secret: &Secret,
        job: database::Parameter<'_>,
        request: Option<&str>,
    ) -> Result<Option<Jobs>, Problem> {
        const SQL: &str = sliced!(
            "SELECT json_send(json_agg(c)), array_agg(date_part('epoch', c.waited)) ",
            "FROM legwork.keyed_claim_job($1, $2, $3, make_interval(secs => $4)) c"
        );
        let Claims { database, lease_seconds, ending, .. } = &self.claims.kind;
        let secret = secret.expose();
        let parameters = [text(&secret), job, text(&request), (lease_seconds, Type::FLOAT8)];
        let answer = database.answer(caller, SQL, &parameters, [BEGINNING, ending]).await?;
        Ok(answer.map(Jobs::of).transpose()?)
    }
}

impl Claims {
    pub fn new(database: Arc<Database>, lease: Duration, program: Program) -> Self {
        let lease_seconds = lease.as_secs_f64();
        let ending = format!(r#","lease_seconds":{lease_seconds}}}"#);
        Self { database, lease_seconds, dialects: program.dialects(), ending }
    }

    fn read(&self, row: &Row) -> Result<Answer, Failure> {
        Ok(match (row.try_get(2)?, row.try_get::<_, Option<&[u8]>>(3)?) {
            (Some(request), _) => Answer::Alone(Some(request)),
            (None, None) => Answer::Nothing,
            (None, Some(job)) => Answer::Job(Jobs {
                json: [BEGINNING.as_bytes(), b"[", job, b"]", self.ending.as_bytes()].concat(),
                waits: vec![row.try_get(4)?],
            }),
        })
    }
}

impl Kind for Claims {
    type Question = Claim;
    type Answer = Answer;

    const NAME: &'static str = "claims";
    const RANK: Rank = Rank::Runner;
    /// Up to this many, the extension locks each `request` by itself and needs no bulk lock.
    const PER_CALL: usize = 128;

    fn bytes(claim: &Claim) -> usize {
        claim.request.as_ref().map_or(0, String::len)
    }

    async fn call(
        &self,
        caller: &Caller,
        members: &[Member<Self>],
        _: Patience,
    ) -> Result<Vec<Outcome<Answer>>, Failure> {
        const SQL: &str = "SELECT m.sqlstate, m.message, m.request, (\
            SELECT json_send(to_json(c)) FROM (SELECT m.job, m.token, m.attempt, m.run, m.project, m.key, \
            m.name, m.batch, m.lease_until, m.payload, m.waited) c WHERE m.job IS NOT NULL), \
            date_part('epoch', m.waited) FROM legwork.keyed_claim_many($1, $2, make_interval(secs => $3), $4) m";
        // Each answer counts against its own key before it is read.
        let has_room = |member: &Member<Self>| member.caller.try_room_for_answer(ANSWER_BYTES);
        let has_room = Vec::from_iter(members.iter().map(has_room));
        let going = members.iter().zip(&has_room).filter(|(_, has_room)| **has_room);
        let (secrets, requests): (Vec<_>, Vec<_>) = going
            .map(|(it, _)| (it.question.secret.expose(), it.question.request.as_deref()))
            .unzip();
        let lease = (&self.lease_seconds as _, Type::FLOAT8);
        let parameters = [texts(&secrets), texts(&requests), lease, texts(&self.dialects)];
        let mut rows = self.database.rows(caller, SQL, &parameters).await?.into_iter();
        let answer = |(member, has_room): (&Member<Self>, bool)| match has_room.then(|| rows.next())
        {
            Some(Some(row)) => outcome(&row, || self.read(&row)),
            _ => Ok(Outcome::Done(Ok(Answer::Alone(member.question.request.clone())))),
        };
        members.iter().zip(has_room).map(answer).collect()
    }
}
