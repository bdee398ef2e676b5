//! The abuses of the database: workflows that are small to write and costly to run.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_postgres::{Client, Error, NoTls};

use super::{HOSTILE_PROJECT, Site, rest};
use crate::Conn;

/// Runs for the abuses of the service to read.
pub struct Stored {
    pub wide_run: i64,
    pub heavy_run: i64,
}

#[derive(Clone, Copy)]
enum Abuse {
    ExpansionsInSweeps,
    OutputsOfSmallNumbers,
    ManyGroups,
    LongNames,
    LargePayloads,
    BlockedPipelines,
    DelayedJobs,
    ClaimsWithRequests,
    Reports,
}

/// Two connections share them, and each does its own in turn.
const ABUSES: [&[(&str, Abuse)]; 2] = [
    &[
        ("large payloads", Abuse::LargePayloads),
        ("expansions in sweeps", Abuse::ExpansionsInSweeps),
        ("many groups", Abuse::ManyGroups),
        ("long names", Abuse::LongNames),
    ],
    &[
        ("outputs of small numbers", Abuse::OutputsOfSmallNumbers),
        ("blocked pipelines", Abuse::BlockedPipelines),
        ("delayed jobs", Abuse::DelayedJobs),
        ("claims with requests", Abuse::ClaimsWithRequests),
        ("reports", Abuse::Reports),
    ],
];

