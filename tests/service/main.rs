//! The HTTP service and the commands.

mod commands_dotenv;
mod commands_events;
mod commands_plan;
mod commands_runs;
mod commands_shell;
mod commands_steering;
mod commands_terminal;
mod commands_work;
mod http_connections;
mod http_events;
mod http_fixture;
mod http_fleet;
mod http_gathering;
mod http_guards;
mod http_limits;
mod http_mistakes;
mod http_openapi;
mod http_outages;
mod http_pages;
mod http_polls;
mod http_projects;
mod http_routes;
mod http_settings;
mod http_sweeping;
mod private_postgres;
