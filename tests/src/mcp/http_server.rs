//! The server over streamable HTTP.

use std::time::Duration;

use reqwest::RequestBuilder;

use super::support::*;

fn post(url: &str, body: &Value) -> RequestBuilder {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client
        .post(url)
        .header("accept", "application/json, text/event-stream");
    request
        .header("content-type", "application/json")
        .body(body.to_string())
}

/// A call in the latest revision.
fn call(url: &str, name: &str) -> RequestBuilder {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "_meta": meta(&json!({}))}});
    post(url, &body)
        .header("mcp-protocol-version", LATEST)
        .header("mcp-method", "tools/call")
        .header("mcp-name", name)
}

async fn status(request: RequestBuilder) -> u16 {
    soon(request.send()).await.unwrap().status().as_u16()
}

async fn body(request: RequestBuilder) -> String {
    soon(async { request.send().await?.text().await })
        .await
        .unwrap()
}

#[tokio::test]
async fn host_origin_path_and_size_are_checked() {
    let settings = |http: HttpServer| {
        http.path("tools")
            .allow_host("tools.test")
            .allow_origin("https://app.test")
            .body_bytes(500)
    };
    let url = Served::start(kit().0, settings).await.url;
    assert!(
        url.starts_with("http://127.0.0.1:") && url.ends_with("/tools"),
        "{url}"
    );
    for (header, value, expected) in [
        ("host", "localhost", 200),
        ("host", "tools.test:443", 200),
        ("host", "other.test", 403),
        ("origin", "http://localhost:3000", 200),
        ("origin", "https://app.test", 200),
        ("origin", "https://app.test:8443", 403),
        ("origin", "https://other.test", 403),
        ("origin", "null", 403),
    ] {
        assert_eq!(
            status(call(&url, "whoami").header(header, value)).await,
            expected,
            "{header}: {value}"
        );
    }
    assert_eq!(
        status(call(&url.replace("/tools", "/mcp"), "whoami")).await,
        404
    );
    assert_eq!(status(call(&url, &"x".repeat(500))).await, 413);
}

#[tokio::test]
async fn a_header_that_mirrors_an_argument_must_match_it() {
    let served = Served::start(kit().0, |http| http).await;
    let params =
        json!({"name": "echo", "arguments": {"region": "north"}, "_meta": meta(&json!({}))});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let echo = || call(&served.url, "echo").body(body.to_string());
    assert_eq!(
        status(echo().header("mcp-param-region", "north")).await,
        200
    );
    assert_eq!(
        status(echo().header("mcp-param-region", "south")).await,
        400
    );
    assert_eq!(status(echo()).await, 400);
}

#[tokio::test]
async fn a_token_or_the_hook_names_the_caller() {
    let kit = Kit::default();
    let builder = kit.builder().customize(|offer| {
        if offer.spec().name() == "fail" && offer.conversation().caller() != Some("ada") {
            offer.hide();
        }
    });
    let served = Served::start(builder.build().unwrap(), |http| {
        let http = http.bearer_token("ada", "one").bearer_token("bob", "two");
        assert!(!format!("{http:?}").contains("two"));
        http.authenticate(|credentials, chat| async move {
            Some(chat.with_caller(credentials.header("x-user")?))
        })
    });
    let url = served.await.url;
    assert_has(
        body(call(&url, "whoami").bearer_auth("one")).await,
        r#""ada""#,
    );
    assert_has(
        body(call(&url, "whoami").header("authorization", "bearer two")).await,
        r#""bob""#,
    );
    assert_has(
        body(call(&url, "whoami").header("x-user", "cy")).await,
        r#""cy""#,
    );
    assert_has(
        body(call(&url, "fail").bearer_auth("one")).await,
        "Out of paper.",
    );
    assert_has(body(call(&url, "fail").bearer_auth("two")).await, "-32602");

    for request in [
        call(&url, "wait"),
        call(&url, "wait").bearer_auth("on"),
        call(&url, "wait").bearer_auth(""),
    ] {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 401);
        assert_eq!(response.headers()["www-authenticate"], "Bearer");
    }
    assert!(!kit.started.is_cancelled());
}

#[tokio::test]
async fn unusable_settings_are_refused() {
    let http = || Server::new(empty()).http();
    assert_has(
        http().bearer_token("ada", "").into_service().unwrap_err(),
        "token of `ada`",
    );
    assert_has(
        http().allow_origin("app.test").into_service().unwrap_err(),
        "not an origin",
    );
    let taken = http().port(0).bind().await.unwrap();
    assert_has(
        http()
            .port(taken.address().port())
            .bind()
            .await
            .unwrap_err(),
        "cannot listen",
    );
}

