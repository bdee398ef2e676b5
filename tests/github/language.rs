//! Corners of YAML, expressions, matrices and names that need no run.

use super::*;

async fn names(forge: &Forge, workflow: &str, context: &Value) -> String {
    let rows = forge.plan(workflow, context).await;
    let shown = rows.iter().map(|row| row.error.as_ref().unwrap_or(&row.name).as_str());
    shown.collect::<Vec<_>>().join(" | ")
}

#[tokio::test]
async fn matrices_give_these_names() {
    let forge = Forge::new().await;
    let context =
        json!({"inputs": {"none": [], "two": [1, [2]], "map": {"b": [3]}, "raw": "${{ 1 }}"}});
    for (matrix, wanted) in [
        ("{}", "j"),
        (
            "{a: [010, 0x1F, 0o17, 1e3, 3.10, '3.10']}",
            "j (10) | j (31) | j (15) | j (1000) | j (3.1) | j (3.10)",
        ),
        (
            "{a: [yes, 1_000, 1:30, 2020-01-01, TRUE, ~]}",
            "j (yes) | j (1_000) | j (1:30) | j (2020-01-01) | j (true) | j",
        ),
        ("{a: [!!str 1.0, !!float 1.0]}", "j (1.0) | j (1)"),
        ("{a: [{<<: {b: 1}, c: [2, '', 3]}]}", "j (1, 2, 3)"),
        ("{Include: [1], 2: [b]}", "j (1, b)"),
        ("{a: [0, '${{ inputs.none }}', '${{ inputs.two }}']}", "j (0) | j (1) | j (2)"),
        ("{a: ['${{ inputs.two }} ', '${{ inputs.raw }}']}", "j (Array ) | j (${{ 1 }})"),
        ("{a: [1], '${{ insert }}': '${{ inputs.map }}', c: [4]}", "j (1, 3, 4)"),
        ("{a: [1, 2], include: [], exclude: []}", "j (1) | j (2)"),
        ("{a: [1, 2], exclude: [{A: '2'}], include: [{x: 9}, {x: 8, a: 2}]}", "j (1) | j (2, 8)"),
        ("{a: [{b: 1}, {b: 1, c: 1}], exclude: [{a: {c: false}}]}", "j (1, 1)"),
    ] {
        let workflow = job(&format!("strategy: {{matrix: {matrix}}}"));
        assert_eq!(names(&forge, &workflow, &context).await, wanted, "{matrix}");
    }
}

#[tokio::test]
async fn a_matrix_that_cannot_be_expanded_says_why() {
    let forge = Forge::new().await;
    for (matrix, wanted) in [
        ("~", "the matrix is null; expected a mapping"),
        ("[1]", "the matrix is a list"),
        ("{a: 1}", r#"axis "a" is the number 1; expected a list"#),
        ("{a: '[1]'}", "needs fromJSON"),
        ("{include: []}", "the matrix is empty"),
        ("{a: [1], include: ~}", "include is null"),
        ("{a: [1], exclude: [{}]}", "entry 1 of the matrix's exclude is empty"),
        ("{a: [1], include: [a]}", "expected a mapping"),
        ("{include: [{a: 1}], exclude: [{a: 1}]}", "not an axis"),
    ] {
        let workflow = job(&format!("strategy: {{matrix: {matrix}}}"));
        assert_says(&names(&forge, &workflow, &json!({})).await, wanted);
    }
}

#[tokio::test]
async fn a_name_is_extended_only_if_it_is_literal() {
    let forge = Forge::new().await;
    let (long, emoji) = ("n".repeat(120), "😀".repeat(60));
    for (name, wanted) in [
        ("''", "j (1)".to_owned()),
        ("1.50", "1.5 (1)".to_owned()),
        ("\"${{ 'a }} b' }}\"", "a }} b (1)".to_owned()),
        ("'${{ matrix.b }}'", "j (1)".to_owned()),
        ("' ${{ 1 }} '", " 1 ".to_owned()),
        (&format!("'{long}${{{{ matrix.a }}}}'"), format!("{long}1")),
        (&emoji, "😀".repeat(48) + "..."),
    ] {
        let workflow = job(&format!("name: {name}, strategy: {{matrix: {{a: [1]}}}}"));
        assert_eq!(names(&forge, &workflow, &json!({})).await, wanted);
    }
    let workflow = job("name: '${{ github }}'");
    assert_says(&names(&forge, &workflow, &json!({})).await, "found a mapping; expected text");
}

#[tokio::test]
async fn a_lone_quoted_text_is_a_literal_even_where_expressions_are_not_allowed() {
    let workflow =
        "name: ${{ 'CI' }}\njobs:\n  a: {runs-on: x}\n  b: {runs-on: x, needs: \"${{ 'a' }}\"}";
    assert_eq!(Forge::new().await.plan(workflow, &json!({})).await[1].needs, ["a"]);
}

#[tokio::test]
async fn runs_on_gives_labels_and_a_group() {
    let forge = Forge::new().await;
    let context = json!({"inputs": {"list": ["a", "b"], "map": {"group": "ent/g", "labels": "a"}}});
    for (runs_on, wanted) in [
        ("22.04", "22.04"),
        ("[x, '${{ inputs.list }}']", "x a b"),
        ("'${{ inputs.map }}'", "a group:g"),
        ("{group: Big}", "group:Big"),
    ] {
        let rows = forge.plan(&format!("jobs: {{j: {{runs-on: {runs_on}}}}}"), &context).await;
        assert_eq!(rows[0].labels.join(" "), wanted);
    }
}

#[tokio::test]
async fn a_byte_order_mark_and_crlf_change_nothing() {
    let forge = Forge::new().await;
    let clean = "jobs:\n  a:\n    runs-on: x\n    name: >-\n      é\n      ${{ 1 }}\n    steps:\n      - run: |\n          a\n          b\n";
    forge.submit(clean).await;
    forge.submit(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))).await;
    let jobs = forge.drain().await;
    assert_eq!(jobs[1].name, "é 1");
    assert_eq!(jobs[1].payload["definition"], jobs[0].payload["definition"]);
}

#[tokio::test]
async fn evaluate_always_gives_valid_json() {
    let forge = Forge::new().await;
    for (expression, json) in [
        ("1.0", "1"),
        ("NaN", r#""NaN""#),
        ("${{ 0.00001 }} ${{ 1e15 }}", r#""1E-05 1E+15""#),
        ("'${{'", r#""${{""#),
        (r#"${{ fromJSON('{"b": 1, "a": 2}') }}"#, r#"{"b":1,"a":2}"#),
    ] {
        let found: String = forge.value("SELECT legwork.evaluate($1)::text", &[&expression]).await;
        assert_eq!(found, json);
    }
}

#[tokio::test]
async fn a_strategy_with_no_matrix_is_one_leg() {
    let sql = "SELECT * FROM legwork.expand_matrix('max-parallel: 2')";
    let legs: Vec<Value> = Forge::new().await.rows(sql, &[]).await;
    assert_eq!(legs, [json!({"leg": 1, "matrix": null})]);
}

#[tokio::test]
async fn a_long_whole_number_stays_whole_in_json() {
    let sql = "SELECT legwork.evaluate('toJSON(1234567890123456)') #>> '{}'";
    assert_eq!(Forge::new().await.value::<String>(sql, &[]).await, "1234567890123456");
}
