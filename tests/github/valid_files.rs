//! Forms that GitHub takes and that are easily refused by mistake.

use super::*;

#[tokio::test]
async fn cache_mode_reaches_the_runner_from_each_level() {
    let forge = Forge::new().await;
    let called = "on: workflow_call\ncache-mode: read\njobs: {t: {runs-on: x, cache-mode: none}}";
    let top = "cache-mode: write\njobs: {c: {uses: ./.github/workflows/a.yml, cache-mode: write}}";
    let run = forge.submit_in(top, &with_files(&[("a", called)])).await;
    forge.start().await;
    let payload = forge.claimed(run, "c / t").payload;
    let levels = [&payload["callers"][0], &payload["workflow"], &payload["definition"]];
    assert_eq!(levels.map(|level| &level["cache-mode"]), ["write", "read", "none"]);
}

#[tokio::test]
async fn a_dollar_in_uses_is_the_calling_files_own_repository() {
    let forge = Forge::new().await;
    let top = "jobs: {a: {uses: $/.github/workflows/a.yml}}";
    let calls = |uses: &str| format!("on: workflow_call\njobs: {{n: {{uses: {uses}}}}}");
    let mut context = json!({"files": {}});
    for (name, text) in [
        (".github/workflows/a.yml", calls("acme/ci/.github/workflows/b.yml@v1")),
        ("acme/ci/.github/workflows/b.yml@v1", calls("$/.github/workflows/c.yml")),
        ("acme/ci/.github/workflows/c.yml@v1", format!("on: workflow_call\n{}", job(""))),
    ] {
        let sql = "SELECT ARRAY(SELECT legwork.needed_files($1, 'github', $2::text::json))";
        assert_eq!(forge.value::<Vec<String>>(sql, &[&top, &context.to_string()]).await, [name]);
        context["files"][name] = json!(text);
    }
    forge.submit_in(top, &context).await;
    assert_eq!(forge.start().await, "a / n / n / j");
    assert_says(&forge.refused("22023", "jobs: {a: {uses: $/a.yml}}", &context).await, "uses is");
}

#[tokio::test]
async fn a_called_file_may_be_in_the_folder_of_gitea_or_forgejo() {
    let forge = Forge::new().await;
    for path in [".gitea/workflows/a.yml", ".forgejo/workflows/a.yml"] {
        let context = json!({"files": {path: format!("on: workflow_call\n{}", job(""))}});
        forge.submit_in(&format!("jobs: {{a: {{uses: ./{path}}}}}"), &context).await;
        assert_eq!(forge.start().await, "a / j");
    }
}

#[tokio::test]
async fn a_tag_of_yaml_means_the_same_however_it_is_spelled() {
    let forge = Forge::new().await;
    let workflow = "%TAG !y! tag:yaml.org,2002:
---
jobs: !<tag:yaml.org,2002:map>
  j:
    runs-on: x
    strategy:
      matrix:
        v: !y!seq [!<tag:yaml.org,2002:str> 3.10, !!str 3.20, !y!int '7']";
    let rows = forge.plan(workflow, &json!({})).await;
    let values: Value = rows.iter().map(|row| row.matrix["v"].clone()).collect();
    assert_eq!(values, json!(["3.10", "3.20", 7]));

    let gitlab = "j: {script: a, variables: {V: !<tag:yaml.org,2002:int> '0x10'}}";
    let sql = "SELECT variables ->> 'V' FROM legwork.plan($1, 'gitlab')";
    assert_eq!(forge.value::<String>(sql, &[&gitlab]).await, "16");
}

#[tokio::test]
async fn from_json_reads_what_scripts_print() {
    let forge = Forge::new().await;
    let sql = "SELECT legwork.evaluate('fromJSON(inputs.t)', \
               json_build_object('inputs', json_build_object('t', $1::text))) AS value";
    for (text, wanted) in [
        ("['a', 'b',]", json!(["a", "b"])),
        (
            r#"{os: ['it\'s', '"', "'", '\\', ',]'], $n_1 : 1e2 ,}"#,
            json!({"os": ["it's", "\"", "'", "\\", ",]"], "$n_1": 100}),
        ),
        ("[1, /* ' */ true, // ]\n]", json!([1, true])),
        ("[1, // a\r2] // b", json!([1, 2])),
        ("'a\nb // c'", json!("a\nb // c")),
    ] {
        assert_eq!(forge.rows::<Value>(sql, &[&text]).await[0]["value"], wanted, "{text}");
    }
    let comments = [" /* a */ [1]", "// a\n[1]", "{'a' /* b */ : 1}"];
    for text in comments.into_iter().chain([
        "[,]",
        "[1,,]",
        "{a:,}",
        "[a]",
        "'a",
        "[1] /*",
        "1/**/2",
        r"'\u0000'",
    ]) {
        assert_eq!(forge.refusal(sql, &[&text]).await.sqlstate, "22023", "{text}");
    }
    let deep = format!("['\"', {}", "[".repeat(100_000));
    assert_says(&forge.refusal(sql, &[&deep]).await.message, "nesting");

    let run = forge
        .submit(
            "jobs:
  list: {runs-on: x}
  each: {needs: list, runs-on: x, strategy: {matrix: {h: '${{ fromJSON(needs.list.outputs.h) }}'}}}",
        )
        .await;
    forge.start().await;
    forge.end_with(run, "list", "success", json!({"h": "['a', 'b',]"})).await;
    assert_eq!(forge.start().await, "each (a) | each (b)");
}

#[tokio::test]
async fn plan_needs_no_event_for_groups_or_the_runs_name() {
    let forge = Forge::new().await;
    let workflow = "
run-name: ${{ fromJSON(github.event.inputs.about).title }}
concurrency: {group: '${{ github.ref }}', cancel-in-progress: '${{ inputs.cancel }}'}
jobs:
  a: {runs-on: x, concurrency: '${{ github.head_ref }}'}
  b: {uses: ./.github/workflows/b.yml}";
    let called = format!("on: workflow_call\nconcurrency: ${{{{ github.sha }}}}\n{}", job(""));
    let rows = forge.plan(workflow, &with_files(&[("b", &called)])).await;
    let rows: Vec<_> = rows.iter().map(|row| (row.name.as_str(), row.error.as_deref())).collect();
    assert_eq!(rows, [("a", None), ("b / j", None)]);

    // With an event, `plan` says what `submit` will. A mistake that is written needs none.
    let empty = format!("concurrency: ${{{{ github.head_ref }}}}\n{}", job(""));
    let push = json!({"github": {"ref": "refs/heads/main"}});
    assert_says(&forge.try_plan(&empty, &push).await.unwrap_err().message, "is empty");
    assert_says(&forge.refused("22023", &empty, &json!({})).await, "is empty");
    let written = job("concurrency: ''");
    assert_says(&forge.try_plan(&written, &json!({})).await.unwrap_err().message, "is empty");
}
