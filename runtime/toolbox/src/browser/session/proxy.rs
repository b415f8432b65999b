//! The browser's only way out: a SOCKS5 proxy (RFC 1928) that obeys the address policy.
//!
//! The browser hands over each host by name. The proxy looks it up, judges the addresses and
//! connects to those very ones, whether for a page, a redirect, an image or a WebSocket. It reads
//! nothing of what it then carries.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::address::AddressPolicy;
use crate::browser::fault::Fault;

const MAX_CONNECTIONS: usize = 256;
const REMEMBERED_FAILURES: usize = 256;
/// For the request, and for each address of its host.
const CONNECT_TIME: Duration = Duration::from_secs(10);

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;
const SUCCEEDED: u8 = 0;
const NOT_ALLOWED: u8 = 2;

/// Dropping it closes every connection.
pub(in crate::browser) struct Proxy {
    port: u16,
    dialer: Arc<Dialer>,
    task: JoinHandle<()>,
}

struct Dialer {
    policy: AddressPolicy,
    /// Why hosts could not be reached, which SOCKS cannot tell the browser. Newest first.
    failures: Mutex<VecDeque<(Target, String)>>,
}

/// A host, with no brackets round an IPv6 address, and a port.
type Target = (String, u16);

impl Proxy {
    pub(super) async fn start(policy: AddressPolicy) -> Result<Self, Fault> {
        let failed = |error| Fault::new(format!("its proxy cannot listen: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.map_err(failed)?;
        let failures = Mutex::default();
        let dialer = Arc::new(Dialer { policy, failures });
        Ok(Self {
            port: listener.local_addr().map_err(failed)?.port(),
            task: tokio::spawn(serve(listener, dialer.clone())),
            dialer,
        })
    }

    pub(super) fn port(&self) -> u16 {
        self.port
    }

    /// Why the last connection for this URL failed, if it did.
    pub(in crate::browser) fn failure(&self, url: &Url) -> Option<String> {
        let host = url.host_str()?.trim_matches(['[', ']']);
        let target = (host.to_owned(), url.port_or_known_default()?);
        let failures = self.dialer.failures.lock();
        let failures = failures.unwrap_or_else(PoisonError::into_inner);
        let found = failures.iter().find(|(failed, _)| *failed == target);
        found.map(|(_, why)| why.clone())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(listener: TcpListener, dialer: Arc<Dialer>) {
    let mut connections = JoinSet::new();
    loop {
        // Those that have ended count until they are joined, and then make room at once.
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((browser, _)) => _ = connections.spawn(dialer.clone().relay(browser)),
            // Most likely there is no file descriptor to spare just now.
            Err(_) => sleep(Duration::from_millis(50)).await,
        }
    }
}

impl Dialer {
    async fn relay(self: Arc<Self>, mut browser: TcpStream) -> io::Result<()> {
        let target = timeout(CONNECT_TIME, request(&mut browser)).await??;
        let server = self.connect(&target).await;
        self.note(target, server.as_ref().err());
        let code = server.as_ref().map_or(NOT_ALLOWED, |_| SUCCEEDED);
        let reply = [VERSION, code, 0, IPV4, 0, 0, 0, 0, 0, 0];
        browser.write_all(&reply).await?;
        if let Ok(mut server) = server {
            browser.set_nodelay(true)?;
            server.set_nodelay(true)?;
            copy_bidirectional(&mut browser, &mut server).await?;
        }
        Ok(())
    }

    async fn connect(&self, (host, port): &Target) -> Result<TcpStream, String> {
        let open: Vec<SocketAddr> =
            (self.policy.resolve(host, *port).await).map_err(|error| error.to_string())?;
        let mut cause = io::ErrorKind::TimedOut;
        for address in open {
            match timeout(CONNECT_TIME, TcpStream::connect(address)).await {
                Ok(Ok(server)) => return Ok(server),
                Ok(Err(error)) => cause = error.kind(),
                Err(_) => {}
            }
        }
        Err(format!("{host}:{port} cannot be reached: {cause}"))
    }

    fn note(&self, target: Target, failure: Option<&String>) {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        failures.retain(|(failed, _)| *failed != target);
        if let Some(why) = failure {
            failures.push_front((target, why.clone()));
            failures.truncate(REMEMBERED_FAILURES);
        }
    }
}

/// Answers the greeting, and reads where to connect.
async fn request(browser: &mut TcpStream) -> io::Result<Target> {
    let [VERSION, methods] = bytes(browser).await? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    browser.read_exact(&mut vec![0; methods.into()]).await?;
    browser.write_all(&[VERSION, NO_AUTHENTICATION]).await?;
    let host = match bytes(browser).await? {
        [VERSION, CONNECT, _, IPV4] => Ipv4Addr::from(bytes::<4>(browser).await?).to_string(),
        [VERSION, CONNECT, _, IPV6] => Ipv6Addr::from(bytes::<16>(browser).await?).to_string(),
        [VERSION, CONNECT, _, NAME] => {
            let mut name = vec![0; browser.read_u8().await?.into()];
            browser.read_exact(&mut name).await?;
            String::from_utf8(name).map_err(io::Error::other)?
        }
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    Ok((host, browser.read_u16().await?))
}

async fn bytes<const N: usize>(stream: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}
