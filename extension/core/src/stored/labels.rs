//! A set of labels is stored under its hash.

use sha2::{Digest, Sha256};

use super::Account;
use crate::engine::state::LabelSet;

/// The same on every machine and in every release. It is never 0.
pub fn hash<'a>(words: impl IntoIterator<Item = &'a str>) -> i64 {
    let digest = words
        .into_iter()
        .fold(Sha256::new(), |digest, word| digest.chain_update(word).chain_update([0]))
        .finalize();
    digest.iter().take(8).fold(0, |hash, &byte| hash << 8 | i64::from(byte)) | 1
}

/// In lower case, sorted, without repeats.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Labels(pub Vec<String>);

impl Labels {
    pub fn new(labels: &[String]) -> Self {
        let mut labels: Vec<String> = labels.iter().map(|label| label.to_lowercase()).collect();
        labels.sort_unstable();
        labels.dedup();
        Self(labels)
    }

    pub fn id(&self) -> LabelSet {
        hash(self.0.iter().map(String::as_str))
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|label| self.0.binary_search(label).is_ok())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().any(|label| self.0.binary_search(label).is_ok())
    }

    /// In order.
    pub fn accounts(&self) -> Vec<Account> {
        let mut accounts = Vec::from_iter(self.0.iter().map(|label| Account::label(label)));
        accounts.sort_unstable();
        accounts
    }

    /// A label set is filed under the hash of one of its labels, or of none if it is empty.
    /// These are the hashes under which any subset of this one may be found.
    pub fn anchors(&self) -> Vec<i64> {
        self.0.iter().map(|label| hash([label.as_str()])).chain([hash([])]).collect()
    }
}
