//! GitHub's expression vectors, real workflows, and this project's cases and scenarios.

use std::path::{Path, PathBuf};

use legwork_tests::{PROJECT, checkout, corpus, play_scenarios};

use super::*;

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

fn read_json(path: &Path) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// Numbers compare by value, and the order of keys is free.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

fn object_or_empty(value: Option<&Value>) -> Value {
    value.cloned().unwrap_or(json!({}))
}

/// How `plan` and `submit` differ from what `case` expects of `workflow`, if they do.
async fn difference(forge: &Forge, workflow: &str, case: &Value) -> Option<String> {
    let context = object_or_empty(case.get("context"));
    let planned = forge.try_plan(workflow, &context).await;
    if let Some(wanted) = case["error"].as_str() {
        let found = planned.map_or_else(
            |refusal| refusal.message,
            |rows| rows.into_iter().filter_map(|row| row.error).collect(),
        );
        return (!found.to_lowercase().contains(&wanted.to_lowercase()))
            .then(|| format!("expected an error about {wanted}, found {found:?}"));
    }
    let planned = match planned {
        Ok(rows) => rows,
        Err(refusal) => return Some(refusal.message),
    };
    let mut listings =
        vec![("plan", Vec::from_iter(planned.into_iter().map(|j| (j.key, j.name, j.matrix))))];
    match forge.try_submit(PROJECT, workflow, "github", &context).await {
        Ok(run) => {
            let jobs = forge.jobs(run).await.into_iter();
            listings.push(("submit", jobs.map(|j| (j.key, j.name, j.matrix)).collect()));
        }
        // The cases come without the files that they call.
        Err(refusal) if refusal.message.lines().all(|line| line.contains("was not supplied")) => {}
        Err(refusal) => return Some(refusal.message),
    }
    listings.iter().find_map(|(source, jobs)| {
        case["legs"].as_object().unwrap().iter().find_map(|(key, wanted)| {
            let legs = jobs.iter().filter(|(found, ..)| found == key);
            let found = legs.map(|(_, name, matrix)| json!({"name": name, "matrix": matrix}));
            let found: Value = found.collect();
            (!same(&found, wanted)).then(|| format!("{source}, {key}: {found} is not {wanted}"))
        })
    })
}

#[tokio::test]
async fn expressions_give_what_githubs_vectors_say() {
    let Some(corpus) = corpus() else { return };
    let forge = Forge::new().await;
    let evaluate = "SELECT legwork.evaluate($1, $2::text::json)::text";
    let evaluate = forge.prepare(evaluate).await.unwrap();
    let (mut tried, mut wrong) = (0, Vec::new());
    for groups in files_in(&corpus.join("expressions"), "json").iter().map(|path| read_json(path)) {
        let groups = groups.as_object().unwrap().values();
        for vector in groups.flat_map(|group| group.as_array().unwrap()) {
            // This one expects a memory cap of 1 MiB, where GitHub's scheduler has 10.
            if vector["err"]["value"].as_str().is_some_and(|text| text.contains("memory size")) {
                continue;
            }
            let contexts = object_or_empty(vector.get("contexts")).to_string();
            let found = forge.query_one(&evaluate, &[&vector["expr"].as_str(), &contexts]).await;
            let found = found.map(|row| serde_json::from_str::<Value>(row.get(0)).unwrap());
            let is_right = match (&found, vector.get("result")) {
                (Ok(found), Some(result)) => same(found, &result["value"]),
                (Err(error), None) => matches!(error.code().unwrap().code(), "22023" | "54000"),
                _ => false,
            };
            tried += 1;
            wrong.extend((!is_right).then(|| format!("{vector} gave {found:?}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(tried, 1019);
}

#[tokio::test]
async fn real_workflows_give_the_legs_of_githubs_parser() {
    let Some(corpus) = corpus() else { return };
    let forge = Forge::new().await;
    let files = files_in(&corpus.join("github-workflows"), "yml");
    let (mut legs, mut wrong) = (0, Vec::new());
    for path in &files {
        let case = read_json(&path.with_extension("expected.json"));
        let jobs = case["legs"].as_object().unwrap().values();
        legs += jobs.map(|legs| legs.as_array().unwrap().len()).sum::<usize>();
        let found = difference(&forge, &std::fs::read_to_string(path).unwrap(), &case).await;
        wrong.extend(found.map(|found| format!("{}: {found}", path.display())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!((files.len(), legs), (49, 1374));
    forge.assert_sound().await;
}

#[tokio::test]
async fn matrices_expand_as_the_cases_say() {
    let forge = Forge::new().await;
    let mut wrong = Vec::new();
    for case in read_json(&checkout().join("tests/cases/github.json")).as_array().unwrap() {
        let found = difference(&forge, case["workflow"].as_str().unwrap(), case).await;
        wrong.extend(found.map(|found| format!("{}: {found}", case["id"])));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    forge.assert_sound().await;
}

#[tokio::test]
async fn events_and_schedules_are_read_as_the_cases_say() {
    let forge = Forge::new().await;
    for case in read_json(&checkout().join("tests/cases/triggers.json")).as_array().unwrap() {
        let (id, workflow) = (&case["id"], case["workflow"].as_str().unwrap());
        if let Some(after) = case["after"].as_str() {
            assert_eq!(json!(forge.next_times(workflow, after).await), case["next"], "{id}");
            continue;
        }
        match (forge.try_triggered(workflow, &case["context"]).await, case["error"].as_str()) {
            (Ok((matches, reason)), None) => assert_eq!(matches, case["matches"], "{id}: {reason}"),
            (Err(refusal), Some(wanted)) => {
                assert_eq!(refusal.sqlstate, "22023", "{id}");
                assert_says(&refusal.message, wanted);
            }
            (found, _) => panic!("{id}: {found:?}"),
        }
    }
}

#[tokio::test]
async fn the_triggers_of_real_workflows_are_accepted() {
    let Some(corpus) = corpus() else { return };
    let forge = Forge::new().await;
    let push =
        json!({"github": {"event_name": "push", "ref": "refs/heads/main"}, "changes": ["a"]});
    for path in files_in(&corpus.join("github-workflows"), "yml") {
        let workflow = std::fs::read_to_string(&path).unwrap();
        let verdict = forge.try_triggered(&workflow, &push).await;
        assert!(verdict.is_ok(), "{}: {verdict:?}", path.display());
        let entries = workflow.lines().filter(|line| line.trim_start().starts_with("- cron:"));
        let times = forge.next_times(&workflow, "2027-01-01Z").await;
        assert_eq!(times.into_iter().flatten().count(), entries.count(), "{}", path.display());
    }
}

#[tokio::test]
async fn every_scenario_ends_as_expected() {
    play_scenarios("github").await;
}
