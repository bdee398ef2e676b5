//! `triggered`: patterns, reasons, Gitea's words, and mistakes under `on`.

use super::*;

fn event(name: &str, body: Value) -> Value {
    json!({"github": {"event_name": name, "event": body}})
}

fn push(reference: &str, changes: Value) -> Value {
    json!({"github": {"event_name": "push", "ref": format!("refs/{reference}")}, "changes": changes})
}

#[tokio::test]
async fn a_pattern_matches_whole_paths_in_githubs_own_way() {
    let forge = Forge::new().await;
    for (pattern, matching, others) in [
        ("a.b", "a.b", "axb A.b a.bc ca.b"),
        ("*", "a .a", "a/b"),
        ("**", "a a/.b/c", ""),
        ("**.js", "a.js a/b.js .js", "a.json"),
        ("**/a", "a b/a b/c/a", "ba a/b"),
        ("**/**/a", "a b/c/a", "ba"),
        ("a**/b", "a/b ax/y/b", "ab"),
        ("a/**", "a/b a/b/c", "a ab"),
        ("ab?", "a ab", "abb ac"),
        ("ab?c", "ac abc", "abbc"),
        ("*xa+", "xa bxaaa", "x"),
        ("é?ü+", "ü éüü", "é"),
        ("[a-c_1]+", "abc _1", "d A"),
        ("?a", "xa éa", "a /a"),
        ("+a", "+a", "a"),
        (r"a\*\[\++", "a*[+ a*[++", "ab[+"),
        ("(a|b)!$^", "(a|b)!$^", "a"),
        ("${{x}}", "${{x}}", "x"),
        (r"\!a", "!a", "a"),
        ("./a", "", "a"),
    ] {
        let workflow = json!({"on": {"push": {"paths": [pattern]}}}).to_string();
        for (paths, wanted) in [(matching, true), (others, false)] {
            for path in paths.split_whitespace() {
                let verdict = forge.try_triggered(&workflow, &push("heads/a", json!([path]))).await;
                assert_eq!(verdict.unwrap().0, wanted, "{pattern} against {path}");
            }
        }
    }
}

