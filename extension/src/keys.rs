//! Bearer keys, as the `keyed_` functions check them.

use std::rc::Rc;

use indexmap::IndexSet;
use legwork_core::stored::Labels;
use pgrx::PgSqlErrorCode::{
    ERRCODE_INSUFFICIENT_PRIVILEGE, ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION,
};
use pgrx::pg_extern;
use sha2::{Digest, Sha256};

use crate::claim::{Filters, Runner, serves};
use crate::pg::{columns, give, query};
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
        let requires = requires.map(|it| Labels::new(&it));
        Self { name, filters: Rc::new(Filters { labels, projects, owners, dialects, requires }) }
    }
}

impl Key {
    pub fn runner(secret: Option<&str>) -> Result<Self, Refusal> {
        Self::find(secret, "runner")
    }

    pub fn client(secret: Option<&str>) -> Result<Self, Refusal> {
        Self::find(secret, "client")
    }

    /// The runner of each secret, found in one statement.
    pub fn runners(
        secrets: &[Option<String>],
        dialects: Option<&[String]>,
    ) -> Vec<Result<Runner, Refusal>> {
        struct Found {
            place: i32,
            key: Key,
        }
        columns!(Found { place, ..key: Key });

        let runner = |key: Self| Runner::from(key.narrowed(dialects));
        if let [only] = secrets {
            return vec![Self::runner(only.as_deref()).map(runner)];
        }
        let mut distinct = IndexSet::new();
        let secrets = secrets.iter().map(|secret| secret.as_deref().unwrap_or_default());
        let places = Vec::from_iter(secrets.map(|secret| distinct.insert_full(secret).0));
        let hashes = Vec::from_iter((0..).zip(distinct.iter().map(Sha256::digest)));
        let found =
            query!("key_many").exchange_many(&hashes, |(place, hash): &(i32, _), wanted| {
                give!(wanted; place: *place, hash: &hash[..]);
            });
        let mut keys = vec![None; hashes.len()];
        found.into_iter().for_each(|Found { place, key }| keys[place as usize] = Some(key));
        let runners = keys.into_iter().map(|key| Self::of_kind(key, "runner").map(runner));
        let runners = Vec::from_iter(runners);
        places.into_iter().map(|place| runners[place].clone()).collect()
    }

    /// Leaves it only those of its dialects that are among these.
    pub fn narrowed(mut self, dialects: Option<&[String]>) -> Self {
        if let Some(wanted) = dialects {
            self.dialects.get_or_insert_with(|| wanted.to_vec()).retain(|it| wanted.contains(it));
        }
        self
    }

    fn find(secret: Option<&str>, wanted: &str) -> Result<Self, Refusal> {
        let hash = Sha256::digest(secret.unwrap_or_default());
        Self::of_kind(query!("key").load(&[&&hash[..]]).pop(), wanted)
    }

    fn of_kind(found: Option<Self>, wanted: &str) -> Result<Self, Refusal> {
        match found {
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
