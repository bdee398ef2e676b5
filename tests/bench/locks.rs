//! Steps with locks and results: how a run grows with its workspaces, and a completion with the runs that wait.

use std::time::Instant;

use legwork_tests::{Conn, PROJECT};
use serde_json::{Value, json};

use crate::figure::Figure;
use crate::figure::Target::AtMost;
use crate::lab::{Lab, median, milliseconds};

const PIECE: usize = 20;

fn spec(workspaces: usize, kinds: &[&str]) -> Value {
    let workspace = |n| json!({"dir": format!("services/{n}"), "name": "production"});
    let workspaces = Vec::from_iter((0..workspaces).map(workspace));
    let step = |kind| json!({"kind": kind, "ref": "main", "lock": true, "results": true, "workspaces": workspaces});
    json!({
        "batch_runs": {"enabled": true, "max_workspaces_per_batch": PIECE},
        "steps": Vec::from_iter(kinds.iter().map(step)),
    })
}

/// Claims a piece and reports success for each of its workspaces. Gives the milliseconds that completing took.
async fn work(sql: &Conn) -> Option<f64> {
    let piece = sql.claim("runner", &[], 1).await.pop()?;
    let report = |it: &Value| json!({"dir": it["dir"], "name": it["name"], "result": "success", "outputs": {"plan": it["dir"]}});
    let workspaces = piece.payload["definition"]["workspaces"].as_array().unwrap();
    let outputs = json!({"workspaces": Vec::from_iter(workspaces.iter().map(report))});
    let started = Instant::now();
    assert!(sql.complete_with(&piece.token, "success", &outputs).await);
    Some(milliseconds(started))
}

pub async fn locks(lab: &Lab) -> Vec<Figure> {
    let usual = lab.size(1000, 2 * PIECE);
    let submit_and_drain = async |workspaces| {
        let (sql, mut time) = (lab.database().await.sql, 0.0);
        // The first run only makes the plans, which would pad the time of the small one.
        for workspaces in [3 * PIECE, workspaces] {
            let (spec, started) = (spec(workspaces, &["plan", "apply"]), Instant::now());
            let run = sql.submit_steps(&spec, true).await;
            while work(&sql).await.is_some() {}
            time = milliseconds(started);
            assert_eq!(sql.run_status(run).await, "success");
        }
        time
    };
    let sizes = lab.interleaved([10 * usual, usual], submit_and_drain).await;

    // Each completion hands the locks to the next run, and a new run keeps the line as long as it was.
    let (many, one) = (lab.size(2000, 20), spec(PIECE, &["apply"]));
    let complete = async |waiting: usize| {
        let (sql, mut times) = (lab.database().await.sql, Vec::new());
        let fill = "SELECT legwork.submit_steps($1, $2) FROM generate_series(1, $3::int)";
        sql.execute(fill, &[&PROJECT, &one, &(waiting as i32)]).await.unwrap();
        for _ in 0..lab.size(200, 10) {
            sql.submit_steps(&one, true).await;
            times.push(work(&sql).await.unwrap());
        }
        median(times)
    };
    let lines = lab.interleaved([many, 2], complete).await;
    vec![
        Figure::ratio(
            format!(
                "plan and apply {} workspaces with locks and results, against {usual}",
                10 * usual
            ),
            sizes,
            "ms",
            AtMost(12.0),
        ),
        Figure::ratio(
            format!("a completion with {many} runs waiting for its locks, against 2"),
            lines,
            "ms",
            AtMost(1.2),
        ),
    ]
}
