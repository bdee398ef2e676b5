//! A loopback load balancer that can lose replies and break connections.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

#[derive(Default)]
pub struct Routes {
    /// Each connection goes to any one of these.
    pub targets: Vec<String>,
    /// The share of replies in whose place the connection is closed.
    pub loss: f64,
    pub lost: u64,
}

#[derive(Clone)]
pub struct Proxy {
    pub address: String,
    routes: Arc<Mutex<Routes>>,
    breaking: Arc<Notify>,
}

impl Proxy {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap().to_string(),
            routes: Arc::default(),
            breaking: Arc::default(),
        };
        let accepting = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(accepting.clone().relay(client));
            }
        });
        proxy
    }

    pub fn routes(&self) -> MutexGuard<'_, Routes> {
        self.routes.lock().unwrap()
    }

    pub fn break_connections(&self) {
        self.breaking.notify_waiters();
    }

    async fn relay(self, mut client: TcpStream) -> std::io::Result<()> {
        let broken = self.breaking.notified();
        let Some(target) = fastrand::choice(&self.routes().targets).cloned() else { return Ok(()) };
        let mut server = TcpStream::connect(target).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((mut requests, mut to_client), (mut replies, mut to_server)) =
            (client.split(), server.split());
        let answer = async {
            let mut buffer = vec![0; 1 << 16];
            while let length @ 1.. = replies.read(&mut buffer).await? {
                if fastrand::f64() < self.routes().loss {
                    self.routes().lost += 1;
                    break;
                }
                to_client.write_all(&buffer[..length]).await?;
            }
            Ok(())
        };
        tokio::select! {
            copied = tokio::io::copy(&mut requests, &mut to_server) => copied.map(drop),
            answered = answer => answered,
            () = broken => Ok(()),
        }
    }
}
