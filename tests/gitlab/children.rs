//! Child and downstream pipelines: how a trigger job and the run that it starts follow each other.

use legwork_tests::shorthand::settle;
use legwork_tests::{PROJECT, Refusal};
use serde_json::{Value, json};

use crate::fixture::{Ci, none};

pub const WORK: &str = "work: {script: x}";
const OTHER: Option<&str> = Some("kit/lib");

/// A trigger job with these further keys under `trigger` and beside it, and a job after it.
fn parent(trigger: &str, job: &str) -> String {
    format!(
        "start: {{{job} trigger: {{{trigger} include: c.yml}}}}\nlast: {{stage: deploy, script: x}}"
    )
}

impl Ci {
    pub async fn try_child(
        &self,
        token: &str,
        file: &str,
        context: &Value,
        project: Option<&str>,
    ) -> Result<i64, Refusal> {
        let sql = "SELECT legwork.start_child($1, $2, $3::text::json, $4)";
        Ok(self.query_one(sql, &[&token, &file, &context.to_string(), &project]).await?.get(0))
    }

    /// Claims the run's job `start`, and starts this file from it.
    pub async fn child(&self, run: i64, file: &str, project: Option<&str>) -> i64 {
        let token = self.take(run, "start").await.token;
        let child = self.try_child(&token, file, &none(), project).await.unwrap();
        self.assert_sound().await;
        child
    }

    async fn why(&self, run: i64, name: &str) -> String {
        self.value("SELECT legwork.why($1)", &[&self.job(run, name).await.id]).await
    }
}

#[tokio::test]
async fn the_trigger_job_ends_as_its_strategy_says() {
    let ci = Ci::new().await;
    let skipped = "work: {script: x, when: on_failure}";
    for project in [None, OTHER] {
        for (strategy, job, ending, expected) in [
            ("", "", "failure", "running: success queued"),
            ("strategy: depend,", "", "success", "running: success queued"),
            ("strategy: depend,", "", "failure", "failure: failure skipped"),
            ("strategy: depend,", "allow_failure: true,", "failure", "running: failure queued"),
            ("strategy: depend,", "", "cancelled", "cancelled: cancelled skipped"),
            ("strategy: depend,", "", "skipped", "failure: failure skipped"),
            ("strategy: mirror,", "", "failure", "failure: failure skipped"),
            ("strategy: mirror,", "", "skipped", "running: skipped queued"),
        ] {
            let run = ci.start(&parent(strategy, job)).await;
            let child =
                ci.child(run, if ending == "skipped" { skipped } else { WORK }, project).await;
            if ending != "skipped" {
                let before =
                    if strategy.is_empty() { expected } else { "running: running blocked" };
                assert_eq!(ci.state(run).await, before);
                ci.end(child, "work", ending).await;
            }
            ci.assert_sound().await;
            if project.is_some() {
                ci.sweep().await;
            }
            assert_eq!(ci.state(run).await, expected, "{project:?} {strategy} {job} {ending}");
        }
    }
    assert_eq!(ci.sweep().await, 0);
}

