//! A file's `spec` header: the types and rules of inputs, shared inputs, and a component's own address.

use serde_json::{Value, json};

use crate::fixture::{Ci, none};

/// The `image` of the one job, which a runner is given unchecked.
async fn image(ci: &Ci, file: &str, context: &Value) -> Value {
    let sql = "SELECT definition::jsonb FROM legwork.plan_details($1, 'gitlab', $2::text::json)";
    ci.value::<Value>(sql, &[&file, &context.to_string()]).await["image"].take()
}

fn reading(inputs: &str, expression: &str) -> String {
    let image = json!(format!("$[[ {expression} ]]"));
    format!("spec: {{inputs: {inputs}}}\n---\na: {{script: x, image: {image}}}")
}

#[tokio::test]
async fn a_value_is_converted_to_its_inputs_type() {
    let ci = Ci::new().await;
    let file = |spec: &str| reading(&format!("{{i: {spec}}}"), "inputs.i");
    let given = |value: &Value| json!({"inputs": {"i": value}});
    for (spec, value, converted) in [
        ("null", json!(22), json!("22")),
        ("{type: string}", json!(false), json!("false")),
        ("{options: [20, 22], regex: '^2'}", json!("22"), json!("22")),
        ("{options: ['20', '22']}", json!(22), json!("22")),
        ("{default: 3.10}", json!(null), json!("3.1")),
        ("null", json!(["a", 1]), json!(r#"["a", 1]"#)),
        ("{type: number, options: [3]}", json!("3"), json!(3)),
        ("{type: number, default: '1.5'}", json!(null), json!(1.5)),
        ("{type: boolean}", json!("false"), json!(false)),
        ("{type: array}", json!(r#"["a", {"b": 1}]"#), json!(["a", {"b": 1}])),
    ] {
        assert_eq!(image(&ci, &file(spec), &given(&value)).await, converted, "{spec} {value}");
    }
    for (spec, value, words) in [
        ("{type: number}", json!("three"), r#"is not a number; found the string "three""#),
        ("{type: number}", json!("true"), "is not a number"),
        ("{type: boolean}", json!(1), "is not a boolean"),
        ("{type: array}", json!("{}"), "is not an array"),
        ("null", json!({"a": 1}), "is not a string"),
    ] {
        ci.assert_refused(&file(spec), &given(&value), words).await;
    }
}

#[tokio::test]
async fn split_makes_an_array_of_trimmed_parts() {
    let ci = Ci::new().await;
    let file =
        |functions: &str| reading("{i: {default: null}}", &format!("inputs.i | {functions}"));
    for (functions, text, parts) in [
        ("split(';')", json!(" linux; x64 ;;"), json!(["linux", "x64"])),
        ("split('|')", json!("a|b"), json!(["a", "b"])),
        ("split(' ')", json!("a \tb\nc"), json!(["a", "b", "c"])),
        ("expand_vars | split(', ')", json!("$TWO,c"), json!(["a", "b,c"])),
        ("split(',')", json!(null), json!([])),
    ] {
        let context = json!({"inputs": {"i": text}, "variables": {"TWO": "a, b"}});
        assert_eq!(image(&ci, &file(functions), &context).await, parts, "{functions}");
    }
    for (functions, words) in [
        ("split('')", "cannot be empty"),
        ("split(,)", "split('separator')"),
        ("split(',') | truncate(0,1)", "only be used with string inputs"),
    ] {
        ci.assert_refused(&file(functions), &none(), words).await;
    }
}

#[tokio::test]
async fn the_first_rule_that_holds_gives_an_input_its_default_and_options() {
    let ci = Ci::new().await;
    let file = "
spec:
  inputs:
    cloud: {default: north}
    cheap: {type: boolean, default: false}
    size:
      rules:
        - {if: '$[[ inputs.cheap ]]', default: tiny}
        - {if: '$[[ inputs.cloud ]] == \"north\" && $[[inputs.cheap]] == false', options: [n1, n2], default: n1}
        - {if: '$[[ inputs.cloud ]] =~ /^s/', options: [s1], default: s1}
---
to-$[[ inputs.size ]]: {script: x}";
    for (inputs, name) in [
        (json!({}), "to-n1"),
        (json!({"size": "n2"}), "to-n2"),
        (json!({"cheap": "true"}), "to-tiny"),
        (json!({"cloud": "south"}), "to-s1"),
        (json!({"cloud": "east"}), "to-"),
        (json!({"cloud": "east", "size": "any"}), "to-any"),
    ] {
        assert_eq!(ci.names(file, &json!({"inputs": inputs})).await, name, "{inputs}");
    }
    ci.assert_refused(file, &json!({"inputs": {"size": "s1"}}), "allowed options").await;
    for (spec, words) in [
        ("rules: [{default: a}], default: a", "cannot be used together"),
        ("rules: [{options: [a]}]", "must define a `default`"),
        ("rules: [{default: a}, {options: [a], default: b}]", "allowed options"),
        ("rules: [{default: a}, {if: '$[[ inputs.j ]]', default: b}]", "undefined inputs: j"),
        ("rules: [{if: '$[[ inputs.i ]] = 1', default: a}]", "invalid expression syntax"),
        ("rules: [{when: never}]", "unknown keys: when"),
    ] {
        ci.assert_refused(&reading(&format!("{{i: {{{spec}}}}}"), "inputs.i"), &none(), words)
            .await;
    }
    let headless = "a: {script: x, rules: [{if: '$[[ inputs.i ]]'}]}";
    ci.assert_refused(headless, &none(), "has a `spec:` header").await;
}

#[tokio::test]
async fn a_header_takes_inputs_from_other_files() {
    let ci = Ci::new().await;
    let file = "
spec:
  include: [/site.yml, {project: g/p, ref: v1, file: tier.yml}]
  inputs: {who: {default: me}}
---
include: $[[ inputs.site ]].yml
$[[ inputs.who ]]-$[[ inputs.tier ]]: {script: x}";
    let mut context = json!({"files": {}, "inputs": {"tier": "gold"}});
    let sql = "SELECT ARRAY(SELECT name FROM legwork.missing_files($1, 'gitlab', $2::text::json))";
    for (names, text) in [
        (&["site.yml", "g/p:tier.yml@v1"][..], "inputs: {site: {default: lab}}"),
        (&["g/p:tier.yml@v1"], "inputs: {tier: {options: [gold]}}"),
        (&["lab.yml"], "lab: {script: x}"),
    ] {
        assert_eq!(ci.value::<Vec<String>>(sql, &[&file, &context.to_string()]).await, names);
        ci.assert_refused(file, &context, &format!("{:?} does not exist", names[0])).await;
        context["files"][names[0]] = text.into();
    }
    assert_eq!(ci.names(file, &context).await, "lab|me-gold");

    for (text, words) in [
        ("inputs: {who: null}", "duplicate input keys found: who"),
        ("inputs: {}\nstages: [a]", "site.yml: line 2, column 1: a file of inputs config contains"),
    ] {
        context["files"]["site.yml"] = text.into();
        ci.assert_refused(file, &context, words).await;
    }
    let including = |entry: &str| format!("spec: {{include: [{entry}]}}\n---\na: {{script: x}}");
    ci.assert_refused(&including("{template: T.yml}"), &none(), "unknown keys: template").await;
    ci.assert_refused(&including("'*.yml'"), &none(), "takes no wildcard").await;
    let context = json!({"files": {"h/g/p/c@1": including("site.yml")}});
    ci.assert_refused("include: {component: h/g/p/c@1}", &context, "cannot use `spec:include`")
        .await;
}

#[tokio::test]
async fn a_component_reads_the_fields_that_its_header_lists() {
    let ci = Ci::new().await;
    let commit = "0123456789abcdef0123456789abcdef01234567";
    let case = |reference: &str, field: &str| {
        let address = format!("git.example/acme/kit/lint@{reference}");
        let text = format!(
            "spec: {{component: [name, sha, version, reference]}}\n---\nis-$[[ component.{field} ]]: {{script: x}}"
        );
        let releases = json!({"git.example/acme/kit/lint@1": {"sha": "abc", "version": "1.4.2"}});
        let context = json!({"files": {&address: text}, "components": releases});
        (format!("include: {{component: '{address}'}}"), context)
    };
    for (reference, field, value) in [
        ("1.4.0", "name", "lint"),
        ("~latest", "reference", "~latest"),
        ("1.4.0", "version", "1.4.0"),
        ("feature/x", "version", ""),
        (commit, "sha", commit),
        ("1", "version", "1.4.2"),
        ("1", "sha | truncate(0,2)", "ab"),
    ] {
        let (file, context) = case(reference, field);
        assert_eq!(ci.names(&file, &context).await, format!("is-{value}"), "{reference} {field}");
    }
    for (reference, field, words) in [
        ("1.4", "version", "the context's `components`"),
        ("~latest", "version", "the context's `components`"),
        ("main", "sha", "the context's `components`"),
        ("1", "nmae", "did you mean \"name\""),
    ] {
        let (file, context) = case(reference, field);
        ci.assert_refused(&file, &context, words).await;
    }
    let unlisted =
        json!({"files": {"h/g/p/c@1": "spec: {}\n---\na: {script: '$[[ component.name ]]'}"}});
    ci.assert_refused("include: {component: h/g/p/c@1}", &unlisted, "`spec:component`").await;
    let wrong = json!({"components": {"h/g/p/c@1": {"commit": "abc"}}});
    ci.assert_refused("a: {script: x}", &wrong, "`sha` and `version`").await;
}
