//! How files become one document: YAML, inputs, includes, `extends`, and what is refused.

use legwork_tests::PROJECT;
use serde_json::{Value, json};

use crate::fixture::{Ci, assert_none, none};

#[tokio::test]
async fn jobs_come_in_the_order_of_stages_and_then_of_the_merged_document() {
    let ci = Ci::new().await;
    let context = json!({"files": {
        "a.yml": "a: {script: x}\nshared: {script: x, parallel: 1}",
        "ci/b.yml": "b: {script: x}\nshared: {parallel: 2}",
        "ci/deep/c.yml": "c: {script: x}",
        "g/p:d.yml": "d: {script: x}",
        "https://example.com/e.yml": "e: {script: x}",
    }, "variables": {"DIR": "ci"}});
    for (file, names) in [
        ("z: {script: x, stage: .post}\ny: {script: x}\nx: {script: x, stage: .pre}", "x|y|z"),
        (
            "stages: [.post, [two, one], .pre]\na: {script: x, stage: one}\nb: {run: [], stage: two}",
            "b|a",
        ),
        ("---\na: {script: x}\nb: {script: x}\na: {script: x, parallel: 1}\n...", "a 1/1|b"),
        (".any: [1, {a: b}]\n.other: {when: what}\npages: {script: x}", "pages"),
        ("include: /a.yml\nz: {script: x}\na: {script: y}", "a|shared 1/1|z"),
        ("include: [a.yml, $DIR/b.yml]", "a|shared 1/2|shared 2/2|b"),
        ("include: [a.yml, ci/b.yml, a.yml]", "a|shared 1/1|b"),
        ("include: [a.yml, ci/b.yml, '*.yml']", "a|shared 1/2|shared 2/2|b"),
        ("include: 'ci/**/*.yml'", "c"),
        ("include: [{project: g/p, file: [/d.yml], ref: v1}, https://example.com/e.yml]", "d|e"),
        ("variables: {OWN: x}\ninclude: {local: a.yml, rules: [{if: $OWN}]}\nz: {script: x}", "z"),
        ("include: {local: a.yml, rules: [{exists: [ci/b.yml]}]}", "a|shared 1/1"),
    ] {
        assert_eq!(ci.names(file, &context).await, names, "{file}");
    }
}

#[tokio::test]
async fn merges_take_the_nearest_value() {
    let ci = Ci::new().await;
    let bases = ".a: &a {script: x, tags: [a]}\n.b: &b {script: x, tags: [b]}\n\
                 .r: {tags: !reference [.e, tags]}\n.e: {extends: .b}\ndefault: {tags: [default]}";
    for (job, tags) in [
        ("<<: [*a, *b]", "a"),
        ("<<: *a, <<: *b", "b"),
        ("tags: [own], <<: *a", "a"),
        ("<<: *a, tags: [own]", "own"),
        ("extends: [.a, .b]", "b"),
        ("tags: [own], extends: .a", "own"),
        ("extends: .a, tags: null", "default"),
        ("extends: .a, tags: []", ""),
        ("script: x, tags: !reference [.r, tags]", "b"),
        ("script: x, inherit: {default: false}", ""),
        ("script: x, inherit: {default: [image]}", ""),
        ("script: x, inherit: {default: [tags]}", "default"),
        ("trigger: g/p", ""),
    ] {
        let jobs = ci.plan(&format!("{bases}\nj: {{{job}}}"), &none()).await;
        assert_eq!(jobs[0].labels.join(" "), tags, "{job}");
    }
    let chain = |steps: usize| {
        let links: String =
            (1..steps).map(|n| format!(".t{n}: {{extends: .t{}}}\n", n - 1)).collect();
        format!(".t0: {{script: x}}\n{links}a: {{extends: .t{}}}", steps - 1)
    };
    assert_eq!(ci.names(&chain(11), &none()).await, "a");
    ci.assert_refused(&chain(12), &none(), "nesting too deep").await;
}

