//! The legwork extension: SQL functions that convert arguments, run named queries and call the core.

mod claim;
mod clock;
mod feed;
mod fleet;
mod functions;
mod keys;
mod pg;
mod refusal;
mod store;
mod token;
mod wakeups;

use pgrx::extension_sql_file;

pgrx::pg_module_magic!();

extension_sql_file!("../../sql/schema/tables.sql", bootstrap);
extension_sql_file!("../../sql/schema/constraints.sql", requires = [_is_state]);
extension_sql_file!("../../sql/schema/views.sql");
extension_sql_file!("../../sql/schema/workspaces.sql");
extension_sql_file!("../../sql/schema/submission.sql");
extension_sql_file!("../../sql/schema/keys.sql");
extension_sql_file!("../../sql/schema/offers.sql");
extension_sql_file!("../../sql/schema/history.sql");
extension_sql_file!("../../sql/schema/line.sql", requires = ["wording"]);
extension_sql_file!("../../sql/schema/prune.sql");
extension_sql_file!("../../sql/schema/demand.sql");
extension_sql_file!("../../sql/schema/events.sql");
extension_sql_file!("../../sql/schema/keyed.sql");
extension_sql_file!("../../sql/schema/check.sql");
extension_sql_file!("../../sql/schema/wording.sql");
extension_sql_file!("../../sql/schema/why.sql", requires = ["views", "wording"]);
extension_sql_file!("../../sql/schema/children.sql");
extension_sql_file!("../../sql/schema/timeline.sql", requires = ["views"]);
extension_sql_file!("../../sql/schema/graph.sql");
extension_sql_file!("../../sql/schema/gateway.sql");
extension_sql_file!("../../sql/schema/grants.sql");
// Only one file can be last, so this one names all that it describes.
#[rustfmt::skip]
extension_sql_file!("../../sql/schema/comments.sql", requires = [
    "views", "keys", "offers", "prune", "demand", "events", "keyed", "check", "why", "timeline",
    "graph", "gateway", "grants", version, evaluate, expand_matrix, plan, plan_batches, needed_files, submit,
    missing_files, "workspaces",
    submit_steps, add_step, seal_run, configure, claiming::claim, claim_job, next_in_batch,
    claim_many, keyed_claim_many, keyed_heartbeat_many, gateway_heartbeat_many, gateway_complete,
    heartbeat, complete, complete_many, sweep, cancel, cancel_job, play, rerun, rerun_job,
    keyed_claim, keyed_claim_job, keyed_runner, keyed_reach, check_clock, keyed_next, keyed_heartbeat, keyed_complete,
    arm_wakeups, disarm_wakeups, new_epoch, configure_owner, limit_label, drain, resume, set_priority, approve,
    "history", "submission", plan_details, release, keyed_release, start_child, keyed_start_child, triggered, schedules,
    rename_project, delete_run, delete_project,
]);
extension_sql_file!("../../sql/schema/privileges.sql", finalize);
