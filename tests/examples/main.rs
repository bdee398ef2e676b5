//! The programs in `examples` that show how to adopt legwork, run as their comments say.

mod backend;
mod own_tables;
mod runner;

use legwork_tests::{Conn, Db};

/// Makes a role that may log in and create tables, and returns its URL.
async fn login(db: &Db, admin: &Conn, role: &str) -> String {
    admin.run(&format!("CREATE ROLE {role} LOGIN PASSWORD 'open-sesame'")).await;
    admin.run(&format!("GRANT CREATE ON SCHEMA public TO {role}")).await;
    format!("postgresql://{role}:open-sesame@{}", db.url().split_once('@').unwrap().1)
}
