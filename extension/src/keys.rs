//! Bearer keys, as the `keyed_` functions check them.

use legwork_core::stored::Labels;
use pgrx::PgSqlErrorCode::{
    ERRCODE_INSUFFICIENT_PRIVILEGE, ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION,
};
use pgrx::pg_extern;
use sha2::{Digest, Sha256};

use crate::claim::{Runner, serves};
use crate::pg::{columns, query};
use crate::refusal::{OrRaise, Refusal};

#[derive(Clone)]
pub struct Key {
    pub name: String,
    kind: String,
    labels: Option<Vec<String>>,
    projects: Option<Vec<String>>,
    owners: Option<Vec<String>>,
    dialects: Option<Vec<String>>,
    requires: Option<Vec<String>>,
}

columns!(Key { name, kind, labels, projects, owners, dialects, requires });

impl From<Key> for Runner {
    fn from(Key { name, labels, projects, owners, dialects, requires, .. }: Key) -> Self {
        let labels = Labels::new(&labels.unwrap_or_default());
        Self {
            name,
            labels,
            projects,
            owners,
            dialects,
            requires: requires.map(|it| Labels::new(&it)),
        }
    }
}

impl Key {
    pub fn runner(secret: Option<&str>) -> Result<Self, Refusal> {
        Self::find(secret, "runner")
    }

    pub fn client(secret: Option<&str>) -> Result<Self, Refusal> {
        Self::find(secret, "client")
    }

    fn find(secret: Option<&str>, wanted: &str) -> Result<Self, Refusal> {
        let hash = Sha256::digest(secret.unwrap_or_default());
        match query!("key").load::<Self>(&[&&hash[..]]).pop() {
            Some(key) if key.kind == wanted => Ok(key),
            Some(Self { kind, .. }) => Err(Refusal::new(
                ERRCODE_INSUFFICIENT_PRIVILEGE,
                format!(
                    "the key is of the wrong kind: it is a {kind} key, and this call needs a {wanted} key"
                ),
            )),
            None => Err(Refusal::new(
                ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION,
                "the key is unknown or revoked".to_owned(),
            )),
        }
    }
}

/// The projects that a client's key reaches now; null for all.
#[pg_extern(stable)]
fn _client_projects(secret: Option<&str>) -> Option<Vec<String>> {
    let Key { projects, owners, .. } = Key::client(secret).or_raise();
    let Some(owners) = owners else { return projects };
    Some(query!("owned_projects").column(&[&projects, &owners]))
}

/// Also true of an owner's project that does not exist yet.
#[pg_extern(stable)]
fn _client_reaches(secret: Option<&str>, project: Option<&str>) -> bool {
    let Key { projects, owners, .. } = Key::client(secret).or_raise();
    project.is_some_and(|project| serves(projects.as_deref(), owners.as_deref(), project))
}
