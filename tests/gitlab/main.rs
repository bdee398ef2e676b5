//! GitLab pipelines, through SQL.

mod auto_cancel;
mod children;
mod conformance;
mod dotenv;
mod environments;
mod failures;
mod files;
mod fixture;
mod forwarding;
mod headers;
mod includes;
mod leniencies;
mod needs;
mod ordered_groups;
mod parallel;
mod paths;
mod payloads;
mod played;
mod reruns;
mod resource_groups;
mod rules;
mod starts;
mod variables;
