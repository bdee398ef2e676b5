//! `format_N.txt` has the texts that the samples store in that format, and `answers.txt` has what their
//! front ends then answer. 0.1.0 wrote `format_1.txt` and `answers.txt`. The file of a released format never changes.

use std::collections::BTreeSet;

use legwork_core::front_end::Ending;
use legwork_core::stored::{self, *};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::record::{Texts, record, to_snapshot};

pub fn formats() -> [Texts; FORMAT as usize] {
    [include_str!("format_1.txt"), include_str!("format_2.txt")].map(from_snapshot)
}

fn from_snapshot(snapshot: &str) -> Texts {
    let entries = snapshot.strip_prefix("== ").unwrap().strip_suffix('\n').unwrap().split("\n== ");
    let entries = entries.map(|entry| entry.split_once('\n').unwrap());
    entries.map(|(label, text)| (label.to_owned(), text.to_owned())).collect()
}

/// The samples' texts, and the shapes that only the engine writes.
fn written_today() -> Texts {
    let (git_ref, environment) = ("main".into(), Some("live".into()));
    let site = Site { git_ref, environment, runs_on: vec!["a".into()] };
    let load = Load { site, phase: Phase::Layer, workspaces: 3, last_step: 2, ..Load::default() };
    let scope =
        Scope { text: 2, first_node: 3, nodes: 4, open_nodes: 1, result: Ending::Cancelled };
    let forecast = steps::Forecast { followed: BTreeSet::from([1, 3]) };
    let mut texts = record(&Texts::new()).stored;
    texts.insert("load steps".into(), write(&load));
    texts.insert("caller github".into(), write(&scope));
    texts.insert("forecast steps".into(), write(&forecast));
    texts
}

/// A label's role and dialect.
pub fn shape(label: &str) -> (&str, &str) {
    label.split('/').next().unwrap().split_once(' ').unwrap()
}

/// Reads a text, and writes its values as they would be written today.
fn rewritten(label: &str, text: &str) -> String {
    fn as_a<'a, T: Serialize + Deserialize<'a>>(text: &'a str) -> String {
        write(&read::<T>(text).unwrap())
    }
    match shape(label) {
        ("rules", _) => as_a::<Rules>(text),
        ("policy", _) => as_a::<Policy>(text),
        ("load", _) => as_a::<Load>(text),
        ("caller", _) => as_a::<Scope>(text),
        ("context", _) => as_a::<Context>(text),
        ("files", _) => as_a::<Files>(text),
        ("scope", "github") => write(&github::ScopeData::read(text).unwrap()),
        ("definition", "github") => github::Definition::read(text).unwrap().write(),
        ("leg", "github") => write(&github::LegData::read(text).unwrap()),
        ("scope", "gitlab") => gitlab::ScopeData::read(text).unwrap().write(),
        ("definition", "gitlab") => gitlab::Definition::read(text).unwrap().write(),
        ("leg", "gitlab") => as_a::<gitlab::LegData>(text),
        ("scope", "steps") => as_a::<steps::Settings>(text),
        ("definition", "steps") => as_a::<steps::Definition>(text),
        ("leg", "steps") => as_a::<steps::LegData>(text),
        ("forecast", "steps") => write(&steps::Forecast::read(text).unwrap()),
        _ => panic!("no shape is known for {label}"),
    }
}

fn assert_same(found: &Texts, expected: &Texts) {
    for (label, text) in expected {
        assert_eq!(found.get(label), Some(text), "{label}");
    }
    assert_eq!(found.len(), expected.len());
}

#[test]
fn today_writes_the_newest_format() {
    let (today, copy) = (written_today(), concat!(env!("CARGO_TARGET_TMPDIR"), "/format.txt"));
    std::fs::write(copy, to_snapshot(&today)).unwrap();
    println!("what is written today is in {copy}");
    let [.., newest] = formats();
    assert_same(&today, &newest);
}

#[test]
fn every_format_reads_to_the_values_of_today() {
    for texts in formats() {
        let read = texts.iter().map(|(label, text)| (label.clone(), rewritten(label, text)));
        assert_same(&read.collect(), &written_today());
    }
}

