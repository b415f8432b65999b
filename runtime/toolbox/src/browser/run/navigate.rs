//! Going to pages, and judging where the browser has got to.

use serde_json::json;
use url::Url;

use super::page::{Page, not_yet};
use crate::browser::BrowserKind;
use crate::browser::fault::{Fault, Weight};

impl Page<'_> {
    pub(super) async fn navigate(&self, url: &str) -> Result<(), Fault> {
        let url = self.admit(&self.rounds.url(url)).await?;
        self.driver().go_to(url.as_str()).await
    }

    /// The URL as the policy has read it, so that the browser cannot read it otherwise.
    pub(super) async fn admit(&self, url: &str) -> Result<Url, Fault> {
        let policy = &self.setup.browser.policy;
        policy.check_url(url)?;
        let url = Url::parse(url).map_err(|error| Fault::new(error.to_string()))?;
        if self.session.proxy.is_none() {
            let host = url.host_str().unwrap_or_default();
            let port = url.port_or_known_default().unwrap_or_default();
            policy.resolve(host, port).await?;
        }
        Ok(url)
    }

    /// Fails if the page that is open is one that the policy closes, or one that did not load.
    pub(super) async fn inspect(&self) -> Result<(), Fault> {
        let forbid = |fault: Fault| Fault::of(Weight::Browser, fault.message);
        let url = self.driver().url().await;
        let url = url.map_err(|error| match self.session.proxy {
            Some(_) => error,
            None => forbid(error),
        })?;
        match (url.scheme(), &self.session.proxy) {
            ("about" | "data" | "blob" | "chrome-error", _) => Ok(()),
            ("http" | "https", Some(proxy)) => match proxy.failure(&url) {
                // The connection that failed may have been for an image.
                Some(why) if self.run("hasFailed", json!([])).await? => Err(Fault::new(why)),
                _ => Ok(()),
            },
            _ => self.admit(url.as_str()).await.map(drop).map_err(forbid),
        }
    }

    pub(super) async fn back(&self, steps: u8) -> Result<(), Fault> {
        for _ in 0..steps {
            self.driver().command("/back", json!({})).await?;
        }
        Ok(())
    }

    pub(super) async fn refresh(&self, hard: bool) -> Result<(), Fault> {
        if hard && self.devtools_path().is_none() {
            self.run::<()>("reload", json!([])).await?;
            let reloaded = || async {
                let done: bool = self.run("hasReloaded", json!([])).await?;
                done.then_some(()).ok_or(not_yet("the page is loading"))
            };
            return self.until(reloaded).await;
        }
        if let Some(path) = self.devtools_path().filter(|_| hard) {
            let command = json!({"cmd": "Network.clearBrowserCache", "params": {}});
            self.driver().command(path, command).await?;
        }
        self.driver().command("/refresh", json!({})).await
    }

    /// Where the driver takes commands of the DevTools protocol, if it does.
    pub(super) fn devtools_path(&self) -> Option<&'static str> {
        match self.setup.browser.kind {
            BrowserKind::Chrome => Some("/goog/cdp/execute"),
            BrowserKind::Edge => Some("/ms/cdp/execute"),
            BrowserKind::Firefox | BrowserKind::Safari => None,
        }
    }
}
