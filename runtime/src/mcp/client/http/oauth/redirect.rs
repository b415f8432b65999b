//! The loopback port to which the browser comes back after a login.

use std::net::Ipv4Addr;
use std::time::Duration;

use http::{StatusCode, Uri};
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::LoginHook;
use crate::Cancellation;
use crate::mcp::client::http::Failure;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) struct Redirect {
    listener: TcpListener,
    url: String,
}

impl Redirect {
    pub(super) async fn listen(port: u16) -> Result<Self, Failure> {
        let failed = |error| Failure::Login(format!("cannot listen on port {port}: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .map_err(failed)?;
        // A fixed port was registered by hand, and forms for that take a name more often than an address.
        let url = match port {
            0 => format!("http://{}/callback", listener.local_addr().map_err(failed)?),
            _ => format!("http://localhost:{port}/callback"),
        };
        Ok(Self { listener, url })
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// Has a person open `page`, and gives the URL that they were sent back to.
    pub(super) async fn follow(self, page: &str, hook: &LoginHook) -> Result<String, Failure> {
        // The hook may hand it to a program that opens anything.
        let page = Url::parse(page)
            .ok()
            .filter(|page| matches!(page.scheme(), "http" | "https"));
        let page = page.ok_or_else(|| Failure::Login("its login page is not a web page".into()))?;
        let (state, (sender, mut answers)) = (parameter(&page, "state"), mpsc::channel(1));
        let receive = move |uri: Uri| {
            let answer = Url::parse(&format!("{}?{}", self.url, uri.query().unwrap_or_default()));
            std::future::ready(match answer {
                Ok(answer) if parameter(&answer, "state") == state => {
                    _ = sender.try_send(answer);
                    (
                        StatusCode::OK,
                        "You can close this page, and go back to the program.",
                    )
                }
                _ => (
                    StatusCode::NOT_FOUND,
                    "This is not the login that is awaited.",
                ),
            })
        };
        let stop = StopOnDrop(Cancellation::new());
        let stopped = stop.0.clone();
        let serve = axum::serve(self.listener, axum::Router::new().fallback(receive))
            .with_graceful_shutdown(async move { stopped.cancelled().await });
        tokio::spawn(serve.into_future());

        hook(page.as_str());
        let Ok(Some(answer)) = timeout(LOGIN_TIMEOUT, answers.recv()).await else {
            return Err(Failure::Login("nobody logged in within ten minutes".into()));
        };
        match parameter(&answer, "error") {
            Some(error) => Err(Failure::Login(format!("it was refused with {error}"))),
            None => Ok(answer.into()),
        }
    }
}

struct StopOnDrop(Cancellation);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    let (_, value) = url.query_pairs().find(|(key, _)| key == name)?;
    Some(value.into_owned())
}
