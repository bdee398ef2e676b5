//! How soon runs end when the longest path starts first, and what history costs a submission.

use std::collections::HashMap;
use std::fs;
use std::time::Instant;

use fastrand::Rng;
use legwork_tests::workload::graph;
use legwork_tests::{Conn, PROJECT, corpus};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::figure::Target::{self, AtMost};
use crate::figure::{Figure, short};
use crate::lab::{Lab, milliseconds, percentile};

const RUNNERS: usize = 8;
/// Of the made-up durations: their median in seconds, and the deviations of their logarithms.
const MEDIAN: f64 = 180.0;
const BETWEEN_JOBS: f64 = 1.0;
const BETWEEN_RUNS: f64 = 0.15;

/// A job of a real workflow, with all its legs.
#[derive(Deserialize)]
struct Job {
    key: String,
    legs: usize,
    needs: Vec<String>,
    max_parallel: Option<u32>,
}

/// A workflow's jobs, needs, matrices and caps, without the conditions that would skip some.
struct Shape {
    name: String,
    jobs: Vec<Job>,
}

/// Seconds, by the name of each leg.
type Durations = HashMap<String, f64>;

impl Job {
    fn names(&self) -> Vec<String> {
        match self.legs {
            1 => vec![self.key.clone()],
            legs => (1..=legs).map(|leg| format!("{} ({leg})", self.key)).collect(),
        }
    }
}

impl Shape {
    fn names(&self) -> Vec<String> {
        self.jobs.iter().flat_map(Job::names).collect()
    }

    async fn submit(&self, sql: &Conn, project: &str) -> i64 {
        let job = |job: &Job| {
            let mut written = json!({"runs-on": "linux"});
            if !job.needs.is_empty() {
                written["needs"] = json!(job.needs);
            }
            if job.legs > 1 {
                written["strategy"] = json!({"matrix": {"leg": Vec::from_iter(1..=job.legs)}});
                job.max_parallel
                    .into_iter()
                    .for_each(|cap| written["strategy"]["max-parallel"] = cap.into());
            }
            (job.key.clone(), written)
        };
        let file = json!({"name": self.name, "jobs": Map::from_iter(self.jobs.iter().map(job))});
        sql.try_submit(project, &file.to_string(), "github", &json!({})).await.unwrap()
    }

    /// The longer of the critical path and the total work over the runners.
    fn lower_bound(&self, durations: &Durations) -> f64 {
        let mut ends: HashMap<&str, f64> = HashMap::new();
        for _ in &self.jobs {
            for job in &self.jobs {
                let start = job
                    .needs
                    .iter()
                    .filter_map(|need| ends.get(&**need))
                    .fold(0.0, |a, &b| f64::max(a, b));
                let longest = job.names().iter().map(|name| durations[name]).fold(0.0, f64::max);
                ends.insert(&job.key, start + longest);
            }
        }
        ends.into_values().fold(durations.values().sum::<f64>() / RUNNERS as f64, f64::max)
    }
}

/// With no more jobs than runners, every order is the best, so those workflows are left out.
async fn shapes(sql: &Conn) -> Vec<Shape> {
    let Some(corpus) = corpus() else { return Vec::new() };
    let folder = fs::read_dir(corpus.join("github-workflows")).unwrap();
    let mut paths = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "yml"));
    paths.sort();
    let mut shapes = Vec::new();
    for path in paths {
        let case: Value =
            serde_json::from_slice(&fs::read(path.with_extension("expected.json")).unwrap())
                .unwrap();
        let jobs = "SELECT key, count(*) AS legs, needs, max(max_parallel) AS max_parallel
                    FROM legwork.plan_details($1, 'github', $2) WITH ORDINALITY GROUP BY key, needs ORDER BY min(ordinality)";
        let jobs = sql.rows(jobs, &[&fs::read_to_string(&path).unwrap(), &case["context"]]).await;
        shapes.push(Shape { name: path.file_stem().unwrap().to_string_lossy().into(), jobs });
    }
    shapes.retain(|shape| shape.names().len() > RUNNERS);
    shapes
}

fn log_normal(rng: &mut Rng, median: f64, deviation: f64) -> f64 {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    median * (deviation * normal).exp()
}

