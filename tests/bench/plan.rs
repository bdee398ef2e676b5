//! Planning real workflows, beside GitHub's own parser.

use std::fs;
use std::time::Instant;

use legwork_tests::corpus;
use serde_json::{Value, json};

use crate::figure::Figure;
use crate::figure::Target::AtLeast;
use crate::lab::{Lab, median, milliseconds};
use crate::node;

pub async fn plan(lab: &Lab) -> Vec<Figure> {
    let Some(corpus) = corpus() else { return Vec::new() };
    let (mut paths, mut files) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(corpus.join("github-workflows")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "yml") {
            let case = fs::read(path.with_extension("expected.json")).unwrap();
            let case: Value = serde_json::from_slice(&case).unwrap();
            let context = case.get("context").cloned().unwrap_or(json!({}));
            files.push((fs::read_to_string(&path).unwrap(), context));
            paths.push(path);
        }
    }
    let (database, passes) = (lab.database().await, lab.size(5, 1));
    let plan = database.sql.prepare("SELECT * FROM legwork.plan($1, 'github', $2)").await.unwrap();
    let time = async |ours: bool| {
        if !ours {
            return node::measure("parser.js", json!({"paths": paths, "passes": passes})).await;
        }
        let mut times = Vec::new();
        for _ in 0..2 * passes {
            let started = Instant::now();
            for (workflow, context) in &files {
                database.sql.query(&plan, &[workflow, context]).await.unwrap();
            }
            times.push(milliseconds(started));
        }
        median(times.split_off(passes))
    };
    let rates = lab.interleaved([true, false], time).await.map(|ms| 1e3 * files.len() as f64 / ms);
    let work = format!("planning {} real workflows against GitHub's parser", files.len());
    vec![Figure::ratio(work, rates, "files/s", AtLeast(4.0))]
}