/// Answers without the variables that 0.1.0 did not set, and with the others in order.
fn as_in_the_first_release(mut answers: Texts) -> Texts {
    const JOB: [&str; 3] = ["CI_JOB_NAME_SLUG", "CI_JOB_MANUAL", "CI_JOB_TAGS"];
    const ENVIRONMENT: [&str; 3] =
        ["CI_ENVIRONMENT_SLUG", "CI_ENVIRONMENT_ACTION", "CI_ENVIRONMENT_TIER"];
    for (_, text) in answers.iter_mut().filter(|(label, _)| shape(label) == ("payload", "gitlab")) {
        let mut payload: Value = read(text).unwrap();
        let variables = payload["variables"].as_object_mut().unwrap();
        variables.retain(|name, _| !JOB.contains(&&**name) && !ENVIRONMENT.contains(&&**name));
        variables.sort_keys();
        *text = payload.to_string();
    }
    answers
}

#[test]
fn every_format_gives_the_same_payloads_and_answers() {
    let answers = as_in_the_first_release(from_snapshot(include_str!("answers.txt")));
    for mut texts in formats() {
        assert_same(&as_in_the_first_release(record(&texts).answers), &answers);
        // A run that was stored in this format, and whose late jobs are expanded today.
        texts.retain(|label, _| !label.contains("/late/"));
        assert_same(&as_in_the_first_release(record(&texts).answers), &answers);
    }
}

#[test]
fn unknown_fields_are_ignored() {
    /// Objects whose keys the user chose.
    const MAPS: [&str; 9] = [
        "workflow",
        "inputs",
        "callers",
        "outputs",
        "strategy",
        "step",
        "variables",
        "rule_variables",
        "files",
    ];
    fn add_field(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(add_field),
            // An enum's variant is an object with one key, and takes no other.
            Value::Object(fields) if fields.len() == 1 => {}
            Value::Object(fields) => {
                let inner = fields.iter_mut().filter(|(name, _)| !MAPS.contains(&name.as_str()));
                inner.for_each(|(_, value)| add_field(value));
                fields.insert("newer".into(), true.into());
            }
            _ => {}
        }
    }
    for (label, text) in written_today() {
        let newer = match shape(&label) {
            ("context" | "files", _) => continue,
            ("definition", "steps") => text.replacen('{', r#"{"newest":[],"#, 1),
            _ => {
                let (first, second) = text.split_at(text.find('\n').unwrap_or(text.len()));
                let mut value: Value = read(first).unwrap();
                add_field(&mut value);
                value["newest"] = Value::Array(Vec::new());
                value.to_string() + second
            }
        };
        assert_eq!(rewritten(&label, &newer), text, "{label}");
    }
}