fn numbers(count: usize) -> Vec<usize> {
    (1..=count).collect()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// Also leaves thousands of jobs on offer that nobody can take, each with a label of its own.
pub async fn store(sql: &Conn, site: &Site) -> Stored {
    let pipeline = async |text: String| {
        sql.try_submit(HOSTILE_PROJECT, &text, "gitlab", &json!({})).await.unwrap()
    };
    let legs = site.size(20);
    let heavy_run = pipeline(format!("j: {{script: x, tags: [heavy], parallel: {legs}}}")).await;
    let outputs = json!({"text": "x".repeat(1_000_000)});
    for token in claim(sql, "heavy", "1 hour").await.unwrap() {
        assert!(sql.complete_with(&token, "success", &outputs).await);
    }
    for part in 0..site.size(20) {
        pipeline(lines(site.size(20_000) / site.size(20), |n| {
            format!("j{n}: {{script: x, tags: [t{part}-{n}]}}")
        }))
        .await;
    }
    let wide =
        lines(site.size(50), |n| format!("j{n}: {{script: x, tags: [wide], parallel: 200}}"));
    Stored { wide_run: pipeline(wide).await, heavy_run }
}

pub fn start(site: &Arc<Site>) {
    for abuses in ABUSES {
        abuses.iter().for_each(|(name, _)| site.count(name, 0));
        let site = site.clone();
        tokio::spawn(async move {
            for &(name, abuse) in abuses.iter().cycle() {
                // A new connection each time, since the database may have moved.
                while let Err(error) = carry_out(&site, abuse).await {
                    match error.code().map(|code| code.code()) {
                        Some("54000") => break,
                        None | Some("25006" | "57P01" | "57P02" | "57P03") => rest().await,
                        Some(_) => {
                            return eprintln!("the hostile project's {name} failed: {error:?}");
                        }
                    }
                }
                site.count(name, 1);
                rest().await;
            }
        });
    }
}

async fn submit(sql: &Client, text: &str, dialect: &str, context: Value) -> Result<i64, Error> {
    let call = "SELECT legwork.submit($1, $2, $3, $4::text::json)";
    Ok(sql
        .query_one(call, &[&HOSTILE_PROJECT, &text, &dialect, &context.to_string()])
        .await?
        .get(0))
}

/// Takes all that it can of one label, and gives the tokens.
async fn claim(sql: &Client, label: &str, lease: &str) -> Result<Vec<String>, Error> {
    let call =
        "SELECT token FROM legwork.claim('hostile', $1, 1000, $2, lease => $3::text::interval)";
    let rows = sql.query(call, &[&vec![label], &vec![HOSTILE_PROJECT], &lease]).await?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

/// Starts these jobs and falls silent, so that what follows them happens in the service's sweep.
async fn abandon(sql: &Client, label: &str) -> Result<(), Error> {
    for token in claim(sql, label, "1 second").await? {
        sql.execute("SELECT legwork.heartbeat($1)", &[&token]).await?;
    }
    sleep(Duration::from_secs(2)).await;
    Ok(())
}

async fn call(sql: &Client, function: &str, run: i64) -> Result<(), Error> {
    match sql.execute(&format!("SELECT legwork.{function}($1)"), &[&run]).await {
        // The run is not in the state for it.
        Err(error) if error.code().is_some_and(|code| code.code() == "55000") => Ok(()),
        outcome => outcome.map(drop),
    }
}

async fn carry_out(site: &Site, abuse: Abuse) -> Result<(), Error> {
    let (sql, connection) = tokio_postgres::connect(&site.database_url, NoTls).await?;
    tokio::spawn(connection);
    let with_text = |bytes| json!({"vars": {"text": "x".repeat(site.size(bytes))}});
    match abuse {
        Abuse::ExpansionsInSweeps => {
            let workflow = format!(
                "jobs:\n  a: {{runs-on: doomed}}\n  b: {{runs-on: nobody, name: b, needs: a, if: always(), strategy: \
                 {{matrix: {{n: {:?}, text: ['${{{{ needs.a.result }}}} ${{{{ vars.text }}}}']}}}}}}",
                numbers(100)
            );
            for _ in 0..site.size(6) {
                submit(&sql, &workflow, "github", with_text(200_000)).await?;
            }
            abandon(&sql, "doomed").await?;
        }
        Abuse::OutputsOfSmallNumbers => {
            let workflow = format!(
                "jobs:\n  a: {{runs-on: noisy, strategy: {{matrix: {{n: {:?}}}}}}}\n  b: {{runs-on: noisy, needs: a}}",
                numbers(site.size(30))
            );
            submit(&sql, &workflow, "github", json!({})).await?;
            let zeros = "0,".repeat(site.size(330_000));
            while let tokens @ [_, ..] = &claim(&sql, "noisy", "1 minute").await?[..] {
                for (leg, token) in tokens.iter().enumerate() {
                    let outputs = format!(r#"{{"k{leg}": [{zeros}0]}}"#);
                    let complete = "SELECT legwork.complete($1, 'success', $2::text::jsonb)";
                    sql.execute(complete, &[token, &outputs]).await?;
                }
            }
        }
        Abuse::ManyGroups => {
            let job = |n| {
                format!(
                    "  j{n}: {{runs-on: nobody, needs: first, if: always(), concurrency: 'g{n}-${{{{ matrix.n }}}}', \
                     strategy: {{fail-fast: false, matrix: {{k: [1, 2], n: {:?}}}}}}}",
                    numbers(site.size(128))
                )
            };
            let start = "concurrency: {group: whole, cancel-in-progress: true}\njobs:\n  first: {runs-on: doomed}\n";
            let run =
                submit(&sql, &(start.to_owned() + &lines(site.size(24), job)), "github", json!({}))
                    .await?;
            abandon(&sql, "doomed").await?;
            call(&sql, "cancel", run).await?;
        }
        Abuse::LongNames => {
            let depth = if site.scale < 1.0 { 4 } else { 6 };
            let name = "format('{0}{0}{0}{0}{0}{0}{0}{0}{0}{0}', ".repeat(depth)
                + "'abc'"
                + &")".repeat(depth);
            let workflow = format!(
                r#"jobs: {{j: {{runs-on: nobody, name: "${{{{ matrix.n }}}}${{{{ {name} }}}}", strategy: {{matrix: {{n: {:?}}}}}}}}}"#,
                numbers(10)
            );
            let run = submit(&sql, &workflow, "github", json!({})).await?;
            for function in ["cancel", "rerun", "cancel"] {
                call(&sql, function, run).await?;
            }
        }
        Abuse::LargePayloads => {
            let legs = numbers(site.size(250));
            let workflow = format!(
                "concurrency: {{group: large, cancel-in-progress: true}}\n\
                 jobs: {{j: {{runs-on: large, strategy: {{matrix: {{n: {legs:?}}}}}}}}}"
            );
            submit(&sql, &workflow, "github", with_text(15_000_000)).await?;
        }
        Abuse::BlockedPipelines => {
            let pipeline = "build: {stage: build, script: x, tags: [push]}\n\
                deploy: {stage: deploy, script: x, when: manual, allow_failure: false}";
            for _ in 0..site.size(100) {
                let sha = format!("{:x}", fastrand::u128(..));
                let context =
                    json!({"variables": {"CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": sha}});
                submit(&sql, pipeline, "gitlab", context).await?;
                for token in claim(&sql, "push", "1 minute").await? {
                    sql.execute("SELECT legwork.complete($1, 'success')", &[&token]).await?;
                }
            }
        }
        Abuse::DelayedJobs => {
            let job = |n: usize| {
                format!(
                    "j{n}: {{script: x, tags: [nobody], when: delayed, start_in: {} seconds}}",
                    n + 1
                )
            };
            submit(&sql, &lines(site.size(2000), job), "gitlab", json!({})).await?;
        }
        Abuse::ClaimsWithRequests => {
            let claims = "SELECT count(*) FROM generate_series(1, $1::int) n, \
                legwork.claim('hostile', '{none}', 1, $2, request => n::text)";
            sql.execute(claims, &[&(site.size(20_000) as i32), &vec![HOSTILE_PROJECT]]).await?;
        }
        Abuse::Reports => {
            let reports =
                "SELECT count(*) FROM legwork.demand; SELECT count(*) FROM legwork.metrics();
                SELECT count(*) FROM legwork.jobs WHERE status = 'queued'";
            sql.batch_execute(reports).await?;
        }
    }
    Ok(())
}