#[tokio::test]
async fn an_earlier_client_gets_a_session_unless_sessions_are_off() {
    let hello = json!({"protocolVersion": EARLIER, "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let add = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "add", "arguments": {"a": 1, "b": 2}}});
    for sessions in [true, false] {
        let url = Served::start(kit().0, |http| http.sessions(sessions))
            .await
            .url;
        let response = post(&url, &hello).send().await.unwrap();
        let mut request = post(&url, &add).header("mcp-protocol-version", EARLIER);
        assert_eq!(response.headers().contains_key("mcp-session-id"), sessions);
        if let Some(id) = response.headers().get("mcp-session-id") {
            request = request.header("mcp-session-id", id);
        }
        assert_has(body(request).await, r#""structuredContent":{"sum":3}"#);
    }
}

#[tokio::test]
async fn it_mounts_in_an_app_behind_its_middleware() {
    #[derive(Clone)]
    struct User(&'static str);

    let http = Server::new(kit().0).http();
    let http = http.authenticate(|credentials, chat| async move {
        Some(chat.with_caller(credentials.extension::<User>()?.0))
    });
    let app = axum::Router::new().route_service("/mcp", http.into_service().unwrap());
    let url = host(app.layer(axum::Extension(User("ada")))).await;
    assert_has(body(call(&url, "whoami")).await, r#""ada""#);
}

#[tokio::test]
async fn shutdown_waits_for_calls_and_not_for_subscriptions() {
    let (tools, kit) = kit();
    let served = Served::start(
        Server::new(tools).grace(Duration::from_secs(3600)),
        |http| http,
    )
    .await;
    let params = json!({"notifications": {"toolsListChanged": true}, "_meta": meta(&json!({}))});
    let listen = post(
        &served.url,
        &json!({"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}),
    );
    let listen = listen
        .header("mcp-protocol-version", LATEST)
        .header("mcp-method", "subscriptions/listen");
    let subscription = listen.send().await.unwrap();
    let running = tokio::spawn(body(call(&served.url, "wait")));
    soon(kit.started.cancelled()).await;

    served.stop.cancel();
    assert_has(soon(subscription.text()).await.unwrap(), "acknowledged");
    assert!(!served.task.is_finished());
    kit.release.cancel();
    assert_has(running.await.unwrap(), "Released.");
    assert_eq!(soon(served.task).await.unwrap(), Ok(()));
}

#[tokio::test]
async fn a_silent_connection_is_closed_but_not_one_that_waits_for_its_answer() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let (tools, kit) = kit();
    let url = Served::start(tools, |http| http.read_timeout(Duration::from_secs(2)))
        .await
        .url;
    let waiting = tokio::spawn(body(call(&url, "wait")));
    soon(kit.started.cancelled()).await;
    let last_words = async |sent: &str| {
        let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
        let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
        stream.write_all(sent.as_bytes()).await.unwrap();
        let mut answer = String::new();
        soon(stream.read_to_string(&mut answer)).await.unwrap();
        answer
    };
    let (silent, _, in_body, idle) = tokio::join!(
        last_words(""),
        last_words("POST /mcp HTTP/1.1\r\nHost: loc"),
        last_words("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"),
        last_words("GET /other HTTP/1.1\r\nHost: localhost\r\n\r\n"),
    );
    assert_eq!(silent, "");
    assert_has(in_body, "408");
    assert_has(idle, "404");
    kit.release.cancel();
    assert_has(waiting.await.unwrap(), "Released.");
}

#[tokio::test(start_paused = true)]
async fn a_body_may_come_slowly_but_not_in_drips() {
    fn answer<R, S: axum::ServiceExt<R>>(mut service: S, request: R) -> S::Future {
        service.call(request)
    }
    for (chunk, is_cut_off) in [(1, true), (16 << 10, false)] {
        let chunks = futures_util::stream::unfold(0, move |sent| async move {
            tokio::time::sleep(Duration::from_secs(7)).await;
            (sent < 5).then(|| (Ok::<_, std::io::Error>(vec![b' '; chunk]), sent + 1))
        });
        let request = axum::http::Request::post("/mcp").header("host", "localhost");
        let request = request.body(axum::body::Body::from_stream(chunks)).unwrap();
        let service = Server::new(kit().0).http().into_service().unwrap();
        let response = answer(service, request).await.unwrap();
        assert_eq!(response.status() == 408, is_cut_off);
    }
}

#[tokio::test]
async fn sessions_are_capped_and_no_caller_keeps_them_all() {
    let settings = |http: HttpServer| {
        http.max_sessions(3)
            .bearer_token("ada", "a")
            .bearer_token("bo", "b")
    };
    let url = Served::start(kit().0, settings).await.url;
    let initialize = |token| {
        let hello = json!({"protocolVersion": EARLIER, "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
        let request = post(
            &url,
            &json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        );
        request.bearer_auth(token)
    };
    let open = async |token| {
        let response = soon(initialize(token).send()).await.unwrap();
        response
            .headers()
            .get("mcp-session-id")
            .cloned()
            .ok_or(response.status().as_u16())
    };
    let in_session = |id| {
        let ping = post(&url, &json!({"jsonrpc": "2.0", "id": 2, "method": "ping"}));
        ping.bearer_auth("a").header("mcp-session-id", id)
    };
    let ids = [open("a").await, open("a").await, open("a").await].map(Result::unwrap);
    assert_eq!(open("a").await, Err(503));
    let not_ascii = reqwest::header::HeaderValue::from_bytes(b"\xe9").unwrap();
    assert_eq!(
        status(initialize("a").header("mcp-session-id", not_ascii)).await,
        503
    );
    assert_eq!(
        status(call(&url, "whoami").bearer_auth("a")).await,
        200,
        "it needs no session"
    );

    open("b").await.unwrap();
    assert_eq!(
        (
            status(in_session(&ids[0])).await,
            status(in_session(&ids[1])).await
        ),
        (404, 200)
    );
    assert_eq!(open("b").await, Err(503));

    let (client, request) = in_session(&ids[1]).build_split();
    let mut end = request.unwrap();
    *end.method_mut() = reqwest::Method::DELETE;
    client.execute(end).await.unwrap();
    open("b").await.unwrap();
}
