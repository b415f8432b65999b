//! The model client's settings.

use serde_json::{Value, json};
use tooldef::Format;
use tooldef::model::{Client, Model, ModelErrorKind, Request};

use super::{APIS, Answer, Server, chat_text, client};

/// A test cannot safely change its own environment, so this one runs itself again with another.
#[tokio::test(flavor = "multi_thread")]
async fn the_usual_variables_are_read() {
    const CHILD: &str = "TOOLDEF_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        for api in APIS {
            let model = Client::from_env(api.format, "m").unwrap();
            assert!(
                format!("{model:?}").contains("http://127.0.0.1:"),
                "{model:?}"
            );
            assert_eq!(
                model
                    .complete(Request::new("Hi."))
                    .await
                    .unwrap()
                    .calls()
                    .len(),
                1
            );
        }
        return;
    }
    let server = Server::start(APIS.map(|api| Answer::json(200, api.call))).await;
    let root = server.url().replace("/v1", "");
    let child = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("settings::the_usual_variables_are_read")
        .envs([
            (CHILD, "1"),
            ("OPENAI_BASE_URL", &server.url()),
            ("ANTHROPIC_BASE_URL", &root),
            ("GOOGLE_GEMINI_BASE_URL", &root),
        ])
        .envs([
            ("OPENAI_API_KEY", "key-o\r\n"),
            ("ANTHROPIC_API_KEY", "key-a"),
            ("GEMINI_API_KEY", ""),
            ("GOOGLE_API_KEY", "key-g"),
        ])
        .output()
        .unwrap();
    assert!(
        child.status.success(),
        "{}",
        String::from_utf8_lossy(&child.stdout)
    );

    let received = server.received();
    let sent: Vec<_> = received
        .iter()
        .zip(APIS)
        .map(|(it, api)| (&*it.path, &*it.headers[api.key_header]))
        .collect();
    let expected = [
        ("/v1/chat/completions", "Bearer key-o"),
        ("/v1/responses", "Bearer key-o"),
        ("/v1/messages", "key-a"),
        ("/v1beta/models/m:generateContent", "key-g"),
    ];
    assert_eq!(sent, expected);
    assert_eq!(received[2].headers["anthropic-version"], "2023-06-01");
}

#[tokio::test]
async fn options_and_headers_reach_the_server() {
    let server = Server::start([Answer::json(200, APIS[3].answer), chat_text("Hi.")]).await;
    let gemini = client(&Format::GEMINI, &server)
        .max_tokens(5)
        .option("generationConfig", json!({"topK": 2}));
    let chat = client(&Format::VLLM, &server)
        .stream(true)
        .option("stream_options", Value::Null)
        .api_key("")
        .header("X-Team", "a");
    for builder in [gemini, chat] {
        _ = builder
            .build()
            .unwrap()
            .complete(Request::new("Hi."))
            .await
            .unwrap();
    }
    let [gemini, chat] = &server.received()[..] else {
        panic!("two requests")
    };
    assert_eq!(
        gemini.body["generationConfig"],
        json!({"maxOutputTokens": 5, "topK": 2})
    );
    assert!(chat.body["stream"] == true && chat.body.get("stream_options").is_none());
    assert!(chat.headers["x-team"] == "a" && !chat.headers.contains_key("authorization"));
}

#[tokio::test]
async fn unusable_settings_are_named() {
    let server = Server::start([chat_text("Hi.")]).await;
    let chat = || client(&Format::OPENAI, &server);
    for (builder, cause) in [
        (
            chat().base_url("localhost:8080"),
            "does not start with http://",
        ),
        (chat().base_url(""), "there is none"),
        (
            chat().api_key("sk-line\nbreak"),
            "the API key has a character",
        ),
        (
            chat().header("x-a", "b\r\nx-c: d"),
            "the header `x-a` has a character",
        ),
        (chat().header("x-key: sk-line", ""), "a header's name"),
        (chat().temperature(f64::NAN), "finite"),
        (
            client(&Format::BEDROCK, &server),
            "no client for the `bedrock` format",
        ),
    ] {
        let error = builder.build().unwrap_err();
        assert!(
            error.kind() == ModelErrorKind::Setup && error.to_string().contains(cause),
            "{error}"
        );
        assert!(!error.to_string().contains("sk-line"));
    }
}

#[test]
fn a_runtime_without_drivers_is_an_error() {
    let full = tokio::runtime::Runtime::new().unwrap();
    let model = client(
        &Format::OPENAI,
        &full.block_on(Server::start([chat_text("Hi.")])),
    )
    .build()
    .unwrap();
    let bare = || tokio::runtime::Builder::new_current_thread();
    for runtime in [
        bare().build(),
        bare().enable_time().build(),
        bare().enable_io().build(),
    ] {
        let error = runtime
            .unwrap()
            .block_on(model.complete(Request::new("Hi.")))
            .unwrap_err();
        assert!(error.to_string().contains("`enable_all`"), "{error}");
    }
}
