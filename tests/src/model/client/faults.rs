//! The model client against servers that fail.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tooldef::agent::{Agent, Stop};
use tooldef::model::{Client, Model, ModelError, ModelErrorKind, Request, Update};
use tooldef::{Format, RetryPolicy};

use super::server::Ending;
use super::{APIS, Answer, KEY, QUESTION, Server, chat_text, client, weather};

const PAGE: &str =
    "<!DOCTYPE html>\n<html><style>a{}</style><body>Bad \u{1b}[31mgateway</body></html>";

fn error(status: u16, message: &str, code: &str) -> Answer {
    Answer::json(
        status,
        &serde_json::json!({"error": {"message": message, "type": code}}).to_string(),
    )
}

async fn failure(format: &Format, answer: Answer, stream: bool) -> (ModelError, usize) {
    let server = Server::start([answer]).await;
    let model = client(format, &server).stream(stream).build().unwrap();
    (
        model.complete(Request::new("Hi.")).await.unwrap_err(),
        server.received().len(),
    )
}

/// The kind and the wait of each retry on the way to a turn.
async fn retries(model: Client) -> Vec<(ModelErrorKind, Duration)> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let kept = seen.clone();
    let request = Request::new("Hi.").with_watcher(move |update| {
        if let Update::Retry(error, wait) = update {
            kept.lock().unwrap().push((error.kind(), wait));
        }
    });
    let turn = model.complete(request).await.unwrap();
    assert_eq!((turn.calls().len(), turn.cut_off()), (1, None));
    seen.lock().unwrap().clone()
}

