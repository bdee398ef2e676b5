//! An account is something that running jobs count against: a label, an owner or a project. It may
//! have a limit, and owners and projects have a weight in fair share.

use super::hash;
use crate::engine::state::ProjectId;

/// Labels sort before owners and owners before projects, which is the order that limits are locked in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account(pub i64);

const FIRST_OWNER: i64 = i64::MIN / 2;

impl Account {
    /// The owner of a project whose name has no `/`. It can have no limit and no weight.
    pub const NOBODY: Self = Self(0);

    /// `label` must be in lower case.
    pub fn label(label: &str) -> Self {
        Self(i64::MIN + short_hash(label))
    }

    pub fn owner(owner: &str) -> Self {
        Self(FIRST_OWNER + short_hash(owner))
    }

    pub fn owner_of(project_name: &str) -> Self {
        project_name.split_once('/').map_or(Self::NOBODY, |(owner, _)| Self::owner(owner))
    }

    pub fn project(id: ProjectId) -> Self {
        Self(id)
    }

    pub fn kind(self) -> AccountKind {
        match self.0 {
            ..FIRST_OWNER => AccountKind::Label,
            FIRST_OWNER..=0 => AccountKind::Owner,
            1.. => AccountKind::Project,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccountKind {
    Label,
    Owner,
    Project,
}

impl AccountKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Label => "label",
            Self::Owner => "owner",
            Self::Project => "project",
        }
    }
}

/// 62 bits.
fn short_hash(name: &str) -> i64 {
    (hash([name]) as u64 >> 2) as i64
}
