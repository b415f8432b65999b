//! Secrets in results, errors and events.

use serde_json::{Value, json};
use tooldef::guard::{Decision, Redactor};
use tooldef::{DynamicTool, Progress, ToolError, ToolManager, ToolOutput};

use super::support::*;

#[test]
fn common_key_formats_are_hidden() {
    // Put together here, so that no scanner takes this file for a leak.
    let filler = |length| {
        "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7"
            .chars()
            .cycle()
            .take(length)
            .collect::<String>()
    };
    let mut keys: Vec<_> = [
        ("sk-", 48),
        ("sk-proj-", 100),
        ("sk-ant-api03-", 95),
        ("sk_live_", 24),
        ("ghp_", 36),
        ("github_pat_", 82),
        ("glpat-", 20),
        ("xoxb-", 40),
        ("AIza", 35),
        ("hf_", 34),
        ("gsk_", 52),
        ("npm_", 36),
    ]
    .map(|(prefix, length)| format!("{prefix}{}", filler(length)))
    .into();
    keys.push(format!("AKIA{}", filler(16).to_uppercase()));
    keys.push(format!("eyJ{0}.eyJ{0}.{0}", filler(20)));
    keys.push(format!(
        "-----BEGIN RSA {0}-----\n{1}\n-----END RSA {0}-----",
        "PRIVATE KEY",
        filler(64)
    ));

    let redactor = Redactor::new();
    for key in keys {
        for (before, after) in [
            ("", ""),
            ("key=", "&x"),
            ("é \"", "\"."),
            ("line\\n", ", and"),
        ] {
            assert_eq!(
                redactor.redact(&format!("{before}{key}{after}")),
                format!("{before}[redacted]{after}")
            );
        }
    }
    assert_eq!(
        redactor.redact(&format!("Authorization: Bearer {}", filler(30))),
        "Authorization: Bearer [redacted]"
    );
    assert_eq!(
        redactor.redact("redis://:p@ss@host:1/0"),
        "redis://:[redacted]@host:1/0"
    );
}

#[test]
fn ordinary_ids_and_hashes_survive() {
    for text in [
        "550e8400-e29b-41d4-a716-446655440000",
        "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV call_Ab3dE6gH9jK2mN5pQ8sT1vW4 toolu_01A09q90qw90lq917835lq9",
        "task-9fceb02d0ae598e95dc970b74767f19372d61af8 sk-learn-pipeline-with-a-long-name",
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk",
        "https://example.com:8080/users/a@b ssh://git@example.com:22/x",
        "the bearer of bad news, hf_hub_download, ASIA, eyJhIjoxfQ",
        "-----BEGIN PUBLIC KEY-----",
    ] {
        assert_eq!(Redactor::new().secret("").redact(text), text);
    }
}

#[tokio::test(start_paused = true)]
async fn a_registered_secret_leaves_by_no_result_error_or_event() {
    const SECRET: &str = "hunter\"2 x";
    let returns = DynamicTool::new(
        "returns",
        "Leak.",
        json!({"type": "object"}),
        |arguments: Value, ctx| async move {
            ctx.progress(Progress::new(1).with_message(SECRET));
            Ok(ToolOutput::from(arguments).with_metadata("key", SECRET))
        },
    );
    let tools = shop()
        .0
        .tool(
            returns
                .unwrap()
                .map_spec(|spec| spec.with_question("Use {key}?")),
        )
        .tool(dynamic("fails", |_, _| async {
            Err(ToolError::transient("GET /?key=hunter%222%20x"))
        }))
        .tool(dynamic("caused", |_, _| async {
            Err(ToolError::new("No.").with_source(SECRET))
        }))
        .tool(dynamic("panics", |_, _| async { panic!("{SECRET}") }))
        .approver(|_| async { Ok(Decision::approve()) })
        .redact(Redactor::new().secret(SECRET))
        .build()
        .unwrap();
    let mut events = tools.events();
    let arguments = json!({"key": SECRET}).to_string();

    assert_eq!(
        tools.call("returns", &arguments).await.value(),
        Some(json!({"key": "[redacted]"}))
    );
    for name in ["fails", "caused", "panics", SECRET] {
        assert!(tools.call(name, &arguments).await.is_error());
    }
    assert!(
        tools
            .call("refund", &json!({"amount": SECRET}).to_string())
            .await
            .is_error()
    );
    let events: Vec<_> = std::iter::from_fn(|| events.try_next()).collect();
    assert_eq!(events.len(), 17);
    for event in events {
        assert!(!format!("{event:?}").contains("hunter"), "{event:?}");
    }
}

#[tokio::test]
async fn a_secret_that_a_refusal_would_clip_leaves_no_beginning() {
    let secret = "hunter2".repeat(20);
    let tools = shop()
        .0
        .redact(Redactor::new().secret(&secret))
        .build()
        .unwrap();
    for result in [
        tools
            .call("refund", &json!({"amount": secret}).to_string())
            .await,
        tools.call(&secret, "{}").await,
    ] {
        assert!(
            result.is_error() && !format!("{result:?}").contains("hunter2"),
            "{result:?}"
        );
    }
}

#[test]
fn the_redactor_does_not_show_its_secrets() {
    let redactor = Redactor::new().secret("hunter2");
    assert!(
        !format!(
            "{redactor:?} {:?}",
            ToolManager::builder().redact(redactor.clone())
        )
        .contains("hunter2")
    );
}
