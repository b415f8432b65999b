//! One browser, from its start to its end.

mod capabilities;
mod driver;
mod process;
mod proxy;
mod transport;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::fault::Fault;
use super::{Browser, BrowserKind};
pub(super) use driver::{Answer, Driver, Element};
use process::Process;
pub(super) use proxy::Proxy;
pub(super) use transport::Endpoint;

/// How long a browser may take to close before it is killed, or given up on.
const QUIT_TIME: Duration = Duration::from_secs(5);

/// Where sessions come from.
pub(super) enum Launcher {
    Local {
        driver: PathBuf,
        binary: Option<PathBuf>,
    },
    Remote(Endpoint),
}

impl Launcher {
    /// The error says what the host must change.
    pub(super) fn new(browser: &Browser) -> Result<Self, String> {
        capabilities::check(browser)?;
        if let Some(url) = &browser.remote {
            return Endpoint::remote(&url.0).map(Self::Remote);
        }
        let (driver, binaries): (_, &[_]) = match browser.kind {
            BrowserKind::Chrome => (
                "chromedriver",
                &["google-chrome", "chromium", "chromium-browser"],
            ),
            BrowserKind::Firefox => ("geckodriver", &["firefox-esr", "firefox"]),
            BrowserKind::Edge => ("msedgedriver", &["microsoft-edge"]),
            BrowserKind::Safari => ("safaridriver", &[]),
        };
        let driver = browser.driver.as_deref().unwrap_or(Path::new(driver));
        let required = |program: &Path, setting: &str| {
            find(program).ok_or_else(|| {
                let program = program.display();
                format!("cannot find {program}; install it, or set `{setting}` to its path")
            })
        };
        Ok(Self::Local {
            driver: required(driver, "driver")?,
            binary: match &browser.binary {
                Some(binary) => Some(required(binary, "binary")?),
                None => binaries.iter().find_map(|name| find(Path::new(name))),
            },
        })
    }

    pub(super) async fn start(&self, browser: &Browser) -> Result<Session, Fault> {
        match self {
            Self::Local { driver, binary } => {
                let proxy = match browser.is_confined() {
                    true => Some(Proxy::start(browser.policy.clone()).await?),
                    false => None,
                };
                let (process, port) = Process::start(driver, browser.kind).await?;
                let confinement = (proxy.as_ref()).map(|proxy| (proxy.port(), process.downloads()));
                let wanted = capabilities::of(browser, binary.as_deref(), confinement);
                let mut session = Session::open(Endpoint::local(port)?, wanted).await?;
                (session.process, session.proxy) = (Some(process), proxy);
                Ok(session)
            }
            Self::Remote(endpoint) => {
                let wanted = capabilities::of(browser, browser.binary.as_deref(), None);
                // If this call is dropped, the task still learns the session's id, and ends it.
                let opening = tokio::spawn(Session::open(endpoint.clone(), wanted));
                opening
                    .await
                    .map_err(|error| Fault::new(error.to_string()))?
            }
        }
    }
}

/// A bare name on the `PATH`, and any other path as it is.
fn find(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program).ok().filter(|p| p.is_file());
    }
    let path = env::var_os("PATH")?;
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders
        .map(|folder| folder.join(program))
        .flat_map(|file| [file.with_added_extension(env::consts::EXE_EXTENSION), file])
        .find(|file| file.is_file())
}

/// An open browser. To drop it is to end it.
pub(super) struct Session {
    pub(super) driver: Driver,
    process: Option<Process>,
    pub(super) proxy: Option<Proxy>,
    closed: bool,
}

impl Session {
    async fn open(endpoint: Endpoint, wanted: Value) -> Result<Self, Fault> {
        Ok(Self {
            driver: Driver::open(endpoint, wanted).await?,
            process: None,
            proxy: None,
            closed: false,
        })
    }

    /// A folder that the browser can read, and that is removed with it.
    pub(super) fn scratch(&self) -> Result<&Path, Fault> {
        self.local().map(Process::scratch)
    }

    pub(super) fn downloads(&self) -> Result<PathBuf, Fault> {
        self.local().map(Process::downloads)
    }

    fn local(&self) -> Result<&Process, Fault> {
        (self.process.as_ref()).ok_or(Fault::new("a remote browser has no files here"))
    }

    /// Lets the browser close by itself first, so that a profile of the host's is left whole.
    pub(super) async fn close(mut self) {
        let quit = timeout(QUIT_TIME, self.driver.quit());
        self.closed = quit.await.is_ok();
        _ = tokio::task::spawn_blocking(move || drop(self)).await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.closed && self.process.is_none() {
            self.driver.quit_later();
        }
    }
}