/// Runs the workflow once with these durations, and lets a sweep learn them.
async fn teach(sql: &Conn, project: &str, shape: &Shape, durations: &Durations) {
    shape.submit(sql, project).await;
    let claim = "SELECT count(*) FROM legwork.claim('runner', '{linux}', 1000)";
    let backdate = "UPDATE legwork._attempts a SET started_at = clock_timestamp() - ($1::jsonb -> j.name)::float8 * interval '1 s'
                    FROM legwork._jobs j WHERE j.id = a.job";
    while sql.value::<i64>(claim, &[]).await > 0 {
        sql.execute(backdate, &[&json!(durations)]).await.unwrap();
        sql.run("SELECT legwork.complete_many(array_agg(token), array_agg('success'::text)) FROM legwork._attempts").await;
    }
    sql.sweep().await;
}

/// Works off a run on a simulated clock. Returns the second at which each job started.
async fn simulate(sql: &Conn, durations: &Durations) -> Durations {
    let claim = sql
        .prepare("SELECT name, token FROM legwork.claim('runner', '{linux}', $1)")
        .await
        .unwrap();
    let (mut now, mut starts, mut running) = (0.0, Durations::new(), Vec::<(f64, String)>::new());
    loop {
        for job in sql.query(&claim, &[&((RUNNERS - running.len()) as i32)]).await.unwrap() {
            starts.insert(job.get(0), now);
            running.push((now + durations[job.get::<_, &str>(0)], job.get(1)));
        }
        running.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some((end, token)) = running.pop() else { break };
        assert!(sql.complete(&token, "success").await);
        now = end;
    }
    assert_eq!(starts.len(), durations.len());
    starts
}

/// The timeline of a finished run, once its jobs have their simulated times.
async fn timeline(sql: &Conn, run: i64, starts: &Durations, durations: &Durations) -> String {
    let move_jobs = "
        UPDATE legwork._jobs j SET started_at = now() + ($2::jsonb -> name)::float8 * interval '1 s',
               finished_at = now() + (($2::jsonb -> name)::float8 + ($3::jsonb -> name)::float8) * interval '1 s'
        WHERE run = $1 AND scope IS NULL";
    sql.run("BEGIN").await;
    sql.execute(move_jobs, &[&run, &json!(starts), &json!(durations)]).await.unwrap();
    sql.run(&format!(
        "UPDATE legwork._jobs j SET queued_at = (
             SELECT coalesce(max(earlier.finished_at), now()) FROM legwork._nodes n, legwork._jobs earlier
             WHERE (n.run, n.id) = (j.run, j.node) AND earlier.run = j.run AND earlier.node = ANY (n.waits_for)) WHERE run = {run};
         UPDATE legwork._runs SET finished_at = (SELECT max(finished_at) FROM legwork.jobs WHERE run = {run}) WHERE id = {run}"
    ))
    .await;
    let lines: Vec<String> = sql.value("SELECT ARRAY(SELECT legwork.timeline($1))", &[&run]).await;
    sql.run("ROLLBACK").await;
    lines.join("\n")
}

