//! A called or included file that the context lacks, in the parts that a fetch needs.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MissingFile {
    /// The key to supply it under in the context's `files`.
    pub name: String,
    pub kind: FileKind,
    /// `None` unless the file is another project's.
    pub project: Option<String>,
    /// `None` also for another project's default branch.
    pub git_ref: Option<String>,
    /// Its path in its repository, or else its URL or the template's name.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileKind {
    /// In the repository of the submitted file.
    Local,
    Project,
    /// In a component's project. That name starts with a host, and the ref may be a range of versions.
    Component,
    Remote,
    Template,
}

impl FileKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Project => "project",
            Self::Component => "component",
            Self::Remote => "remote",
            Self::Template => "template",
        }
    }
}
