//! The check at start: the extension is there, of this version, and open to this role.

use anyhow::{Context, bail, ensure};

use super::{Endpoint, Failure};
use crate::serve::Program;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub async fn check_extension(endpoint: &Endpoint, program: Program) -> anyhow::Result<()> {
    let client = endpoint.connect_to_any().await.context("cannot connect to the database")?;
    let sql = "SELECT (SELECT extversion FROM pg_extension WHERE extname = 'legwork'), quote_literal(current_user)";
    let row = client.query_typed_one(sql, &[]).await?;
    let (installed, role): (Option<String>, String) = (row.try_get(0)?, row.try_get(1)?);
    let installed = installed.context(
        "this database has no legwork extension; as a superuser, run: CREATE EXTENSION legwork",
    )?;
    ensure!(
        installed == VERSION,
        "the extension is at version {installed} and this service at {VERSION}; install the extension {VERSION} \
         and run ALTER EXTENSION legwork UPDATE, or run the service {installed}"
    );

    let sql = match program {
        Program::Service => "SELECT legwork.version(), legwork.key_kind('')",
        Program::Gateway => {
            "SELECT legwork.version(), legwork.key_kind(''), legwork.token_folder('')"
        }
    };
    let library: String = match client.query_typed_one(sql, &[]).await.map_err(Failure::Call) {
        Ok(row) => row.try_get(0)?,
        Err(failure) if failure.sqlstate() == Some("42501") => {
            bail!(
                "this role may not call legwork; as a superuser, run: SELECT legwork.{}({role})",
                program.grant()
            )
        }
        Err(failure) => return Err(failure).context("cannot call the extension"),
    };
    ensure!(
        library == VERSION,
        "the database loads legwork.so {library} and this service is at {VERSION}; \
         install the extension {VERSION} on the database's host"
    );
    Ok(())
}
