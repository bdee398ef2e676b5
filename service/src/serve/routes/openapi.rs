//! The parts of the OpenAPI document that no single route gives.

use utoipa::OpenApi as _;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Header, OpenApi, Ref, ResponseBuilder};

use crate::serve::problem;

const PROBLEMS: [(&str, &str); 12] = [
    ("400", "The body is not a JSON object"),
    ("401", "The key is missing, unknown or revoked"),
    ("403", "A runner key was used on a client's route, or the other way round"),
    ("404", "The run, job or project does not exist, or the key may not see it"),
    ("408", "The body came too slowly"),
    ("409", "The call does not fit the present state of the run or the job"),
    ("410", "The events after this cursor were pruned, or a failover lost the cursor"),
    ("413", "The body is too large"),
    ("422", "A field or a file is wrong, or passes a limit. For a file, see `mistakes`"),
    ("429", "The key has too many requests open"),
    ("500", "The service failed"),
    ("503", "The database is down or busy. Repeat the call with the same `request`"),
];

pub fn base() -> OpenApi {
    #[derive(utoipa::OpenApi)]
    #[openapi(
        info(title = "legwork", description = "The scheduler of a CI system"),
        components(schemas(problem::Document))
    )]
    struct Base;
    Base::openapi()
}

/// Adds the key and the errors, which come from `guard` and from SQLSTATEs rather than from a route.
pub fn finish(mut document: OpenApi) -> OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", bearer);
    for (path, item) in &mut document.paths.paths {
        item.post.iter_mut().for_each(|operation| add_problems(operation, path, true));
        let without_body = item.get.iter_mut().chain(&mut item.delete);
        without_body.for_each(|operation| add_problems(operation, path, false));
    }
    document
}

fn add_problems(operation: &mut Operation, path: &str, posts: bool) {
    let keyed = path.starts_with("/v1/");
    if keyed {
        operation.security = Some(vec![SecurityRequirement::new("key", [""; 0])]);
    }
    for (status, meaning) in PROBLEMS {
        let applies = match status {
            "400" | "408" | "409" | "413" => posts,
            "410" => path == "/v1/events",
            "503" => keyed || path == "/readyz",
            _ => keyed,
        };
        if applies {
            let content = Content::new(Some(Ref::from_schema_name("Problem")));
            let mut response =
                ResponseBuilder::new().description(meaning).content(problem::MEDIA_TYPE, content);
            if matches!(status, "429" | "503") {
                response = response.header("Retry-After", Header::default());
            }
            operation.responses.responses.insert(status.to_owned(), response.build().into());
        }
    }
}

/// Answers that Postgres writes. The service only describes them, so they are never built.
#[expect(dead_code)]
pub mod shapes {
    use serde_json::Value;
    use utoipa::ToSchema;

    #[derive(ToSchema)]
    #[schema(value_type = String, format = DateTime)]
    pub struct Time(String);

    #[derive(ToSchema)]
    pub struct Claims {
        jobs: Vec<Claimed>,
        /// A job is lost if this many seconds pass without a heartbeat.
        lease_seconds: f64,
    }

    #[derive(ToSchema)]
    pub struct Claimed {
        job: i64,
        /// Pass this in every later call about this attempt.
        token: String,
        attempt: i32,
        run: i64,
        project: String,
        key: String,
        name: String,
        /// If set, ask `/v1/next` after completing the job.
        batch: Option<i64>,
        lease_until: Option<Time>,
        /// All that the runner needs, such as the job's definition, matrix and context.
        #[schema(value_type = Object)]
        payload: Value,
        /// How long the job was queued before this claim, as a Postgres interval.
        waited: Option<String>,
    }

    #[derive(ToSchema)]
    pub struct NextAnswer {
        #[schema(pattern = "^(work|wait|done)$")]
        answer: String,
        job: Option<Claimed>,
    }

    macro_rules! run {
        ($name:ident { $($more:tt)* }) => {
            /// Every column of the `runs` view.
            #[derive(ToSchema)]
            pub struct $name {
                id: i64,
                project: String,
                dialect: String,
                name: Option<String>,
                #[schema(pattern = "^(queued|running|manual|success|failure|cancelled|skipped)$")]
                status: String,
                created_at: Time,
                started_at: Option<Time>,
                finished_at: Option<Time>,
                attempt: i32,
                priority: i32,
                request: Option<String>,
                sealed: bool,
                error: Option<String>,
                workflow: Option<String>,
                number: Option<i64>,
                r#ref: Option<String>,
                sha: Option<String>,
                event: Option<String>,
                actor: Option<String>,
                parent: Option<i64>,
                $($more)*
            }
        };
    }
    run!(Run { jobs: Vec<Job> });
    run!(ListedRun {});

    #[derive(ToSchema)]
    pub struct Runs {
        runs: Vec<ListedRun>,
    }