#[tokio::test]
async fn busy_and_failing_servers_are_retried() {
    for api in APIS {
        let busy = error(429, "Slow down.", "rate_limit_error").header("retry-after", "0.02");
        let server = Server::start([
            busy,
            Answer::new(500, "text/html", PAGE),
            Answer::json(200, api.call),
        ])
        .await;
        let expected = [
            (ModelErrorKind::RateLimited, Duration::from_millis(20)),
            (ModelErrorKind::Unavailable, Duration::ZERO),
        ];
        assert_eq!(
            retries(client(&api.format, &server).build().unwrap()).await,
            expected
        );

        let (error, requests) =
            failure(&api.format, error(503, "Down.", "server_error"), false).await;
        assert_eq!((error.status(), requests), (Some(503), 3));
        let text = error.to_string();
        assert!(
            text.starts_with("the request failed after 3 attempts: ")
                && text.ends_with("Down. (server_error)"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn a_wait_is_read_in_every_spelling_and_a_long_one_is_not_sat_out() {
    let busy = || error(429, "Slow down.", "rate_limit_error");
    let in_body = r#"{"error":{"message":"Quota.","status":"RESOURCE_EXHAUSTED","details":[{},{"retryDelay":"90s"}]}}"#;
    for (answer, least, attempts) in [
        (busy().header("retry-after", "3600"), 3600, 1),
        (busy().header("retry-after", "1e400"), u64::MAX, 1),
        (
            busy()
                .header("retry-after", "1")
                .header("retry-after-ms", "120000"),
            120,
            1,
        ),
        (
            busy().header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
            86_400,
            1,
        ),
        (
            busy().header("retry-after", "Mon, 01 Jan 2001 00:00:00 GMT"),
            0,
            3,
        ),
        (Answer::json(429, in_body), 90, 1),
    ] {
        let (error, requests) = failure(&Format::GEMINI, answer, false).await;
        assert!(
            error.retry_after().unwrap().as_secs() >= least && requests == attempts,
            "{error:?}"
        );
    }
    for nonsense in ["soon", "-5", "NaN"] {
        let (error, requests) = failure(
            &Format::OPENAI,
            busy().header("retry-after", nonsense),
            false,
        )
        .await;
        assert_eq!((error.retry_after(), requests), (None, 3));
    }
}

#[tokio::test]
async fn what_cannot_pass_is_not_retried() {
    for (answer, kind, text) in [
        (
            Answer::json(
                400,
                include_str!("../../../data/responses/chat-error.response.json"),
            ),
            ModelErrorKind::Rejected,
            "'messages' is required",
        ),
        (
            error(401, "Who?", "authentication_error"),
            ModelErrorKind::Unauthorized,
            "401 Unauthorized: Who?",
        ),
        (
            error(429, "Pay.", "insufficient_quota"),
            ModelErrorKind::Rejected,
            "Pay.",
        ),
        (
            error(200, "Too long.", "invalid_request_error"),
            ModelErrorKind::Rejected,
            "Too long.",
        ),
        (
            Answer::json(404, ""),
            ModelErrorKind::Rejected,
            "/v1/chat/completions answered 404 Not Found: it gave no reason",
        ),
        (
            Answer::json(307, "").header("location", "/elsewhere"),
            ModelErrorKind::Rejected,
            "redirects are not followed",
        ),
        (
            Answer::json(200, APIS[2].call),
            ModelErrorKind::Malformed,
            "in the `anthropic` format",
        ),
    ] {
        let (error, requests) = failure(&Format::OPENAI, answer, false).await;
        assert!(
            error.kind() == kind && requests == 1 && error.to_string().contains(text),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn html_for_json_is_named_and_escaped() {
    for format in APIS
        .map(|api| api.format)
        .into_iter()
        .chain([Format::REACT])
    {
        for (status, stream) in [(200, false), (200, true), (502, false)] {
            let (error, requests) =
                failure(&format, Answer::new(status, "text/html", PAGE), stream).await;
            let expected = if status == 200 {
                (ModelErrorKind::Malformed, 1)
            } else {
                (ModelErrorKind::Unavailable, 3)
            };
            assert_eq!((error.kind(), requests), expected);
            assert!(
                error.to_string().contains("<!DOCTYPE html>")
                    && !error.to_string().contains(['\u{1b}', '\n']),
                "{error}"
            );
        }
    }
}

#[tokio::test]
async fn a_dropped_response_is_retried_and_never_returned() {
    for api in APIS {
        let half = |body: &'static str| &body[..body.len() * 2 / 5];
        for dropped in [
            Answer::events(half(api.streamed_call)).ending(Ending::Broken),
            Answer::events(half(api.streamed_call)),
            Answer::events(""),
            Answer::json(200, half(api.call)).ending(Ending::Broken),
        ] {
            let server = Server::start([dropped.clone(), Answer::events(api.streamed_call)]).await;
            let seen = retries(client(&api.format, &server).build().unwrap()).await;
            assert_eq!(
                seen,
                [(ModelErrorKind::Connection, Duration::ZERO)],
                "{}",
                api.format
            );
            assert_eq!(
                failure(&api.format, dropped, true).await.0.kind(),
                ModelErrorKind::Connection
            );
        }
        let server =
            Server::start([Answer::events(api.streamed_call).ending(Ending::Broken)]).await;
        assert_eq!(
            retries(client(&api.format, &server).build().unwrap()).await,
            []
        );
    }
}

#[tokio::test]
async fn an_error_in_a_stream_is_retried_if_it_may_pass() {
    let event = |code| {
        Answer::events(&format!(
            "event: error\ndata: {{\"type\":\"error\",\"error\":{{\"type\":\"{code}\",\"message\":\"No.\"}}}}\n\n"
        ))
    };
    let (error, requests) = failure(&Format::ANTHROPIC, event("overloaded_error"), true).await;
    assert_eq!((error.kind(), requests), (ModelErrorKind::Unavailable, 3));
    let (error, requests) = failure(&Format::ANTHROPIC, event("invalid_request_error"), true).await;
    assert_eq!((error.kind(), requests), (ModelErrorKind::Rejected, 1));

    for (code, expected) in [
        ("503", (ModelErrorKind::Unavailable, 3)),
        ("\"429\"", (ModelErrorKind::RateLimited, 3)),
        ("400", (ModelErrorKind::Rejected, 1)),
    ] {
        let event = format!("data: {{\"error\":{{\"message\":\"No.\",\"code\":{code}}}}}\n\n");
        let (error, requests) = failure(&Format::VLLM, Answer::events(&event), true).await;
        assert_eq!((error.kind(), requests), expected, "{code}");
    }
}

#[tokio::test]
async fn silence_and_size_have_limits() {
    let server = Server::start([Answer::events("").ending(Ending::Silent)]).await;
    let impatient = client(&Format::OPENAI, &server)
        .timeout(Duration::from_millis(30))
        .retry(RetryPolicy::new().attempts(1));
    let error = impatient
        .build()
        .unwrap()
        .complete(Request::new("Hi."))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::TimedOut);

    for answer in [
        Answer::json(200, APIS[0].call),
        Answer::events(APIS[0].streamed_call),
    ] {
        let server = Server::start([answer]).await;
        let small = client(&Format::OPENAI, &server)
            .max_response_bytes(500)
            .build()
            .unwrap();
        let error = small.complete(Request::new("Hi.")).await.unwrap_err();
        assert!(
            error.to_string().contains("over the limit of 500 bytes"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn no_key_is_ever_shown() {
    let cut_in_the_key = format!("{}{KEY}", "x".repeat(64));
    for api in APIS {
        for answer in [
            error(
                401,
                &format!("Incorrect API key: {KEY}."),
                "invalid_api_key",
            ),
            error(200, &format!("Starts with {}...", &KEY[..16]), "bad"),
            Answer::new(200, "text/plain", &cut_in_the_key),
            Answer::events(&format!(
                "data: {{\"error\":{{\"message\":\"{KEY}\"}}}}\n\n"
            )),
        ] {
            let (error, _) = failure(&api.format, answer, false).await;
            assert!(
                error.to_string().contains("[hidden]") && !format!("{error:?}").contains("sk-test"),
                "{error:?}"
            );
        }
    }

    let server = Server::start([error(
        403,
        "No: hunter2-pass, url-secret, header-secret",
        "no",
    )])
    .await;
    let url = server.url().replace("//", "//me:hunter2-pass@") + "?key=url-secret";
    let builder = client(&Format::OPENAI, &server)
        .base_url(url)
        .header("api-key", "header-secret");
    let model = builder.clone().build().unwrap();
    let error = model.complete(Request::new("Hi.")).await.unwrap_err();
    let shown = format!(
        "{builder:?} {model:?} {error:?} {:?}",
        Agent::builder(model.clone()).build().unwrap()
    );
    assert!(
        ["sk-test", "hunter2", "secret"]
            .iter()
            .all(|part| !shown.contains(part)),
        "{shown}"
    );
}

#[tokio::test]
async fn a_failing_model_reruns_no_tool_and_the_run_can_go_on() {
    let down = || error(500, "Down.", "server_error");
    let server = Server::start([
        Answer::json(200, APIS[0].call),
        down(),
        down(),
        down(),
        chat_text("Sunny."),
    ])
    .await;
    let agent = Agent::builder(client(&Format::OPENAI, &server).build().unwrap())
        .tool(weather())
        .build()
        .unwrap();
    let mut calls = tooldef::testing::Recorder::new(agent.tools());

    let failed = agent.run(QUESTION).await.unwrap_err();
    assert_eq!(failed.error().as_model_error().unwrap().status(), Some(500));
    assert_eq!(
        (failed.run().stop(), failed.run().steps().len()),
        (Stop::Failed, 1)
    );
    assert_eq!(
        agent
            .proceed(failed.into_run().into_history())
            .await
            .unwrap()
            .text(),
        "Sunny."
    );
    assert_eq!(calls.calls().len(), 1);
    assert_eq!(server.received()[1].body, server.received()[4].body);
}

#[tokio::test]
async fn the_code_and_the_servers_advice_decide_on_a_retry_and_the_message_does_not() {
    let garbled =
        r#"{"error":{"message":"Bad call.","code":"tool_use_failed","failed_generation":"f(x)"}}"#;
    let typed = r#"{"error":{"message":"No.","code":"busy","type":"overloaded_error"}}"#;
    for (answer, expected) in [
        (Answer::json(400, garbled), 3),
        (Answer::json(200, garbled), 3),
        (Answer::json(200, typed), 3),
        (
            Answer::json(
                200,
                r#"{"error":{"message":"No such tool (server_error)"}}"#,
            ),
            1,
        ),
        (error(429, "Not insufficient_quota.", "rate_limit_error"), 3),
        (error(429, "Pay.", "credit_balance_exhausted"), 1),
        (
            error(503, "Down.", "api_error").header("x-should-retry", "false"),
            1,
        ),
        (
            error(409, "Locked.", "conflict").header("x-should-retry", "true"),
            3,
        ),
    ] {
        let (error, requests) = failure(&Format::GROQ, answer, false).await;
        assert_eq!(
            (requests, error.is_transient()),
            (expected, expected > 1),
            "{error}"
        );
    }
}
