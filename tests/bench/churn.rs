//! Half an hour of submitting, claiming, completing and pruning, left to autovacuum.

use std::time::{Duration, Instant};

use crate::figure::Figure;
use crate::figure::Target::{self, AtLeast, AtMost};
use crate::lab::{Lab, median};
use crate::runner::Fleet;

const MINUTES: usize = 30;
/// How many minutes at each end are compared.
const ENDS: usize = 5;
const STEP: usize = 1000;

struct Minute {
    rate: f64,
    buffers: f64,
    megabytes: f64,
}

pub async fn churn(lab: &Lab) -> Vec<Figure> {
    let minute = Duration::from_secs(lab.size(60, 1) as u64);
    let database = lab.database().await;
    let (sql, fleet) = (&database.sql, Fleet::new(&database, None, 8).await);
    let prune = "SELECT legwork.prune(make_interval(secs => $1))";
    let touched = "SELECT (blks_hit + blks_read)::float8 FROM pg_stat_database WHERE datname = current_database()";
    let size = "SELECT sum(pg_total_relation_size(oid))::float8 / 1e6 FROM pg_class
                WHERE relnamespace = 'legwork'::regnamespace AND relkind = 'r'";
    database.fill(STEP).await;
    let mut minutes = Vec::new();
    for number in 1..=MINUTES {
        let (started, before) = (Instant::now(), sql.value::<f64>(touched, &[]).await);
        let mut jobs = 0.0;
        while started.elapsed() < minute {
            database.fill(STEP).await;
            fleet.work(STEP).await;
            sql.execute(prune, &[&(minute.as_secs_f64() / 2.0)]).await.unwrap();
            jobs += STEP as f64;
        }
        let rate = jobs / started.elapsed().as_secs_f64();
        let buffers = (sql.value::<f64>(touched, &[]).await - before) / jobs;
        let megabytes = sql.value(size, &[]).await;
        println!("  {number:6} {rate:.0} jobs/s, {buffers:.0} buffers a job, {megabytes:.0} MB");
        minutes.push(Minute { rate, buffers, megabytes });
    }
    let compare = |what, of: fn(&Minute) -> f64, unit, target| {
        let ends = [&minutes[MINUTES - ENDS..], &minutes[..ENDS]];
        let work = format!(
            "the last {ENDS} of {MINUTES} periods of {minute:?}, against the first: {what}"
        );
        Figure::ratio(work, ends.map(|end| median(end.iter().map(of))), unit, target)
    };
    vec![
        compare("rate", |minute| minute.rate, "jobs/s", AtLeast(0.9)),
        compare("buffers", |minute| minute.buffers, "for each job", AtMost(1.1)),
        compare("tables and indexes", |minute| minute.megabytes, "MB", Target::None),
    ]
}
