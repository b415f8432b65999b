//! Serving one client over a pair of streams.

use std::io::{self, Read};
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::Server;
use super::handler::Handler;
use super::shared::Shared;
use super::shutdown::stop_signal;
use crate::mcp::{McpError, raw_json, stdio};

pub(super) async fn serve_stdio(server: Server) -> Result<(), McpError> {
    let failed =
        |error| McpError::unreachable(format!("cannot use standard input and output: {error}"));
    let (output, _restore) = stdout::reserve().map_err(failed)?;
    serve(server, stdin().map_err(failed)?, output).await
}

pub(super) async fn serve(
    server: Server,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Result<(), McpError> {
    let shared = Shared::new(server)?;
    let (inner, relays) = stdio::open(input, output, |line| {
        raw_json::seal_message(str::from_utf8(line).ok()?.trim_start_matches('\u{feff}'))
    });
    let transport = Draining {
        inner,
        shared: shared.clone(),
        ended: false,
    };
    let serve = async {
        let outcome = match Handler::new(shared.clone()).serve(transport).await {
            Ok(service) => service
                .waiting()
                .await
                .map(drop)
                .map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                Err("it began with a response".to_owned())
            }
            Err(error) => Err(error.to_string()),
        };
        shared.shutdown.closing.cancel();
        outcome
    };
    let stop = async {
        let signal = stop_signal(shared.server.shutdown.as_ref());
        shared.shutdown.closing.run_until_cancelled(signal).await;
        shared.shutdown.drain(shared.server.grace).await;
    };
    let ((), outcome) = tokio::join!(biased; stop, serve);
    let limit = shared.server.grace.max(super::shutdown::FLUSH_TIMEOUT);
    _ = tokio::time::timeout(limit, relays.outgoing).await;
    outcome.map_err(|cause| McpError::protocol(format!("the client cannot be served: {cause}")))
}

/// Ends the input only once every call that came in has its answer.
struct Draining<T> {
    inner: T,
    shared: Arc<Shared>,
    ended: bool,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Draining<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let shutdown = &self.shared.shutdown;
        if !self.ended {
            if let Some(mut message) = shutdown
                .drained
                .run_until_cancelled(self.inner.receive())
                .await?
            {
                // A call counts from here, since the input may end before its handler starts.
                if let ClientJsonRpcMessage::Request(request) = &mut message
                    && let ClientRequest::CallToolRequest(call) = &mut request.request
                {
                    call.extensions.insert(shutdown.running.token());
                }
                return Some(message);
            }
            self.ended = true;
            shutdown.closing.cancel();
        }
        shutdown.drained.cancelled().await;
        None
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}

/// Standard input, read on a thread of its own. A pending read of tokio's would keep the program from ending.
fn stdin() -> io::Result<impl AsyncRead + Send + Unpin + 'static> {
    let (reader, mut writer) = tokio::io::duplex(stdio::PIPE_BYTES);
    let runtime = tokio::runtime::Handle::current();
    let copy = move || {
        let mut buffer = vec![0; stdio::PIPE_BYTES];
        loop {
            match io::stdin().read(&mut buffer) {
                Ok(count @ 1..) if runtime.block_on(writer.write_all(&buffer[..count])).is_ok() => {
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    };
    std::thread::Builder::new()
        .name("tooldef-stdin".into())
        .spawn(copy)?;
    Ok(reader)
}

#[cfg(unix)]
mod stdout {
    use std::io::{self, Write};
    use std::os::fd::{AsFd, OwnedFd};

    use rustix::stdio::dup2_stdout;

    /// Gives standard output back when it is dropped.
    pub(super) struct Restore(OwnedFd);

    /// Takes standard output for the protocol, and leaves standard error in its place.
    pub(super) fn reserve() -> io::Result<(tokio::fs::File, Restore)> {
        let original = io::stdout().as_fd().try_clone_to_owned()?;
        let protocol = std::fs::File::from(original.try_clone()?);
        dup2_stdout(io::stderr())?;
        Ok((protocol.into(), Restore(original)))
    }

    impl Drop for Restore {
        fn drop(&mut self) {
            _ = io::stdout().flush();
            _ = dup2_stdout(&self.0);
        }
    }
}

#[cfg(not(unix))]
mod stdout {
    pub(super) fn reserve() -> std::io::Result<(tokio::io::Stdout, ())> {
        Ok((tokio::io::stdout(), ()))
    }
}
