//! A text that cannot be read is reported as damage, by `check` and by the front end that meets it.

use legwork_core::budget::Budget;
use legwork_core::dialect::Dialect;
use legwork_core::error::{Error, Kind};
use legwork_core::front_end::{Subject, Upstream};
use legwork_core::stored::{self, Role};

use crate::snapshots::{formats, shape};

fn assert_damage(error: &Error, what: &str) {
    let message = error.to_string();
    assert_eq!(error.kind, Kind::Damaged, "{what}: {message}");
    assert!(message.starts_with("stored state is damaged: "), "{what}: {message}");
    assert!(!message.contains('\0'), "{what}: Postgres cannot store {message:?}");
}

fn spoiled(text: &str) -> [String; 4] {
    let cut = text.trim_end_matches(',');
    [cut[..cut.len() - 1].to_owned(), format!("{text}x"), "7".to_owned(), "[\n\n\n\n".to_owned()]
}

#[test]
fn check_passes_sound_texts_and_finds_spoiled_ones() {
    for (label, text) in formats().iter().flatten() {
        let (role, dialect) = shape(label);
        let role = match role {
            "context" => Role::Context,
            "files" => Role::Files,
            "scope" => Role::Scope,
            "definition" => Role::Definition,
            "leg" => Role::LegData,
            "forecast" => Role::Forecast,
            _ => continue,
        };
        let check = |text: &str| stored::check(dialect.parse().unwrap(), role, text);
        assert_eq!(check(text), Ok(()), "{label}");
        for text in spoiled(text) {
            assert_damage(&check(&text).expect_err(&text), label);
        }
    }
    let nul = stored::check(Dialect::Steps, Role::Scope, r#"{"merge":"\u0000"}"#);
    assert_damage(&nul.unwrap_err(), "an unknown word");
}

#[test]
fn front_ends_report_spoiled_texts_as_damage() {
    let jobs = [
        ("github", "github", "github/test", "github/test/1"),
        ("github", "github/deploy/1", "github/deploy/1/push", "github/deploy/1/push/1"),
        ("gitlab", "gitlab", "gitlab/deploy", "gitlab/deploy/1"),
        ("steps", "steps", "steps/2-plan", "steps/2-plan/late/1"),
    ];
    for texts in formats() {
        for (dialect, scope, node, leg) in jobs {
            let labels =
                [("context", dialect), ("scope", scope), ("definition", node), ("leg", leg)];
            let sound = labels.map(|(role, path)| texts[&format!("{role} {path}")].clone());
            assert_eq!(errors(dialect, &sound), []);
            // A run of steps never reads its context.
            for which in usize::from(dialect == "steps")..sound.len() {
                for text in spoiled(&sound[which]) {
                    let (mut given, what) =
                        (sound.clone(), format!("{:?} as {text}", labels[which]));
                    given[which] = text;
                    let errors = errors(dialect, &given);
                    errors.iter().for_each(|error| assert_damage(error, &what));
                    // A GitLab job reads only those names of the scope that it needs.
                    let is_unread =
                        dialect == "gitlab" && given[1].contains(r#""test","#) && which == 1;
                    assert_eq!(errors.is_empty(), is_unread, "{what}");
                }
            }
        }
    }
}

fn errors(dialect: &str, [context, scope, definition, leg]: &[String; 4]) -> Vec<Error> {
    let front_end = dialect.parse::<Dialect>().unwrap().open(context.clone());
    let (node, budget) =
        (Subject { key: "job", scope, definition, ..Subject::default() }, Budget::default());
    let expands = dialect != "gitlab";
    let errors = [
        front_end.admit(node, Upstream::default(), false, &budget).err(),
        front_end.expand(node, &|| Ok(Default::default()), &budget).err().filter(|_| expands),
        front_end.payload(node, leg, None).err(),
    ];
    errors.into_iter().flatten().collect()
}
