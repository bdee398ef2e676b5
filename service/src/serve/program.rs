//! What differs between the two programs that are built on this module.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Program {
    /// `legwork serve`.
    Service,
    /// `legwork-gitlab`, whose runners show a job's token without their key.
    Gateway,
}

impl Program {
    /// The function that gives a role what the program needs.
    pub fn grant(self) -> &'static str {
        match self {
            Self::Service => "grant_service",
            Self::Gateway => "grant_gateway",
        }
    }

    /// The only dialects whose jobs it hands out, whatever a key allows. `None` is all.
    pub fn dialects(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Service => None,
            Self::Gateway => Some(&["gitlab"]),
        }
    }
}
