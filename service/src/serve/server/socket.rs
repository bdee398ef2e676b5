//! A client's socket, with a timeout on writing and a bound on what is buffered for it.

use std::io::{ErrorKind, IoSlice, Result};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

use super::Peer;

/// hyper enlarges a connection's buffer, and keeps it so, whenever one read fills its 8 KiB.
const READ_BYTES: u64 = 8000;

pub struct Socket {
    stream: TcpStream,
    peer: Arc<Peer>,
    write_timeout: Duration,
    /// Runs from an answer's first wait for its reader until all of it is written.
    writing: Option<Pin<Box<Sleep>>>,
}

impl Socket {
    pub fn new(stream: TcpStream, peer: Arc<Peer>, write_timeout: Duration) -> Self {
        Self { stream, peer, write_timeout, writing: None }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut (&mut self.stream).take(READ_BYTES)).poll_read(context, buffer))?;
        match self.peer.may_keep(buffer.filled().len() - before) {
            true => Poll::Ready(Ok(())),
            false => Poll::Ready(Err(ErrorKind::OutOfMemory.into())),
        }
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<Result<usize>> {
        let Self { stream, writing, write_timeout, .. } = &mut *self;
        if let Poll::Ready(written) = Pin::new(&mut *stream).poll_write_vectored(context, slices) {
            return Poll::Ready(written);
        }
        ready!(
            writing.get_or_insert_with(|| Box::pin(sleep(*write_timeout))).as_mut().poll(context)
        );
        // A reset also frees what the kernel holds for this reader.
        rustix::net::sockopt::set_socket_linger(stream, Some(Duration::ZERO))?;
        Poll::Ready(Err(ErrorKind::TimedOut.into()))
    }

    /// Otherwise hyper would copy each answer into a buffer of its own.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.writing = None;
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
