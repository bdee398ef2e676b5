//! The HTTP service, as far as the `legwork` binary and the gateway for GitLab's runner share it.

pub mod dotenv;
pub mod log_text;
pub mod seconds;
pub mod serve;
pub mod signals;
