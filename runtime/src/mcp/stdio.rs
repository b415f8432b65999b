//! The stdio transport: one message to a line, on any pair of streams.

use std::io;

use rmcp::service::ServiceRole;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream,
};
use tokio_util::task::AbortOnDropHandle;

use super::{MAX_MESSAGE_BYTES, raw_json};

pub(super) const PIPE_BYTES: usize = 64 << 10;

type Change = fn(&[u8]) -> Option<String>;

/// The two tasks that copy between the streams and a transport.
pub(super) struct Relays {
    _incoming: AbortOnDropHandle<io::Result<()>>,
    /// Ends when the transport is closed and all that it sent has been written.
    pub(super) outgoing: AbortOnDropHandle<io::Result<()>>,
}

/// `prepare` gets each incoming line, and gives another in its place if need be.
pub(super) fn open<Role: ServiceRole>(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    prepare: Change,
) -> (AsyncRwTransport<Role, DuplexStream, DuplexStream>, Relays) {
    let (received, to_transport) = tokio::io::duplex(PIPE_BYTES);
    let (sent, from_transport) = tokio::io::duplex(PIPE_BYTES);
    let incoming = relay(input, to_transport, MAX_MESSAGE_BYTES, prepare);
    let outgoing = relay(from_transport, output, usize::MAX, |line| {
        raw_json::unseal(str::from_utf8(line).ok()?)
    });
    let relays = Relays {
        _incoming: AbortOnDropHandle::new(tokio::spawn(incoming)),
        outgoing: AbortOnDropHandle::new(tokio::spawn(outgoing)),
    };
    let transport = AsyncRwTransport::new(received, sent).with_max_line_length(MAX_MESSAGE_BYTES);
    (transport, relays)
}

/// A line past `limit` goes on in pieces, for the transport to refuse.
async fn relay(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    limit: usize,
    change: Change,
) -> io::Result<()> {
    let mut from = BufReader::with_capacity(PIPE_BYTES, from);
    loop {
        let mut line = Vec::new();
        let mut bounded = (&mut from).take(limit as u64);
        if bounded.read_until(b'\n', &mut line).await? == 0 {
            return to.shutdown().await;
        }
        if line.len() < limit && !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        let changed = if line.len() < limit {
            change(&line)
        } else {
            None
        };
        to.write_all(changed.as_ref().map_or(&line, |text| text.as_bytes()))
            .await?;
        to.flush().await?;
    }
}
