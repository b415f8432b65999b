//! The client over streamable HTTP.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use axum::response::Redirect;
use axum::routing::post;
use tooldef::{ToolCall, ToolError};

use super::support::*;

#[tokio::test]
async fn a_header_or_a_failing_hook_decides_the_connection() {
    let served = Served::start(kit().0, |http| http.bearer_token("ada", "right")).await;
    let remote = || Remote::url(format!("{}?key=hidden", served.url));
    let tools = empty();
    let no_token = remote().token(|| async { Err(ToolError::new("signed out")) });
    for (remote, cause) in [
        (remote().header("Authorization", "Bearer hidden"), "401"),
        (no_token, "signed out"),
    ] {
        assert!(!format!("{remote:?}").contains("hidden"));
        let error = remote.connect(&tools).await.unwrap_err();
        assert_eq!(error.kind(), McpErrorKind::Unauthorized);
        assert_has(&error, cause);
        assert!(!error.to_string().contains("hidden"), "{error}");
    }
    let _connection = remote()
        .header("Authorization", "Bearer right")
        .connect(&tools)
        .await
        .unwrap();
    assert_eq!(tools.call("whoami", "{}").await.text(), "ada");
}

#[tokio::test]
async fn an_expired_token_is_refreshed_once_for_a_whole_batch() {
    let (valid, issued) = (Arc::new(AtomicU32::new(1)), Arc::new(AtomicU32::new(0)));
    let (current, issuer) = (valid.clone(), issued.clone());
    let served = Served::start(kit().0, |http| {
        http.authenticate(move |credentials, chat| {
            let token = current.load(SeqCst).to_string();
            std::future::ready(
                (credentials.bearer_token() == Some(&token)).then(|| chat.with_caller(token)),
            )
        })
    });
    let remote = Remote::url(served.await.url)
        .token(move || std::future::ready(Ok((issuer.fetch_add(1, SeqCst) + 1).to_string())));
    let tools = empty();
    let _connection = remote.connect(&tools).await.unwrap();
    assert_eq!(tools.call("whoami", "{}").await.text(), "1");

    valid.store(2, SeqCst);
    for result in tools
        .call_batch((0..8).map(|_| ToolCall::new("whoami", "{}")))
        .await
    {
        assert_eq!((result.text(), result.attempts()), ("2", 1));
    }
    assert_eq!(issued.load(SeqCst), 2);
}

#[tokio::test]
async fn a_call_is_repeated_only_after_a_status_that_says_it_did_not_run() {
    for (status, outcome, sent) in [
        (429, Status::Succeeded, 2),
        (404, Status::Succeeded, 2),
        (400, Status::Succeeded, 2),
        (403, Status::Failed, 1),
        (500, Status::Interrupted, 1),
        (502, Status::Interrupted, 1),
        (200, Status::Interrupted, 1),
    ] {
        let calls = Arc::new(AtomicU32::new(0));
        let counted = calls.clone();
        let remote = scripted(move |request| match request["method"] == "tools/list" {
            true => Ok(json!({"tools": [entry("it")]})),
            false if counted.fetch_add(1, SeqCst) == 0 => Err(status),
            false => Ok(json!({"content": []})),
        });
        let tools = empty();
        let connection = remote.await.connect(&tools).await.unwrap();
        assert_eq!(connection.protocol_version(), EARLIER);
        let result = soon(tools.call("it", "{}")).await;
        assert_eq!(
            (result.status(), calls.load(SeqCst)),
            (outcome, sent),
            "{status}: {result:?}"
        );
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let elsewhere = Served::start(kit().0, |http| http).await.url;
    let service = Server::new(kit().0).http().into_service().unwrap();
    for (target, followed) in [("/moved".to_owned(), true), (elsewhere, false)] {
        let app = axum::Router::new().route(
            "/mcp",
            post(move || async move { Redirect::temporary(&target) }),
        );
        let url = host(app.route_service("/moved", service.clone())).await;
        assert_eq!(Remote::url(url).connect(&empty()).await.is_ok(), followed);
    }
}

#[tokio::test]
async fn a_failure_to_connect_names_its_cause() {
    // The port is ours, and refuses connections until it listens.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/mcp", socket.local_addr().unwrap());
    let error = async |remote: Remote| remote.connect(&empty()).await.unwrap_err();

    let refused = error(Remote::url(&url)).await;
    assert_eq!(refused.kind(), McpErrorKind::Unreachable);
    assert_has(refused, "refused");
    let _silent = socket.listen(1).unwrap();
    assert_has(
        error(Remote::url(&url).connect_timeout(Duration::from_millis(50))).await,
        "within 50ms",
    );

    assert_has(error(Remote::url("/mcp")).await, "http://");
    assert_has(
        error(Remote::url(&url).header("a", "b\r\nc: d")).await,
        "header \"a\"",
    );
    assert_has(error(Remote::url(&url).env("A", "b")).await, "`env`");
    assert_has(
        error(Remote::url(host(axum::Router::new()).await)).await,
        "404",
    );
}