#[test]
fn missing_fields_take_their_defaults() {
    let site = r#""site":{"git_ref":"","environment":null,"runs_on":[]},"phase":"setup""#;
    let no_cap = r#"{"enabled":null,"max_workspaces":null}"#;
    #[rustfmt::skip]
    let cases = [
        ("policy any", r#"{"retry":{"max":1},"concurrency":[{}],"pack":{},"piece":{"site":{}}}"#, format!(
            r#"{{"retry":{{"max":1,"causes":[],"exit_codes":[]}},"concurrency":[{{"group":"","cancel_holder":false,"queue":"unbounded"}}],"pack":{{"size":0,"environment":null}},"piece":{{"step":0,{site},"joins":"never","workspaces":0,"cap":null,"rank":0}}}}"#)),
        ("rules any", r#"{"rerun_limit":{},"branch":{}}"#,
            r#"{"rerun_repeats_dependents":false,"rerun_limit":{"count":0,"seconds":0},"failure_outranks_cancel":false,"cancel_on_failure":false,"cancel_ends_wait":false,"with_no_work":"skipped","branch":{"name":"","commit":null,"on_new_commit":"nothing"},"queue_limit":null,"approval_limit":null,"run_limit":null,"linger":0.0}"#.into()),
        ("load any", "{}", format!(r#"{{{site},"workspaces":0,"last_step":0}}"#)),
        ("caller any", "{}", r#"{"text":0,"first_node":0,"nodes":0,"open_nodes":0,"result":"skipped"}"#.into()),
        ("scope github", "{}", r#"{"workflow":null}"#.into()),
        ("definition github", "{}\n{}", "{\"positions\":[]}\n{}".into()),
        ("leg github", "{}", r#"{"total":1}"#.into()),
        ("scope gitlab", "{}\n", "{\"workflow\":{}}\n".into()),
        ("definition gitlab", "{\"variables\":{\"A\":{}}}\n{}", "{\"stage\":\"\",\"variables\":{\"A\":{\"value\":\"\"}}}\n{}".into()),
        ("leg gitlab", "{}", r#"{"identity":{"name":""}}"#.into()),
        ("leg gitlab", r#"{"identity":{}}"#, r#"{"identity":{"name":""}}"#.into()),
        ("leg gitlab", r#"{"played":{"A":{}}}"#, r#"{"identity":{"name":""},"played":{"A":{"value":""}}}"#.into()),
        ("scope gitlab", "{\"dotenv\":[[0,2]]}\n", "{\"workflow\":{},\"dotenv\":[[0,2]]}\n".into()),
        ("scope steps", r#"{"own":{}}"#, format!(
            r#"{{"own":{no_cap},"generated":{no_cap},"merge":"setup","linger":null,"max_concurrent_batches":null}}"#)),
        ("definition steps", r#"{"step":{}}"#, r#"{"number":0,"step":{}}"#.into()),
        ("leg steps", r#"{"kind":"plan","workspaces":[{}]}"#,
            r#"{"step":0,"kind":"plan","ref":"","environment":null,"runs_on":[],"workspaces":[{"dir":"","name":""}]}"#.into()),
        ("forecast steps", "{}", r#"{"followed":[]}"#.into()),
    ];
    for (label, text, expected) in cases {
        assert_eq!(rewritten(label, text), expected, "{label}");
    }
}

#[test]
fn what_the_samples_lack_keeps_its_names() {
    let policy = r#"{"concurrency":[{"order":"oldest_first"},{"order":"newest_first"}]}"#;
    let orders = read::<Policy>(policy).unwrap().concurrency.into_iter().map(|it| it.order);
    assert_eq!(Vec::from_iter(orders), [Order::OldestFirst, Order::NewestFirst]);
    let rules: Rules =
        read(r#"{"has_ordered_groups":true,"branch":{"only_yields":true}}"#).unwrap();
    assert!(rules.has_ordered_groups && rules.branch.unwrap().only_yields);
    let follows = [Follow::Not, Follow::UnlessSkipped, Follow::Exactly];
    assert_eq!(write(&follows), r#"["not","unless_skipped","exactly"]"#);
    let piece = r#"{"safeguards":{"approval":true,"lock":true,"results":true},"workspace_ids":[7],"has_context":true}"#;
    let Piece { safeguards, workspace_ids, has_context, .. } = read(piece).unwrap();
    assert_eq!(safeguards, Safeguards { approval: true, lock: true, results: true });
    assert!(workspace_ids == [7] && has_context);
    assert!(read::<Load>(r#"{"began_with_lock":true}"#).unwrap().began_with_lock);
    assert!(read::<steps::Definition>(r#"{"step":{},"is_guarded":true}"#).unwrap().is_guarded);
    assert_eq!(steps::ScopeData::read("{}\n{\"a\":1}").unwrap().context, Some(r#"{"a":1}"#));
    assert_eq!(workspace_id("net", "prod"), 7844972115475904519);
}

#[test]
fn label_sets_keep_their_hashes() {
    let id = |labels: &[&str]| {
        stored::Labels::new(&Vec::from_iter(labels.iter().map(|&label| label.to_owned()))).id()
    };
    assert_eq!(id(&[]), -2039914840885289963);
    assert_eq!(id(&["linux"]), -8427284835227807987);
    assert_eq!(id(&["X64", "linux", "Linux"]), -3857911213553871729);
    assert_eq!(id(&["GRÖßE", "gpu"]), -4697748009406980589);
}

#[test]
fn accounts_keep_their_hashes() {
    let labels = stored::Labels::new(&["GRÖßE".to_owned(), "macOS".to_owned()]);
    assert_eq!(labels.accounts(), [Account(-8816256342355702025), Account(-6586548629118800482)]);
    assert_eq!(Account::owner_of("acme/group/web"), Account(-655365337771200185));
    assert_eq!(Account::owner("Acme"), Account(-1537564367780635106));
    assert_eq!([Account::owner_of("acme"), Account::project(7)], [Account(0), Account(7)]);
}
