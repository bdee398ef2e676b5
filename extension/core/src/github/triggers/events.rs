//! The events that GitHub and Gitea send, and what a file may say about each.

pub struct Event {
    pub names: &'static [&'static str],
    /// The keys that it takes.
    pub keys: &'static [&'static str],
    /// The known values of `types`, between spaces. Forges add more, so others are accepted too.
    pub types: &'static str,
    /// What it takes when the file lists no `types`; empty for every action.
    pub default_types: &'static [&'static str],
}

const TYPES: &[&str] = &["types"];

const fn event(
    names: &'static [&'static str],
    keys: &'static [&'static str],
    types: &'static str,
) -> Event {
    Event { names, keys, types, default_types: &[] }
}

const UNKNOWN: Event = event(&[], TYPES, "");

const KNOWN: &[Event] = &[
    event(
        &["push"],
        &["branches", "branches-ignore", "tags", "tags-ignore", "paths", "paths-ignore"],
        "",
    ),
    Event {
        names: &["pull_request", "pull_request_target"],
        keys: &["types", "branches", "branches-ignore", "paths", "paths-ignore"],
        types: "opened synchronize reopened closed edited assigned unassigned labeled unlabeled \
                locked unlocked milestoned demilestoned enqueued dequeued converted_to_draft \
                ready_for_review review_requested review_request_removed auto_merge_enabled \
                auto_merge_disabled stacked",
        default_types: &["opened", "synchronize", "reopened"],
    },
    Event {
        names: &["merge_group"],
        keys: &["types", "branches", "branches-ignore"],
        types: "checks_requested",
        default_types: &["checks_requested"],
    },
    Event {
        names: &["check_suite"],
        keys: TYPES,
        types: "completed",
        default_types: &["completed"],
    },
    event(
        &["workflow_run"],
        &["types", "workflows", "branches", "branches-ignore"],
        "requested in_progress completed",
    ),
    event(
        &["issues"],
        TYPES,
        "opened edited deleted transferred pinned unpinned closed reopened assigned unassigned \
         labeled unlabeled locked unlocked milestoned demilestoned typed untyped field_added \
         field_removed",
    ),
    event(
        &["discussion"],
        TYPES,
        "created edited deleted transferred pinned unpinned labeled unlabeled locked unlocked \
         category_changed answered unanswered",
    ),
    event(
        &[
            "branch_protection_rule",
            "discussion_comment",
            "issue_comment",
            "label",
            "pull_request_comment",
            "pull_request_review_comment",
        ],
        TYPES,
        "created edited deleted",
    ),
    event(&["pull_request_review"], TYPES, "submitted edited dismissed"),
    event(&["release"], TYPES, "published unpublished created edited deleted prereleased released"),
    event(&["milestone"], TYPES, "created closed opened edited deleted"),
    event(&["check_run"], TYPES, "created rerequested completed requested_action"),
    event(&["registry_package"], TYPES, "published updated"),
    event(&["watch"], TYPES, "started"),
    event(&["repository_dispatch", "project", "project_card", "project_column"], TYPES, ""),
    event(&["image_version"], &["types", "names", "versions"], ""),
    event(&["workflow_dispatch"], &["inputs"], ""),
    event(&["create", "delete", "deployment", "deployment_status", "fork", "gollum"], &[], ""),
    event(&["page_build", "public", "status", "schedule", "workflow_call"], &[], ""),
    // Gitea's own.
    event(&["repository", "workflow_job", "wiki", "package"], TYPES, ""),
    event(&["pull_request_approved", "pull_request_rejected"], TYPES, ""),
];

pub fn named(name: &str) -> &'static Event {
    KNOWN.iter().find(|event| event.names.contains(&name)).unwrap_or(&UNKNOWN)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    KNOWN.iter().flat_map(|event| event.names).copied()
}

/// Whether the word belongs under some event.
pub fn is_key(word: &str) -> bool {
    word == "cron" || KNOWN.iter().any(|event| event.keys.contains(&word))
}

/// GitHub's name for an event that Gitea may have sent.
pub fn github_name(event: &str) -> &str {
    match event {
        "pull_request_approved" | "pull_request_rejected" => "pull_request_review",
        "pull_request_comment" => "pull_request_review_comment",
        "wiki" => "gollum",
        "package" => "registry_package",
        _ => event,
    }
}

/// GitHub's word for an action that Gitea may have sent.
pub fn github_action<'a>(event: &str, action: &'a str) -> &'a str {
    match (github_name(event), action) {
        ("pull_request" | "pull_request_target" | "issues", _) => match action {
            "synchronized" => "synchronize",
            "label_updated" => "labeled",
            "label_cleared" => "unlabeled",
            _ => action,
        },
        ("release", "updated") => "edited",
        ("registry_package", "created") => "published",
        ("pull_request_review", "reviewed") => "submitted",
        ("pull_request_review_comment", "reviewed") => "created",
        _ => action,
    }
}