pub async fn schedule(lab: &Lab) -> Vec<Figure> {
    let sql = lab.database().await.sql;
    sql.run("SET synchronous_commit = off").await;
    let shapes = shapes(&sql).await;
    // The first that fits a page, and in which some job needs another.
    let Some(shown) = shapes.iter().position(|shape| {
        (16..=24).contains(&shape.names().len())
            && shape.jobs.iter().any(|job| !job.needs.is_empty())
    }) else {
        return Vec::new();
    };
    let (mut rng, mut ratios, mut pictures) =
        (Rng::with_seed(1), [vec![], vec![]], [const { String::new() }; 2]);
    for draw in 0..lab.size(4, 1) {
        let projects = [format!("learning/{draw}"), format!("written/{draw}")];
        sql.execute("SELECT legwork.configure($1, reorder => false)", &[&projects[1]])
            .await
            .unwrap();
        for (number, shape) in shapes.iter().enumerate() {
            let (mut learnt, mut actual) = (Durations::new(), Durations::new());
            for name in shape.names() {
                let usual = log_normal(&mut rng, MEDIAN, BETWEEN_JOBS);
                actual.insert(name.clone(), log_normal(&mut rng, usual, BETWEEN_RUNS));
                learnt.insert(name, usual);
            }
            teach(&sql, &projects[0], shape, &learnt).await;
            for (way, project) in projects.iter().enumerate() {
                let run = shape.submit(&sql, project).await;
                let starts = simulate(&sql, &actual).await;
                let end =
                    starts.iter().map(|(name, start)| start + actual[name]).fold(0.0, f64::max);
                ratios[way].push(end / shape.lower_bound(&actual));
                if (draw, number) == (0, shown) {
                    pictures[way] = timeline(&sql, run, &starts, &actual).await;
                }
            }
        }
    }
    let ways = [("longest path first", AtMost(1.1)), ("in the written order", Target::None)];
    let figure = |(((way, target), ratios), picture): (((&str, Target), Vec<f64>), String)| {
        let work = format!(
            "{} real workflows on {RUNNERS} runners, {way}, against the lower bound",
            shapes.len()
        );
        let mean = Figure::new(work, ratios.iter().sum::<f64>() / ratios.len() as f64, "×", target)
            .noting(format!("the mean of {} runs with made-up durations", ratios.len()))
            .noting(format!("one in ten takes {} or more", short(percentile(ratios, 0.9))));
        Figure { picture: format!("One run, {way}:\n\n```\n{picture}\n```\n"), ..mean }
    };
    ways.into_iter().zip(ratios).zip(pictures).map(figure).collect()
}

/// Milliseconds for each of several submissions, which are rolled back.
async fn time_to_submit(sql: &Conn, workflow: &str, runs: usize) -> f64 {
    sql.run("BEGIN").await;
    let started = Instant::now();
    sql.submit_many(PROJECT, workflow, runs).await;
    let time = milliseconds(started) / runs as f64;
    sql.run("ROLLBACK").await;
    time
}

pub async fn history(lab: &Lab) -> Vec<Figure> {
    let (jobs, rows) = (lab.size(100, 10), lab.size(1_000_000, 1000) as i32);
    let workflow =
        |jobs: usize| graph((0..jobs).map(|job| job.saturating_sub(8)..job.saturating_sub(5)));
    let (measured, control) = (lab.database().await, lab.control().await);
    control
        .sql
        .execute("SELECT legwork.configure($1, reorder => false)", &[&PROJECT])
        .await
        .unwrap();
    measured.sql.execute("SELECT legwork.configure($1)", &[&PROJECT]).await.unwrap();
    // These are the names that `graph` gives.
    let fill = "
        INSERT INTO legwork._durations (project, workflow_hash, name_hash, name, seconds, samples, used_on, recent, runs)
        SELECT p.id, legwork._name_hash(''), legwork._name_hash('j' || n), 'j' || n, n % 600, 1, current_date, ARRAY[n % 600], '{0}'
        FROM legwork._projects p, generate_series($1::int, $2::int - 1) n";
    let (mut figures, mut filled) = (Vec::new(), 0);
    for rows in [10 * jobs as i32, rows] {
        measured.sql.execute(fill, &[&filled, &rows]).await.unwrap();
        filled = rows;
        // Otherwise a vacuum or a checkpoint of the new rows would fall into the measurement.
        measured.settle().await;
        control.settle().await;
        measured.sql.run("CHECKPOINT").await;
        let time = async |sql: &Conn| time_to_submit(sql, &workflow(jobs), 10).await;
        let times = lab.interleaved([&measured.sql, &control.sql], time).await;
        let work = format!(
            "submitting {jobs} jobs with {rows} rows of history, against the written order"
        );
        figures.push(Figure::ratio(work, times, "ms", AtMost(1.2)));
    }
    let time =
        async |size: usize| time_to_submit(&measured.sql, &workflow(size), 10 * jobs / size).await;
    let work = format!("submitting {} jobs with history, against {jobs}", 10 * jobs);
    figures.push(Figure::ratio(
        work,
        lab.interleaved([10 * jobs, jobs], time).await,
        "ms",
        AtMost(12.0),
    ));
    figures
}