#[tokio::test]
async fn a_waiting_trigger_job_has_no_runner_lease_timeout_or_place_under_a_limit() {
    let ci = Ci::new().await;
    ci.run("SELECT legwork.configure('acme/web', 1), legwork.configure_owner('acme', 1), legwork.limit_label('x', 1)").await;
    let file =
        parent("strategy: depend,", "") + "\ngate: {script: x, when: manual, allow_failure: false}";
    let run = ci.submit_with(&file, "gitlab", &json!({"trigger_label": "x"})).await;
    assert_eq!(ci.claim("plain", &[], 1).await, []);
    let claim = "SELECT token FROM legwork.claim('bridge', '{x}', lease => '1 minute')";
    let token: String = ci.value(claim, &[]).await;
    let child = ci.try_child(&token, "work: {script: x, tags: [x]}", &none(), None).await.unwrap();
    assert_eq!(ci.try_child(&token, "another file", &none(), None).await, Ok(child));
    assert_eq!(ci.heartbeat(&token).await, "lost");
    assert!(!ci.complete(&token, "failure").await);
    assert_eq!(ci.sweep_after("3 days").await, 0);

    let sql = "SELECT (j.status, j.waits_for, j.runner, j.lease_until, j.child = $2, j.attempt, r.parent = j.id, r.event)::text
               FROM legwork.jobs j, legwork.runs r WHERE j.run = $1 AND j.name = 'start' AND r.id = $2";
    assert_eq!(
        ci.value::<String>(sql, &[&run, &child]).await,
        "(running,child,,,t,1,t,parent_pipeline)"
    );
    assert_eq!(ci.run_status(run).await, "running");
    let busy = "SELECT (SELECT sum(running) FROM legwork.demand) + (SELECT sum(cardinality(jobs)) FROM legwork.runners)";
    assert_eq!(ci.value::<i32>(&format!("SELECT ({busy})::int"), &[]).await, 0);
    let expected =
        format!("\"start\" waits for run {child}, which it started, and which is queued.");
    assert_eq!(ci.why(run, "start").await, expected);
    ci.end(child, "work", "success").await;
    assert_eq!(ci.state(run).await, "manual: success manual blocked");
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_refusal_leaves_the_attempt_running_and_stores_nothing() {
    let ci = Ci::new().await;
    let run = ci.start(&(parent("strategy: depend,", "") + "\nplain: {script: x}")).await;
    let (token, plain) = (ci.take(run, "start").await.token, ci.take(run, "plain").await.token);
    for (token, file, context, sqlstate, words) in [
        (&*token, "work: {scirpt: x}", none(), "22023", "line 1"),
        (&token, WORK, json!({"variable": {}}), "22023", "variable"),
        (&token, WORK, json!({"predefined": {"A": []}}), "22023", "predefined"),
        (&token, WORK, json!({"predefined": 3}), "22023", "predefined"),
        (&plain, WORK, none(), "55000", "has no trigger"),
        ("1.2.made-up", WORK, none(), "55000", "token"),
    ] {
        let refusal = ci.try_child(token, file, &context, None).await.unwrap_err();
        assert!(refusal.sqlstate == sqlstate && refusal.message.contains(words), "{refusal:?}");
    }
    assert_eq!(ci.heartbeat(&token).await, "continue");
    ci.cancel(run).await;
    assert_eq!(ci.try_child(&token, WORK, &none(), None).await.unwrap_err().sqlstate, "55000");
    assert!(ci.complete(&token, "cancelled").await);
    assert_eq!(ci.value::<i64>("SELECT count(*) FROM legwork.runs", &[]).await, 1);
}

#[tokio::test]
async fn a_wrong_trigger_refuses_the_file() {
    let ci = Ci::new().await;
    for (trigger, words) in [
        ("{include: c.yml, strategy: depends}", "depend, mirror"),
        ("{include: c.yml, stratgy: depend}", "stratgy"),
        ("{include: c.yml, branch: main}", "branch"),
        ("{strategy: depend}", "either project or include"),
        ("{project: p, forward: {yaml_variables: maybe}}", "yaml_variables"),
        ("{project: p, forward: {all: true}}", "all"),
        ("[p]", "a project's path or a hash"),
    ] {
        ci.assert_refused(&format!("a: {{trigger: {trigger}}}"), &none(), words).await;
    }
}

#[tokio::test]
async fn two_calls_with_one_token_start_one_child() {
    let ci = Ci::new().await;
    let rival = ci.db.connect().await;
    let token = ci.take(ci.start(&parent("", "")).await, "start").await.token;
    ci.run("BEGIN").await;
    let child = ci.try_child(&token, WORK, &none(), None).await.unwrap();
    let params: legwork_tests::Params = &[&token, &WORK];
    let (again, ()) =
        tokio::join!(rival.value::<i64>("SELECT legwork.start_child($1, $2)", params), async {
            ci.until_waited_for().await;
            ci.run("COMMIT").await;
        });
    assert_eq!(again, child);
}

#[tokio::test]
async fn a_tree_of_pipelines_has_limits_on_its_depth_and_its_loops() {
    let ci = Ci::new().await;
    let file = parent("", "");
    let refusal = async |run, project| {
        let token = ci.take(run, "start").await.token;
        let refusal = ci.try_child(&token, &file, &none(), project).await.unwrap_err();
        assert!(refusal.sqlstate == "54000" && ci.complete(&token, "failure").await, "{refusal:?}");
        ci.steer("rerun_job", run, "start").await;
        refusal.message
    };
    let mut run = ci.start(&file).await;
    for _ in 0..2 {
        run = ci.child(run, &file, None).await;
    }
    assert!(refusal(run, None).await.contains("levels of child pipelines"));
    for project in [OTHER, None, Some(PROJECT), OTHER] {
        run = ci.child(run, &file, project).await;
    }
    assert!(refusal(run, Some(PROJECT)).await.contains("chain of triggers"));

    ci.run(
        "INSERT INTO legwork._children SELECT (jsonb_populate_record(c, jsonb_build_object('run', -n, 'token', n))).*
         FROM legwork._children c, generate_series(1, 994) n WHERE c.run = 2",
    )
    .await;
    assert!(refusal(run, None).await.contains("the limit is 1000"));
}

#[tokio::test]
async fn a_cancel_reaches_the_children_in_the_same_project_and_no_others() {
    let ci = Ci::new().await;
    for strategy in ["", "strategy: depend,"] {
        let file = parent(strategy, "");
        let run = ci.start(&file).await;
        let child = ci.child(run, &file, None).await;
        let grandchild =
            ci.child(child, &format!("{WORK}\nstart: {{trigger: kit/lib}}"), None).await;
        let downstream = ci.child(grandchild, WORK, OTHER).await;
        let running = ci.take(grandchild, "work").await;
        ci.cancel(run).await;
        assert_eq!(ci.heartbeat(&running.token).await, "cancel");
        assert!(ci.complete(&running.token, "cancelled").await);
        for run in [run, child, grandchild] {
            assert_eq!(ci.run_status(run).await, "cancelled");
        }
        assert_eq!(ci.state(downstream).await, "queued: queued");
    }

    let run = ci.start(&parent("strategy: depend,", "")).await;
    let child = ci.child(run, WORK, None).await;
    ci.steer("cancel_job", run, "start").await;
    assert_eq!(ci.state(child).await, "cancelled: cancelled");

    let run = ci.start("start: {trigger: {include: c.yml}}").await;
    let child = ci.child(run, WORK, None).await;
    ci.cancel(run).await;
    assert_eq!([ci.run_status(run).await, ci.run_status(child).await], ["success", "cancelled"]);
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_newer_commit_judges_a_child_by_its_own_jobs() {
    let ci = Ci::new().await;
    let push = async |sha: &str| {
        let context = json!({"predefined": {"CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": sha}});
        ci.submit_with(&parent("strategy: depend,", ""), "gitlab", &context).await
    };
    let first = push("1").await;
    let idle = ci.child(first, WORK, None).await;
    let second = push("2").await;
    assert_eq!([ci.run_status(first).await, ci.run_status(idle).await], ["cancelled"; 2]);

    let deploying = ci.child(second, WORK, None).await;
    let deploy = ci.take(deploying, "work").await;
    push("3").await;
    assert_eq!(ci.heartbeat(&deploy.token).await, "continue");
    assert!(ci.complete(&deploy.token, "success").await);
    assert_eq!(ci.run_status(second).await, "cancelled");
    ci.assert_sound().await;
}

#[tokio::test]
async fn the_trigger_job_keeps_its_group_until_its_child_has_ended_even_after_a_cancel() {
    let ci = Ci::new().await;
    let file = parent("strategy: depend,", "resource_group: live,");
    let (first, second) = (ci.start(&file).await, ci.start(&file).await);
    let child = ci.child(first, WORK, None).await;
    let deploy = ci.take(child, "work").await;
    ci.cancel(first).await;
    assert!(ci.why(first, "start").await.contains("it was told to stop"));
    assert_eq!(ci.claim_all().await, []);
    ci.assert_sound().await;
    ci.complete(&deploy.token, "cancelled").await;
    assert_eq!(ci.state(first).await, "cancelled: cancelled cancelled");

    let later = ci.child(second, WORK, None).await;
    let refusal = ci.refusal("SELECT legwork.rerun($1)", &[&child]).await;
    assert!(refusal.sqlstate == "55000" && refusal.message.contains("\"live\""), "{refusal:?}");
    ci.end(later, "work", "success").await;
    ci.rerun(child, true).await;
    let third = ci.start(&file).await;
    assert!(ci.why(third, "start").await.contains(&format!("held by \"start\" of run {first}")));
    ci.assert_sound().await;
}

#[tokio::test]
async fn a_child_is_not_rerun_unless_its_trigger_job_gets_its_group_back_at_once() {
    let file =
        parent("strategy: depend,", "resource_group: live,") + "\nbuild: {stage: build, script: x}";
    for mode in ["newest_first", "oldest_first"] {
        let ci = Ci::new().await;
        let context = json!({"resource_groups": {"live": mode}});
        let assert_refused = async |child: i64, words| {
            let refusal = ci.refusal("SELECT legwork.rerun($1)", &[&child]).await;
            assert!(refusal.sqlstate == "55000" && refusal.message.contains(words), "{refusal:?}");
        };
        let run = ci.submit_with(&file, "gitlab", &context).await;
        ci.end(run, "build", "success").await;
        let child = ci.child(run, WORK, None).await;
        ci.end(child, "work", "failure").await;
        let newer = ci.submit_with(&file, "gitlab", &context).await;
        if mode == "newest_first" {
            assert_refused(child, "goes to another run first").await;
            ci.cancel(newer).await;
        }
        ci.rerun(child, true).await;
        assert_eq!(ci.job(run, "start").await.status, "running");

        ci.end(child, "work", "failure").await;
        ci.steer("rerun_job", run, "start").await;
        assert_refused(child, "no longer takes for it").await;
        ci.assert_sound().await;
    }
}

#[tokio::test]
async fn the_child_of_a_forks_merge_request_gives_way_to_that_request_and_not_to_the_branch() {
    let ci = Ci::new().await;
    let always = "rules: [{when: always}],";
    let push = async |source: &str, sha: &str| {
        let context = json!({"predefined": {
            "CI_PIPELINE_SOURCE": source, "CI_COMMIT_REF_NAME": "main", "CI_COMMIT_SHA": sha,
            "CI_MERGE_REQUEST_SOURCE_PROJECT_PATH": (source != "push").then_some("fork/web"),
        }});
        ci.submit_with(&parent("", always), "gitlab", &context).await
    };
    let run = push("merge_request_event", "1").await;
    let child = ci.child(run, &format!("work: {{{always} script: x}}"), None).await;
    push("push", "2").await;
    assert_eq!(ci.run_status(child).await, "queued");
    push("merge_request_event", "3").await;
    assert_eq!(ci.run_status(child).await, "cancelled");
}

#[tokio::test]
async fn a_child_that_needs_a_group_which_waits_for_it_fails_and_says_so() {
    let wants = |group| format!("work: {{script: x, resource_group: {group}}}");
    let holds = |group| parent("strategy: depend,", &format!("resource_group: {group},"));
    for mode in ["unordered", "oldest_first", "newest_first"] {
        let ci = Ci::new().await;
        let context = json!({"resource_groups": {"a": mode, "b": mode}});
        let start = async |file: &str| ci.submit_with(file, "gitlab", &context).await;
        let assert_deadlock = async |child| {
            assert!(ci.why(child, "work").await.contains("deadlock"), "{mode}");
            ci.sweep().await;
            ci.sweep().await;
            ci.assert_sound().await;
        };
        let run = start(&holds("a")).await;
        assert_deadlock(ci.child(run, &wants("a"), None).await).await;
        assert_eq!(ci.run_status(run).await, "failure");
        // The child and its parent now ask for the group in one call.
        let sql = "SELECT child FROM legwork.jobs WHERE run = $1 AND name = 'start'";
        let child: i64 = ci.value(sql, &[&run]).await;
        ci.run(&format!("SELECT legwork.rerun({child})")).await;
        ci.assert_sound().await;
        match mode {
            "newest_first" => drop(ci.end(child, "work", "success").await),
            _ => assert_deadlock(child).await,
        }
        assert_eq!(ci.job(run, "start").await.status, ci.run_status(child).await, "{mode}");

        let (one, other) = (start(&holds("a")).await, start(&holds("b")).await);
        let waiting = ci.child(one, &wants("b"), None).await;
        assert_deadlock(ci.child(other, &wants("a"), None).await).await;
        ci.end(waiting, "work", "success").await;

        let run = start(&holds("a")).await;
        let abroad = ci.child(run, &parent("strategy: depend,", ""), OTHER).await;
        let token = ci.take(abroad, "start").await.token;
        assert_deadlock(ci.try_child(&token, &wants("a"), &context, Some(PROJECT)).await.unwrap())
            .await;
        assert_eq!(ci.run_status(run).await, "failure");
    }
}

#[tokio::test]
async fn a_job_does_not_wait_for_a_trigger_whose_child_waits_for_the_job_after_it() {
    let ci = Ci::new().await;
    let context = json!({"resource_groups": {"live": "oldest_first"}});
    let file = "build: {stage: build, script: x}
check: {script: x, resource_group: lab}
last: {stage: deploy, script: x, resource_group: live}";
    let older = ci.submit_with(file, "gitlab", &context).await;
    let file = parent("strategy: depend,", "resource_group: lab,");
    let run = ci.submit_with(&file, "gitlab", &context).await;
    let child = ci.child(run, "work: {script: x, resource_group: live}", None).await;
    ci.end(older, "build", "success").await;
    assert!(ci.why(older, "check").await.contains("deadlock"));
    ci.end(child, "work", "success").await;
    ci.assert_sound().await;
}

#[tokio::test]
async fn the_sweep_breaks_a_circle_through_the_groups_of_two_projects() {
    let ci = Ci::new().await;
    let (holds, wants) =
        (parent("strategy: depend,", "resource_group: a,"), "work: {script: x, resource_group: a}");
    let ours = ci.start(&holds).await;
    let theirs: i64 = ci.value("SELECT legwork.submit($1, $2, 'gitlab')", &[&OTHER, &holds]).await;
    let states = async || {
        ci.age("2 minutes").await;
        ci.sweep().await;
        ci.assert_sound().await;
        let mut states = [ci.run_status(ours).await, ci.run_status(theirs).await];
        states.sort();
        states
    };
    let first = ci.child(ours, wants, OTHER).await;
    assert_eq!(states().await, ["queued", "running"]);
    let second = ci.child(theirs, wants, Some(PROJECT)).await;
    assert_eq!(states().await, ["failure", "running"]);
    let (failed, freed) =
        if ci.run_status(ours).await == "failure" { (ours, second) } else { (theirs, first) };
    assert!(ci.why(failed, "start").await.starts_with("\"start\" failed: deadlock"));
    ci.end(freed, "work", "success").await;
}

#[tokio::test]
async fn under_oldest_first_a_child_does_not_wait_for_a_job_that_waits_for_it() {
    let ci = Ci::new().await;
    let file = "start: {trigger: {include: c.yml, strategy: depend}}
last: {stage: deploy, script: x, resource_group: live}";
    let run =
        ci.submit_with(file, "gitlab", &json!({"resource_groups": {"live": "oldest_first"}})).await;
    let child = ci.child(run, "work: {script: x, resource_group: live}", None).await;
    assert!(ci.why(child, "work").await.contains("deadlock"));
    assert_eq!(ci.state(run).await, "failure: failure skipped");
}

#[tokio::test]
async fn a_rerun_of_the_child_reopens_its_parent_and_one_of_the_trigger_starts_a_new_child() {
    let ci = Ci::new().await;
    for project in [None, OTHER] {
        let run = ci.start(&parent("strategy: depend,", "")).await;
        let child = ci.child(run, WORK, project).await;
        let state = async || {
            ci.assert_sound().await;
            ci.sweep().await;
            ci.state(run).await
        };
        ci.end(child, "work", "failure").await;
        assert_eq!(state().await, "failure: failure skipped");
        ci.rerun(child, true).await;
        assert_eq!(state().await, "running: running blocked");
        ci.end(child, "work", "failure").await;
        assert_eq!(state().await, "failure: failure skipped");
        ci.rerun(child, true).await;
        ci.end(child, "work", "success").await;
        assert_eq!(state().await, "running: success queued");
        assert_eq!(ci.job(run, "start").await.attempt, 1);

        ci.steer("rerun_job", run, "start").await;
        let second = ci.child(run, WORK, project).await;
        ci.rerun(child, false).await;
        ci.end(child, "work", "failure").await;
        assert_eq!(state().await, "running: running queued");
        ci.end(second, "work", "success").await;
        assert_eq!(state().await, "running: success queued");
    }
    settle(&ci).await;
    let sql = "SELECT string_agg(data ->> 'status', ' ') FROM legwork.events(runs => '{1}') WHERE data ->> 'name' = 'start'";
    let statuses: String = ci.value(sql, &[]).await;
    assert!(statuses.starts_with("queued running failure queued running failure"), "{statuses}");
}

#[tokio::test]
async fn prune_keeps_a_tree_until_all_of_it_is_old_and_never_hides_an_ending() {
    let ci = Ci::new().await;
    let prune = async || ci.value::<i32>("SELECT legwork.prune('1 day')", &[]).await;
    let run = ci.start("start: {trigger: {include: c.yml}}").await;
    let child = ci.child(run, WORK, None).await;
    ci.age("2 days").await;
    assert_eq!(prune().await, 0);
    ci.end(child, "work", "success").await;
    assert_eq!(prune().await, 0);
    ci.age("2 days").await;
    assert_eq!(prune().await, 2);

    let run = ci.start(&parent("strategy: depend,", "")).await;
    ci.end(ci.child(run, WORK, OTHER).await, "work", "success").await;
    ci.age("2 days").await;
    assert_eq!(prune().await, 0);
    ci.sweep().await;
    assert_eq!(prune().await, 1);
    assert_eq!(ci.state(run).await, "running: success queued");
    ci.assert_sound().await;
}

#[tokio::test]
async fn deleting_a_child_fails_its_trigger_job_and_deleting_a_parent_cancels_its_child() {
    let ci = Ci::new().await;
    let file = parent("strategy: depend,", "");
    for (project, call) in [(None, "delete_run(CHILD)"), (OTHER, "delete_project('kit/lib')")] {
        let run = ci.start(&file).await;
        let child = ci.child(run, WORK, project).await;
        ci.run(&format!("SELECT legwork.{}", call.replace("CHILD", &child.to_string()))).await;
        ci.assert_sound().await;
        ci.sweep().await;
        assert_eq!(ci.state(run).await, "failure: failure skipped");
        assert!(ci.why(run, "start").await.contains("was deleted"));
    }
    for (project, status) in [(None, "cancelled"), (OTHER, "queued")] {
        let run = ci.start(&file).await;
        let child = ci.child(run, WORK, project).await;
        ci.run(&format!("SELECT legwork.delete_run({run})")).await;
        assert_eq!(ci.run_status(child).await, status);
        ci.assert_sound().await;
    }
}

#[tokio::test]
async fn the_pictures_of_a_run_show_its_children_and_only_name_those_of_other_projects() {
    let ci = Ci::new().await;
    let run = ci.start("start: {trigger: {include: c.yml, strategy: depend}}").await;
    let child = ci.child(run, "start: {trigger: kit/lib}\ninner: {script: x}", None).await;
    ci.child(child, "secret: {script: x}", OTHER).await;
    let graph: String = ci.value("SELECT legwork.graph($1)", &[&run]).await;
    assert_eq!(
        Vec::from_iter(graph.lines().skip(1).take_while(|line| !line.contains("classDef"))),
        [
            "  n0[\"start\"]:::running",
            "  subgraph r2 [\"run 2\"]",
            "    r2n0[\"start\"]:::success",
            "    r2n1[\"inner\"]:::queued",
            "  end",
            "  n0 -.-> r2",
            "  r3[\"run 3\"]",
            "  r2n0 -.-> r3",
        ]
    );
    let lines: String =
        ci.value("SELECT string_agg(t, E'\\n') FROM legwork.timeline($1) t", &[&run]).await;
    for words in
        ["\"start\" of run 1 started run 2:\nrun 2: running", "inner", "of run 2 started run 3."]
    {
        assert!(lines.contains(words) && !lines.contains("secret"), "{lines}");
    }
}
