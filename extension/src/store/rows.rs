//! The one list of columns for each of the engine's tables, and how its values are spelled there.

use std::rc::Rc;

use legwork_core::engine::state::*;
use legwork_core::engine::{Child, News, Successor};

use legwork_core::front_end::{Ending, Upstream, WorkspaceResult};
use legwork_core::stored::{self, Follow, Load, Policy, Rules, StateColumns, Wait};

use crate::pg::{AsText, Columns, Row, Wanted, columns};
use crate::refusal::OrRaise;

columns!(Run {
    id,
    project,
    project_name,
    dialect,
    format,
    priority,
    rules,
    approval,
    root,
    parent,
    created_at,
    feed_position,
    status,
    error,
    attempt,
    sealed,
    next_node,
    next_text,
    last_place,

    jobs,
    output_bytes,
    has_manual,
    has_batches,
    forecast_fresh,
    started_at,
    finished_at,
    review_at,
    oldest_offer,
});
columns!(Node {
    run, id, key, caller, scope_text, definition, skips_early, outlives_cancel, late, phase,
    unexpanded, waits_left, open_legs, result, has_outputs, fail_fast, slots, cap, active,
    throttled, ..upstream: Upstream
});
columns!(Upstream { combined, any_unsuccessful, any_failed });
columns!(Successor { id, rules, policy });
columns!(Child { run, project, parent_run, job, token, is_nested, follow });
columns!(News { parent_run, job, is_reopened });
columns!(Links { waits_for, dependents, reads, needs_of, seconds_after });
columns!(Job {
    id, run, node, leg, label_set, place, policy, plan_error, placeholder, scope, played,
    allowed_failure, attempt, retries, bounces, batch, placement, runner, token, reported,
    exit_code, message, outputs, error, reason, queued_at, started_at, finished_at,
    ..state: State
});
columns!(Scope { text, first_node, nodes, open_nodes, result });
columns!(StateColumns { status, wait, groups_asked, cancel_requested });
columns!(Listing { name, matrix, labels, data, environment, stage, stage_index, needs, step });
columns!(WorkspaceResult { workspace, step, ordinal, result, outputs });
columns!(LiveAttempt { number, runner, feed_position });
columns!(Ticket { run, node, job, label_set, place });
columns!(Upcoming { project, name, rank, is_ready, run, job });
columns!(Attempt {
    job,
    number,
    token,
    runner,
    batch,
    acknowledged,
    feed_position,
    lease,
    started_at,
    lease_until,
    deadline,
    damage,
});
columns!(Batch {
    id,
    run,
    node,
    load,
    jobs,
    closed,
    runner,
    lease,
    last_job,
    reserved,
    expected,
    idle_since,
    expires_at,
});

impl Columns for State {
    fn names() -> Vec<&'static str> {
        StateColumns::names()
    }

    fn read(row: &mut Row) -> Self {
        StateColumns::read(row).state()
    }

    fn give(&self, wanted: &mut Wanted) {
        if let Some(columns) = StateColumns::of(*self) {
            columns.give(wanted);
        }
    }
}

pub struct LinksOfNode {
    pub run: RunId,
    pub id: NodeId,
    pub links: Links,
}

columns!(LinksOfNode { run, id, ..links: Links });

/// Enums that are stored as their names.
macro_rules! words {
    ($($type:ty),*) => {
        $(impl AsText for $type {
            fn to_text(&self) -> String {
                stored::write(self).trim_matches('"').to_owned()
            }

            fn from_text(text: &str) -> Self {
                stored::read_word(text).or_raise()
            }
        })*
    };
}
words!(Approval, Follow, Status, Wait, Ending, Phase, Slots);

/// Shapes that are stored as JSON. One that is damaged must not keep its run from being cancelled.
macro_rules! shapes {
    ($($type:ty => $read:expr;)*) => {
        $(impl AsText for $type {
            fn to_text(&self) -> String {
                stored::write(self)
            }

            fn from_text(text: &str) -> Self {
                $read(text).into()
            }
        })*
    };
}
shapes! {
    Rc<Policy> => Policy::read;
    Rc<Rules> => Rules::read;
    // The default names no text of a scope, so the store knows to count it again.
    Scope => |text| stored::read::<Scope>(text).unwrap_or_default();
    // No piece fits an empty load, so its batch just closes early.
    Load => |text| stored::read::<Load>(text).unwrap_or_default();
}