#[tokio::test]
async fn the_reason_names_the_first_condition_that_fails_or_all_that_hold() {
    let forge = Forge::new().await;
    let filters = "on: {push: {branches: ['v*', '!v0'], paths-ignore: ['*.md']}}";
    let says = |message: &str| event("push", json!({"head_commit": {"message": message}}));
    for (workflow, context, matches, wanted) in [
        (
            filters,
            push("heads/v1", json!(["a.md", "a.c"])),
            true,
            r#"The workflow runs on "push", and the branch "v1" matches "v*" in "branches", and the changed path "a.c" matches no pattern in "paths-ignore"."#,
        ),
        (filters, push("heads/v0", json!([])), false, r#"but the branch "v0" matches "!v0" in"#),
        (filters, push("heads/v1", json!(["a.md"])), false, "selects every changed path"),
        (filters, push("heads/v1", json!(null)), true, "the context has no changes"),
        (filters, push("tags/v1", json!([])), false, r#""v1" is a tag"#),
        (filters, push("notes/v1", json!([])), false, "has no github.ref that starts with"),
        (filters, event("push", json!({"ref": "refs/heads/v1"})), true, r#"the branch "v1""#),
        (filters, event("fork", json!({})), false, r#"does not run on "fork"; it lists "push"."#),
        ("", event("push", json!({})), false, "lists no event"),
        ("on: []", event("push", json!({})), false, "lists no event"),
        ("on: {push: {tags: [], paths: }}", push("heads/a", json!([])), true, r#""push"."#),
        ("on: push", event("push", json!({"after": "0000"})), false, "deletes"),
        ("on: push", says("a\r\n\r\nskip-checks:true\r\n\r\n"), false, "skip-checks:true"),
        ("on: push", says("skip-checks: true\nor [SKIP CI]"), true, r#""push"."#),
        ("on: pull_request", event("pull_request", json!({})), true, r#""pull_request"."#),
        ("on: {issues: {types: opened}}", event("issues", json!({})), false, "github.event.action"),
        (
            "on: {novel: {types: [a]}}",
            event("novel", json!({"action": "b"})),
            false,
            r#"types: "a""#,
        ),
        ("on: {fork: {paths: {a: b}}}", event("fork", json!({})), true, r#"no such key: "paths""#),
        ("on: workflow_call", event("workflow_call", json!({})), false, "that calls it"),
        (
            "on: {pull_request: {branches: a}}",
            json!({"github": {"event_name": "pull_request", "base_ref": "a"}}),
            true,
            r#"the base branch "a""#,
        ),
        (
            "on: deployment_status",
            event("deployment_status", json!({"deployment_status": {"state": "inactive"}})),
            false,
            "inactive",
        ),
        (
            "on: {schedule: [{cron: 1  2 * * *}]}",
            event("schedule", json!({"schedule": "1 2 * * *"})),
            true,
            r#""schedule"."#,
        ),
        (
            "on: {schedule: [{cron: 1 2 * * *}]}",
            event("schedule", json!({"schedule": "1 3 * * *"})),
            false,
            r#"has the cron "1 3 * * *""#,
        ),
    ] {
        let (found, reason) = forge.try_triggered(workflow, &context).await.unwrap();
        assert_eq!(found, matches, "{workflow}: {reason}");
        assert_says(&reason, wanted);
    }
}

#[tokio::test]
async fn giteas_events_and_actions_count_as_githubs() {
    let forge = Forge::new().await;
    for (on, name, action, matches) in [
        ("pull_request_review: {types: submitted}", "pull_request_approved", "reviewed", true),
        ("pull_request_review_comment: {types: created}", "pull_request_comment", "reviewed", true),
        ("registry_package: {types: published}", "package", "created", true),
        ("issues: {types: unlabeled}", "issues", "label_cleared", true),
        ("issues: {types: label_updated}", "issues", "label_updated", true),
        ("release: {types: edited}", "release", "updated", true),
        ("label: {types: edited}", "label", "updated", false),
        ("gollum: ", "wiki", "edited", true),
        ("gollum: , wiki: {types: created}", "wiki", "edited", false),
    ] {
        let context = event(name, json!({"action": action}));
        let verdict = forge.try_triggered(&format!("on: {{{on}}}"), &context).await.unwrap();
        assert_eq!(verdict.0, matches, "{on}: {}", verdict.1);
    }
}

#[tokio::test]
async fn a_mistake_under_on_has_its_line_and_does_not_stop_submit() {
    let forge = Forge::new().await;
    let context = event("fork", json!({}));
    for (on, wanted) in [
        ("Push:", r#"unknown event "Push" in "on"; did you mean "push"?"#),
        ("branches: [a]", r#""branches" is not an event"#),
        ("push: [a]", r#"the event "push" is a list; expected a mapping"#),
        ("push: {tag: a}", r#"did you mean "tags"?"#),
        ("issues: {types: [opend]}", r#"did you mean "opened"?"#),
        ("push: {tags: [a, '']}", r#"an entry of tags is the text """#),
        ("push: {tags: [~]}", "an entry of tags is null"),
        ("push: {tags: {a: b}}", "an entry of tags is a mapping"),
        ("push: {tags: '!'}", r#"the pattern "!" has nothing"#),
        ("push: {tags: 'a*+'}", "has a ? or + after"),
        ("push: {tags: '[]'}", "has brackets that"),
        ("push: {tags: '[9-0]'}", "has brackets that"),
        ("push: {tags: '[0-z]'}", "has brackets that"),
        (r"push: {tags: 'a\'}", "escapes nothing"),
        ("workflow_run: {types: completed}", r#"needs "workflows""#),
        ("schedule:", "schedule has no entries"),
        ("schedule: []", "schedule is an empty list"),
        ("schedule: {cron: a}", "schedule is a mapping"),
        ("schedule: [{timezone: UTC}]", r#"has no "cron""#),
        ("schedule: [{cron: 1 1 1 1 1, zone: UTC}]", r#"unknown key "zone""#),
        ("workflow_dispatch: {inputs: {a: {defualt: 1}}}", r#""defualt" in the input "a""#),
        ("workflow_dispatch: {inputs: {a: {type: bool}}}", r#""a" has the type "bool""#),
        ("workflow_dispatch: {inputs: {a: {required: yes}}}", "expected true or false"),
    ] {
        let workflow = format!("on:\n  fork:\n  {on}\n{}", job(""));
        let refusal = forge.try_triggered(&workflow, &context).await.unwrap_err();
        assert_eq!(refusal.sqlstate, "22023", "{on}");
        assert_says(&refusal.message, "line 3, column ");
        assert_says(&refusal.message, wanted);
        forge.submit_in(&workflow, &context).await;
    }
    for (context, wanted) in [
        (json!({}), "no github.event_name"),
        (push("heads/a", json!("a.c")), r#""changes" must be a list of paths"#),
        (json!({"path": 1}), r#""path" must be text"#),
    ] {
        assert_says(&forge.try_triggered("on: push", &context).await.unwrap_err().message, wanted);
    }
}

#[tokio::test]
async fn every_changed_path_is_judged_until_the_budget_is_spent() {
    let forge = Forge::new().await;
    let paths = (0..50_000).map(|n| format!("docs/page-{n}.md")).chain(["src/a.c".to_owned()]);
    let context = push("heads/a", paths.collect());
    let on = |patterns: Vec<String>| json!({"on": {"push": {"paths": patterns}}}).to_string();
    let verdict = forge.try_triggered(&on(vec!["**.c".into(), "lib/**".into()]), &context).await;
    assert!(verdict.unwrap().0);

    let long = push("heads/a", json!(["/".repeat(1 << 20)]));
    let costly = on((0..30).map(|n| format!("*/{n}*")).collect());
    for (workflow, wanted) in [(costly, "work limit"), (on(vec!["a".repeat(9000)]), "8192")] {
        let refusal = forge.try_triggered(&workflow, &long).await.unwrap_err();
        assert_eq!(refusal.sqlstate, "54000");
        assert_says(&refusal.message, wanted);
    }
}

#[tokio::test]
async fn compiling_many_patterns_counts_as_work() {
    let forge = Forge::new().await;
    let context = push("heads/a", json!(["a"]));
    let on = |count: usize| {
        let patterns: Vec<_> = (0..count).map(|n| format!("*{n}*")).collect();
        json!({"on": {"push": {"paths": patterns}}}).to_string()
    };
    assert!(!forge.try_triggered(&on(1000), &context).await.unwrap().0);
    let refusal = forge.try_triggered(&on(45_000), &context).await.unwrap_err();
    assert_says(&refusal.message, "work limit");
}

#[tokio::test]
async fn the_changed_paths_do_not_travel_with_a_run() {
    let forge = Forge::new().await;
    let run = forge.submit_in(&job(""), &push("heads/a", json!(["a.c"]))).await;
    forge.start().await;
    let context = &forge.claimed(run, "j").payload["context"];
    assert_eq!(context["github"]["ref"], "refs/heads/a");
    assert_eq!(context.get("changes"), None);
}

#[tokio::test]
async fn the_keyed_forms_need_a_clients_key() {
    let forge = Forge::new().await;
    let client: String = forge.value("SELECT legwork.add_client('c', '{p}')", &[]).await;
    let runner: String = forge.value("SELECT legwork.add_runner('r', '{x}')", &[]).await;
    for call in [
        r#"SELECT matches FROM legwork.keyed_triggered($1, 'on: fork', '{"github": {"event_name": "fork"}}')"#,
        "SELECT kind = 'local' FROM legwork.keyed_missing_files($1, 'include: a.yml', 'gitlab', NULL)",
        "SELECT next_at > now() FROM legwork.keyed_schedules($1, 'on: {schedule: [cron: 0 * * * *]}', NULL)",
    ] {
        assert!(forge.value::<bool>(call, &[&client]).await);
        for secret in [runner.as_str(), "unknown"] {
            let like = forge.refusal("SELECT legwork.keyed_demand($1)", &[&secret]).await;
            assert_eq!(forge.refusal(call, &[&secret]).await.message, like.message);
        }
    }
}