#[tokio::test]
async fn inputs_are_checked_and_substituted() {
    let ci = Ci::new().await;
    let part = "
spec:
  inputs:
    os: {type: array}
    shards: {type: number, default: 2, options: [1, 2]}
    name: {default: long $WORD, regex: '^l'}
---
t$[[ inputs.shards ]]:
  script: x
  parallel: {matrix: [{OS: '$[[ inputs.os ]]'}], count: '$[[ inputs.shards ]]'}
  variables:
    FIRST: $[[inputs.os[0]]]
    ALL: on $[[ inputs.os ]]
    CUT: $[[ inputs.name | expand_vars | truncate(3,3) | posix_escape ]]";
    let given = |inputs: Value| json!({"inputs": inputs, "variables": {"WORD": "name"}});
    let jobs = ci.plan(part, &given(json!({"os": ["a", "b"]}))).await;
    assert_eq!((jobs.len(), &*jobs[3].name), (4, "t2: [b] 2/2"));
    let values = ["FIRST", "ALL", "CUT"].map(|name| &*jobs[3].variables[name]);
    assert_eq!(values, ["a", r#"on ["a", "b"]"#, r"g\ n"]);

    let including = "include: {local: t.yml, inputs: {os: [c]}}\nt2: {parallel: 1}\n\
                     $[[ inputs.os ]]: {script: x}";
    let names = ci.names(including, &json!({"files": {"t.yml": part}})).await;
    assert_eq!(names, "t2: [c] 1/1|$[[ inputs.os ]]");

    for (inputs, words) in [
        (json!({}), "required value has not been provided"),
        (json!({"os": "a"}), "is not an array"),
        (json!({"os": ["a"], "shards": 3}), "allowed options"),
        (json!({"os": ["a"], "name": "short"}), "does not match"),
        (json!({"os": ["a"], "other": 1}), "unknown input"),
    ] {
        ci.assert_refused(part, &given(inputs), words).await;
    }
}

#[tokio::test]
async fn needed_files_follows_the_supplied_ones() {
    let ci = Ci::new().await;
    let file = "include: [/a.yml, {template: T.yml}, {local: no.yml, rules: [{if: $NO}]}]";
    let mut context = json!({"files": {}});
    let sql = "SELECT ARRAY(SELECT legwork.needed_files($1, 'gitlab', $2::text::json))";
    for (needed, text) in [
        (&["a.yml", "T.yml"][..], "include: [{project: g/p, file: /c.yml}]"),
        (&["g/p:c.yml", "T.yml"], "c: {script: x}"),
        (&["T.yml"], "t: {script: x}"),
    ] {
        assert_eq!(ci.value::<Vec<String>>(sql, &[&file, &context.to_string()]).await, needed);
        ci.assert_refused(file, &context, &format!("{:?} does not exist", needed[0])).await;
        context["files"][needed[0]] = text.into();
    }
    assert_none(&ci.value::<Vec<String>>(sql, &[&file, &context.to_string()]).await);
    assert_eq!(ci.names(file, &context).await, "c|t");
}

#[tokio::test]
async fn a_refusal_names_the_file_the_line_and_each_job_and_stores_nothing() {
    let ci = Ci::new().await;
    let context = json!({
        "files": {"b.yml": "b:\n  script: x\n  stage: tset"},
        "variables": {"CI_COMMIT_REF_NAME": "main"},
    });
    let older = ci.submit_with("a: {script: x}", "gitlab", &context).await;
    let stored = "SELECT (SELECT count(*) FROM legwork.runs) AS runs,
                         (SELECT count(*) FROM legwork.jobs) AS jobs";
    let file = "include: b.yml\na:\n  script: x\n  retry: 3\ngood: {script: x}";
    let refusal = ci.try_submit(PROJECT, file, "gitlab", &context).await.unwrap_err();
    assert_eq!(refusal.sqlstate, "22023");
    assert_eq!(
        refusal.message,
        "b.yml: line 3, column 3: job \"b\": chosen stage tset does not exist; did you mean \"test\"?\n\
         line 4, column 3: job \"a\": retry must be less than or equal to 2; found the number 3"
    );
    assert_eq!(ci.rows::<Value>(stored, &[]).await, [json!({"runs": 1, "jobs": 1})]);
    assert_eq!(ci.state(older).await, "queued: queued");
    ci.assert_sound().await;
}

#[tokio::test]
async fn mistakes_are_refused_in_gitlabs_words() {
    let ci = Ci::new().await;
    for (keys, words) in [
        ("scirpt: y", "unknown keys: scirpt"),
        ("image: !reference [a, nope]", "could not be found"),
        ("image: !reference [a]", "circular"),
        ("image: *nope", "has no anchor"),
        ("extends: .b", "unknown keys in `extends`"),
        ("rules: [{when: never}], stage: none", "chosen stage"),
        ("rules: []", "can't be blank"),
        ("rules: [{when: always}], only: [main]", "may not be used with `rules`"),
        ("rules: [{when: delayed}]", "start_in"),
        ("when: never", "unknown value"),
        ("when: delayed, start_in: 8 days", "should not exceed the limit"),
        ("start_in: 1 day", "must be blank"),
        ("timeout: soon", "should be a duration"),
        ("timeout: 32 days", "should not exceed the limit"),
        ("retry: {max: 1, when: mondays}", "unknown value"),
        ("allow_failure: {exit_codes: a}", "array of integers"),
        ("allow_failure: {exit_codes: 4294967296}", "from -2147483648 to 4294967295"),
        ("retry: {exit_codes: [1, -2147483649]}", "found the number -2147483649"),
        ("trigger: g/p", "unknown keys: script"),
        ("script: null", "should implement the script"),
    ] {
        ci.assert_refused(&format!("a: {{script: x, {keys}}}"), &none(), words).await;
    }
    for (file, words) in [
        (".a: {script: x}", "at least one visible job"),
        ("image: i\ndefault: {image: j}\na: {script: x}", "top-level and `default:`"),
        ("default: {timeout: soon}\na: {script: x}", "should be a duration"),
        ("stages: [one]\na: {script: x}", "chosen stage test"),
        ("a: {trigger: g/p, tags: [t]}", "unknown keys: tags"),
        ("a: {trigger: g/p, when: delayed}", "unknown value"),
        ("a: {trigger: g/p, allow_failure: {exit_codes: 1}}", "exit_codes"),
        ("spec: {inputs: {}}\n---\na: {script: '$[[ component.name ]]'}", "component.name"),
    ] {
        ci.assert_refused(file, &none(), words).await;
    }
}

#[tokio::test]
async fn input_that_explodes_meets_a_limit() {
    let ci = Ci::new().await;
    let lines = |count: usize, line: fn(usize) -> String| (1..count).map(line).collect::<String>();
    let references =
        lines(20, |n| format!(".r{n}: [{}]\n", format!("!reference [.r{}],", n - 1).repeat(9)));
    let variables = lines(40, |n| format!("  V{n}: {}\n", format!("$V{}", n - 1).repeat(2)));
    let long = "x".repeat(9999);
    let context = json!({"files": {"loop.yml": "include: loop.yml"}});
    for file in [
        format!(".r0: x\n{references}"),
        format!("variables:\n  V0: {long}\n{variables}a: {{script: x, resource_group: $V39}}"),
        lines(600, |n| format!("j{n}: {{script: x, parallel: 200}}\n")),
        "include: loop.yml".to_owned(),
        "a: {script: x, rules: [{if: '$A =~ /(.{999}){999}/'}]}".to_owned(),
    ] {
        let refusal = ci.try_submit(PROJECT, &file, "gitlab", &context).await.unwrap_err();
        assert_eq!(refusal.sqlstate, "54000", "{}", refusal.message);
    }
}

#[tokio::test]
async fn a_local_include_of_another_projects_file_is_that_projects() {
    let ci = Ci::new().await;
    let file = "include: [{project: g/p, file: a.yml}, b.yml]";
    let mut context = json!({"files": {
        "g/p:a.yml": "include: [{local: /b.yml}, 'more/*.yml']",
        "b.yml": "ours: {script: x}",
        "more/c.yml": "never: {script: x}",
    }});
    let sql = "SELECT ARRAY(SELECT legwork.needed_files($1, 'gitlab', $2::text::json))";
    let needed: Vec<String> = ci.value(sql, &[&file, &context.to_string()]).await;
    assert_eq!(needed, ["g/p:b.yml", "g/p:more/*.yml"]);
    let also_named = "include: [{project: g/p, file: [a.yml, b.yml]}]";
    ci.assert_refused(also_named, &context, r#""g/p:b.yml" does not exist"#).await;
    context["files"]["g/p:b.yml"] = "theirs: {script: x}".into();
    context["files"]["g/p:more/c.yml"] = "more: {script: x}".into();
    assert_eq!(ci.names(file, &context).await, "theirs|more|ours");
}

#[tokio::test]
async fn a_wildcard_is_needed_though_a_supplied_file_matches_it() {
    let context = json!({"files": {"ci/main.yml": "include: 'ci/*.yml'"}}).to_string();
    let sql = "SELECT legwork.needed_files('include: ci/main.yml', 'gitlab', $1::text::json)";
    assert_eq!(Ci::new().await.value::<String>(sql, &[&context]).await, "ci/*.yml");
}

#[tokio::test]
async fn a_number_of_copies_that_replaces_another_is_still_a_number() {
    let file = ".a: {parallel: 4}\n.b: {extends: .a, parallel: 2}
t: {script: x, variables: {N: !reference [.b, parallel]}}";
    assert_eq!(Ci::new().await.plan(file, &none()).await[0].variables["N"], "2");
}

#[tokio::test]
async fn a_need_takes_a_jobs_exact_name_before_a_definitions_key() {
    let file = "b: {script: x, parallel: {matrix: [{A: [x]}]}}\n'b: [x]': {script: x, parallel: 2}
t: {script: x, needs: ['b: [x]']}";
    assert_eq!(Ci::new().await.plan(file, &none()).await[3].needs, ["b: [x]"]);
}