    /// Every column of the `jobs` view.
    #[derive(ToSchema)]
    pub struct Job {
        id: i64,
        run: i64,
        project: String,
        key: String,
        name: String,
        leg: Option<i32>,
        #[schema(pattern = "^(blocked|queued|manual|running|success|failure|cancelled|skipped)$")]
        status: String,
        matrix: Option<Value>,
        labels: Option<Vec<String>>,
        outputs: Option<Value>,
        error: Option<String>,
        allowed_failure: bool,
        cancel_requested: bool,
        attempt: i32,
        runner: Option<String>,
        batch: Option<i64>,
        queued_at: Option<Time>,
        started_at: Option<Time>,
        finished_at: Option<Time>,
        reason: Option<String>,
        exit_code: Option<i32>,
        lease_until: Option<Time>,
        placeholder: bool,
        message: Option<String>,
        stage: Option<String>,
        stage_index: Option<i32>,
        environment: Option<String>,
        /// The keys of the jobs that must end first. Null if it waits for earlier stages instead.
        needs: Option<Vec<String>>,
        due_at: Option<Time>,
        /// `runner`, `slot`, `group`, `limit`, `needs`, `delay`, `person` or `child`.
        waits_for: Option<String>,
        /// For a trigger job, the id of the run that it started.
        child: Option<i64>,
    }

    #[derive(ToSchema)]
    pub struct JobWithAttempts {
        #[serde(flatten)]
        job: Job,
        /// The job's attempts, oldest first, including the present one.
        attempts: Vec<Attempt>,
    }

    /// Every column of the `past_attempts` view.
    #[derive(ToSchema)]
    pub struct Attempt {
        job: i64,
        run: i64,
        project: String,
        run_attempt: i32,
        attempt: i32,
        key: String,
        name: String,
        matrix: Option<Value>,
        status: String,
        outputs: Option<Value>,
        error: Option<String>,
        exit_code: Option<i32>,
        runner: Option<String>,
        batch: Option<i64>,
        started_at: Time,
        finished_at: Option<Time>,
        message: Option<String>,
    }

    #[derive(ToSchema)]
    pub struct StoredSubmission {
        dialect: String,
        /// The file's text, or a spec of steps as JSON text. Null if 0.1.0 stored the run.
        workflow: Option<String>,
        #[schema(value_type = Object)]
        context: Value,
    }

    #[derive(ToSchema)]
    pub struct Timeline {
        timeline: Vec<String>,
    }

    #[derive(ToSchema)]
    pub struct Estimate {
        /// Null if the run has ended, waits for a person, or has no history.
        seconds_left: Option<f64>,
        /// By the id of each job that has a usual time.
        usual_seconds: std::collections::HashMap<String, f64>,
    }

    #[derive(ToSchema)]
    pub struct Why {
        why: String,
    }

    #[derive(ToSchema)]
    pub struct Verdict {
        matches: bool,
        reason: String,
    }

    #[derive(ToSchema)]
    pub struct MissingFiles {
        files: Vec<MissingFile>,
    }

    #[derive(ToSchema)]
    pub struct MissingFile {
        /// Add the file's text to the context's `files` under this name.
        name: String,
        #[schema(pattern = "^(local|project|component|remote|template)$")]
        kind: String,
        project: Option<String>,
        r#ref: Option<String>,
        path: String,
    }

    #[derive(ToSchema)]
    pub struct DueTimes {
        schedules: Vec<Due>,
    }

    #[derive(ToSchema)]
    pub struct Due {
        cron: String,
        timezone: String,
        /// Null if the schedule names a date that never comes, such as 30 February.
        next_at: Option<Time>,
    }

    #[derive(ToSchema)]
    pub struct Events {
        events: Vec<Event>,
    }

    #[derive(ToSchema)]
    pub struct Event {
        cursor: String,
        at: Time,
        project: String,
        run: i64,
        job: Option<i64>,
        /// `run.` or `job.`, followed by the new status or by one of these:
        /// `cancel_requested` (it was told to stop), `retried` (the job gets another attempt),
        /// `replaced` (the job's row is gone, as when a placeholder is expanded), or
        /// `deleted` (the run was erased).
        kind: String,
        data: Value,
    }

    #[derive(ToSchema)]
    pub struct Head {
        cursor: String,
    }

    #[derive(ToSchema)]
    pub struct Demands {
        demand: Vec<Demand>,
    }

    #[derive(ToSchema)]
    pub struct Demand {
        project: String,
        labels: Vec<String>,
        /// Queued jobs that could start now. A free slot counts in one row only, so rows add up.
        startable: i64,
        /// Queued jobs that a cap keeps from starting.
        held_back: i64,
        running: i64,
        /// How long the oldest queued job has waited, as a Postgres interval.
        oldest_wait: Option<String>,
        /// Jobs that runners with these labels could start, if no other runner came first.
        claimable: i64,
    }
}
