//! One connection to Postgres.

use std::time::Duration;

use deadpool_postgres::ClientWrapper;
use tokio::time::timeout;
use tokio_postgres::{AsyncMessage, Client, Config, RowStream};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Failure, Parameter};

/// Dropping it closes the socket, even if the server is frozen in the middle of a call.
pub struct Connection {
    client: ClientWrapper,
    tls: MakeRustlsConnect,
}

impl std::ops::Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Connection {
    pub(super) async fn open(
        config: &Config,
        tls: &MakeRustlsConnect,
        notified: impl Fn(&str, &str) + Send + 'static,
    ) -> Result<Self, Failure> {
        let (client, mut socket) = config.connect(tls.clone()).await?;
        let socket = tokio::spawn(async move {
            while let Some(Ok(message)) =
                std::future::poll_fn(|context| socket.poll_message(context)).await
            {
                if let AsyncMessage::Notification(notification) = message {
                    notified(notification.channel(), notification.payload());
                }
            }
        });
        Ok(Self { client: ClientWrapper::new(client, socket), tls: tls.clone() })
    }

    pub(super) async fn start(
        &self,
        sql: &'static str,
        parameters: &[Parameter<'_>],
        prepared: bool,
    ) -> Result<RowStream, tokio_postgres::Error> {
        if !prepared {
            return self.client.query_typed_raw(sql, parameters.to_vec()).await;
        }
        let (values, types): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
        self.client.query_raw(&self.client.prepare_typed_cached(sql, &types).await?, values).await
    }

    /// Whether the call in flight, if there is one, ends within `patience`.
    pub(super) async fn settles_within(&self, patience: Duration) -> bool {
        timeout(patience, self.client.simple_query("")).await.is_ok()
    }

    /// Asks the server to stop the call in flight. The request may arrive late and stop a later
    /// call, so the connection must not be used again.
    pub fn cancel(&self) -> impl Future<Output = ()> + use<> {
        let (token, tls) = (self.client.cancel_token(), self.tls.clone());
        // If the request is lost, the call ends by itself and finds the connection closed.
        async move { drop(timeout(Duration::from_secs(1), token.cancel_query(tls)).await) }
    }
}
