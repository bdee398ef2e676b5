//! GitLab pipelines, through SQL.

mod auto_cancel;
mod conformance;
mod dotenv;
mod environments;
mod failures;
mod files;
mod fixture;
mod needs;
mod parallel;
mod payloads;
mod played;
mod reruns;
mod resource_groups;
mod rules;
mod starts;
mod variables;
