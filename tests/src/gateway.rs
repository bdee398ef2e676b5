//! A running `legwork-gitlab`.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{Conn, Service, legwork_gitlab};

/// Killed when dropped.
pub struct Gateway {
    process: Service,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
}

impl Gateway {
    /// Listens on a free loopback port, unless `arguments` has its own `--listen`.
    pub async fn start(database_url: &str, store: &str, arguments: &[&str]) -> Self {
        Self::start_with(database_url, store, arguments, &[]).await
    }

    pub async fn start_with(
        database_url: &str,
        store: &str,
        arguments: &[&str],
        environment: &[(&str, &str)],
    ) -> Self {
        let arguments = [&["--database-url", database_url, "--store", store], arguments].concat();
        let arguments = Vec::from_iter(arguments.into_iter().map(str::to_owned));
        let environment = Vec::from_iter(environment.iter().map(|&(k, v)| (k.into(), v.into())));
        let process = spawn(&arguments, &environment, "127.0.0.1:0").await;
        Self { process, arguments, environment }
    }

    /// Ends it with `kill -9`, if it still runs, and starts it again at the same address.
    pub async fn restart(&mut self) {
        self.process.kill().await;
        self.process = spawn(&self.arguments, &self.environment, self.process.address()).await;
    }

    /// Makes a role that has only the gateway's grant, and gives its URL.
    pub async fn role(superuser: &Conn, database_url: &str) -> String {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let role = format!("gateway_{}", MADE.fetch_add(1, Ordering::Relaxed));
        let sql = format!(
            "CREATE ROLE {role} LOGIN PASSWORD 'open-sesame'; SELECT legwork.grant_gateway('{role}')"
        );
        superuser.run(&sql).await;
        format!("postgresql://{role}:open-sesame@{}", database_url.split_once('@').unwrap().1)
    }
}

async fn spawn(arguments: &[String], environment: &[(String, String)], address: &str) -> Service {
    let mut command = legwork_gitlab();
    command.args(arguments).env("LEGWORK_LISTEN", address).envs(environment.to_vec());
    Service::spawn(command).await
}

impl Deref for Gateway {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.process
    }
}

impl DerefMut for Gateway {
    fn deref_mut(&mut self) -> &mut Service {
        &mut self.process
    }
}
