//! GitHub's `fromJSON` takes more than JSON, and workflows rely on that to read what a script printed.
//!
//! Such text is rewritten, so that one parser with one set of limits reads everything.

use std::str::Chars;

/// Rewrites single quotes, line breaks in strings, bare keys, trailing commas and comments.
/// All else is left for the parser to judge, as is a comment where GitHub does not skip one:
/// before the whole value, or between a key and its colon.
pub fn to_json(text: &str) -> String {
    let (mut json, mut chars) = (String::with_capacity(text.len()), text.chars());
    // Where the last comma is, while it follows a value and nothing follows it.
    let (mut comma, mut after_value) = (None, false);
    let mut has_begun = false;
    loop {
        let whole = chars.as_str();
        let Some(c) = chars.next() else { return json };
        let rest = chars.as_str();
        match c {
            ' ' | '\t' | '\r' | '\n' => {
                json.push(c);
                continue;
            }
            '/' if rest.starts_with(['/', '*']) => {
                let is_skipped = |after: &&str| has_begun && !after.trim_start().starts_with(':');
                let Some(after) = after_comment(whole).filter(is_skipped) else {
                    return json + whole;
                };
                json.push(' ');
                chars = after.chars();
                continue;
            }
            '"' | '\'' => copy_string(c, &mut chars, &mut json),
            ']' | '}' => {
                if let Some(at) = comma {
                    json.replace_range(at..=at, " ");
                }
                json.push(c);
            }
            _ if is_in_word(c) => {
                let after = rest.trim_start_matches(is_in_word);
                let word = whole.strip_suffix(after).unwrap_or(whole);
                let quote = if after.trim_start().starts_with(':') { "\"" } else { "" };
                json.extend([quote, word, quote]);
                chars = after.chars();
            }
            _ => json.push(c),
        }
        has_begun = true;
        comma = (c == ',' && after_value).then(|| json.len() - 1);
        after_value = !matches!(c, '[' | '{' | ',' | ':');
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

/// `None` if the comment that starts the text is not closed.
fn after_comment(text: &str) -> Option<&str> {
    match text.strip_prefix("/*") {
        Some(comment) => comment.split_once("*/").map(|(_, after)| after),
        None => Some(text.trim_start_matches(|c| !matches!(c, '\r' | '\n'))),
    }
}

fn copy_string(quote: char, chars: &mut Chars, json: &mut String) {
    json.push('"');
    while let Some(c) = chars.next() {
        match c {
            _ if c == quote => return json.push('"'),
            '\\' => match chars.next() {
                Some('\'') => json.push('\''),
                escaped => json.extend(['\\'].into_iter().chain(escaped)),
            },
            '"' => json.push_str("\\\""),
            '\n' => json.push_str("\\n"),
            '\r' => json.push_str("\\r"),
            '\t' => json.push_str("\\t"),
            _ => json.push(c),
        }
    }
}
