//! A job's `environment`, and what GitLab derives from its name.

use sha2::{Digest, Sha256};

const SLUG_CHARS: usize = 24;
const SUFFIX_CHARS: u32 = 6;

/// As written.
pub struct Environment<'a> {
    pub name: &'a str,
    pub action: Option<&'a str>,
    pub tier: Option<&'a str>,
    pub url: Option<&'a str>,
}

/// The tier of an environment that has no `deployment_tier`.
pub fn guess_tier(name: &str) -> &'static str {
    const TIERS: [(&str, &[&str]); 4] = [
        ("development", &["dev", "review", "trunk"]),
        ("testing", &["test", "tst", "int", "acpt", "accept", "qa", "qc", "control", "quality"]),
        ("staging", &["stg", "stag", "modl", "model", "pre", "demo", "non"]),
        ("production", &["prd", "prod", "live"]),
    ];
    let name = name.to_ascii_lowercase();
    let found = TIERS.iter().find(|(_, hints)| hints.iter().any(|hint| name.contains(hint)));
    found.map_or("other", |(tier, _)| tier)
}

/// A name that is fit for DNS. One that had to change gets a hash, so that it stays distinct.
pub fn slug(name: &str) -> String {
    let starts_well = dashed(name).next().is_some_and(|c| c.is_ascii_lowercase());
    let mut slug = String::from(if starts_well { "" } else { "env-" });
    for c in dashed(name) {
        if c != '-' || !slug.ends_with('-') {
            slug.push(c);
        }
    }
    if slug == name && slug.len() <= SLUG_CHARS {
        return slug.trim_end_matches('-').to_owned();
    }
    slug.truncate(SLUG_CHARS - SUFFIX_CHARS as usize - 1);
    format!("{}-{}", slug.trim_end_matches('-'), suffix(name))
}

/// In lower case, with a dash for whatever is no ASCII letter or digit.
pub fn dashed(name: &str) -> impl Iterator<Item = char> {
    let lower = name.chars().flat_map(char::to_lowercase);
    lower.map(|c| if c.is_ascii_alphanumeric() { c } else { '-' })
}

/// The last digits of the name's SHA-256 in base 36.
fn suffix(name: &str) -> String {
    let (hash, modulus) = (Sha256::digest(name), 36_u64.pow(SUFFIX_CHARS));
    let number = hash.iter().fold(0, |high, &byte| (high * 256 + u64::from(byte)) % modulus);
    let digit = |place| char::from_digit((number / 36_u64.pow(place) % 36) as u32, 36);
    (0..SUFFIX_CHARS).rev().filter_map(digit).collect()
}
