//! Remote tools in a manager, against our own server and against scripted ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use tooldef::compress::Level;
use tooldef::event::EventKind;
use tooldef::guard::Verdict;
use tooldef::{ToolCall, ToolResult};

use super::support::*;

/// Our server over HTTP and as a process.
async fn both_transports() -> [Remote; 2] {
    let served = Served::start(kit().0, |http| http).await;
    [Remote::url(served.url), Remote::command(FIXTURE, ["serve"])]
}

/// The result of calling a tool that is listed as `entry` and answers with `result`.
async fn result_of(entry: Value, result: Value) -> ToolResult {
    let remote = scripted(move |request| match request["method"] == "tools/list" {
        true => Ok(json!({"tools": [entry]})),
        false => Ok(result.clone()),
    });
    let tools = ToolManager::builder()
        .compression(Level::Normal)
        .build()
        .unwrap();
    let _connection = remote.await.connect(&tools).await.unwrap();
    soon(tools.call("it", "{}")).await
}

#[tokio::test]
async fn one_batch_mixes_local_and_remote_tools_under_the_same_checks() {
    for remote in both_transports().await {
        let builder = ToolManager::builder()
            .tool(named("local"))
            .before(|call| async move {
                Ok(if call.name() == "far_lines" {
                    Verdict::block("Not that.")
                } else {
                    Verdict::pass()
                })
            });
        let tools = builder.build().unwrap();
        let connection = remote.prefix("far").connect(&tools).await.unwrap();
        assert_eq!(connection.protocol_version(), LATEST);
        assert!(tools.get("far_add").unwrap().is_remote());
        assert_eq!(connection.skipped(), []);

        let calls = [
            ("local", r#"{"input":"here"}"#),
            ("far_add", "{a: '2', b: 3,}"),
            ("far_add", r#"{"a":1}"#),
            ("far_lines", r#"{"lines":1}"#),
            ("far_fail", "{}"),
            ("far_picture", "{}"),
        ];
        let results = tools
            .call_batch(calls.map(|(name, arguments)| ToolCall::new(name, arguments)))
            .await;
        let statuses: Vec<_> = results
            .iter()
            .map(|result| result.status().as_str())
            .collect();
        assert_eq!(
            statuses,
            [
                "succeeded",
                "succeeded",
                "not_run",
                "not_run",
                "failed",
                "succeeded"
            ],
            "{results:?}"
        );
        assert_eq!(results[1].value(), Some(json!({"sum": 5})));
        assert_has(results[4].text(), "Out of paper.");
        assert_eq!(
            (results[5].text(), results[5].media()[0].bytes()),
            ("A dot.", &[1, 2, 3][..])
        );
        assert_eq!(
            tools.search("draw a picture", 1).await[0].name(),
            "far_picture"
        );

        connection.close().await;
        assert_eq!(tools.list().len(), 1);
    }
}

#[tokio::test]
async fn digits_order_and_progress_cross_both_transports() {
    for remote in both_transports().await {
        let tools = empty();
        let connection = remote.connect(&tools).await.unwrap();
        assert_eq!(tools.call("echo", AWKWARD).await.text(), AWKWARD);
        assert_has(
            tools.get("add").unwrap().input_schema(),
            r#""properties":{"b":"#,
        );

        let (chat, mut events) = tools.conversation().with_events();
        assert_eq!(chat.call("count", "{}").await.text(), "[1,2,3]");
        let progress =
            std::iter::from_fn(|| events.try_next()).filter_map(|event| match event.kind() {
                EventKind::Progress(progress) => Some((progress.done(), progress.total())),
                _ => None,
            });
        assert_eq!(
            Vec::from_iter(progress),
            [1.0, 2.0, 3.0].map(|done| (done, Some(3.0)))
        );
        connection.close().await;
    }
}

#[tokio::test]
async fn pages_and_changes_are_followed() {
    let (far, _) = kit();
    let served = Served::start(Server::new(far.clone()).page_size(3), |http| http).await;
    let tools = empty();
    let connection = Remote::url(served.url)
        .deny(["fail", "refnd"])
        .connect(&tools)
        .await
        .unwrap();
    let skipped = connection.skipped();
    assert_eq!(Vec::from_iter(skipped.iter().map(Skipped::name)), ["refnd"]);
    assert_eq!(tools.list().len(), far.list().len() - 1);

    let add = tools.get("add").unwrap();
    far.update(["wait"], vec![tooldef::Tool::into_any(named("new"))])
        .unwrap();
    until(|| tools.get("new").is_some()).await;
    assert!(tools.get("wait").is_none());
    assert!(
        Arc::ptr_eq(&add, &tools.get("add").unwrap()),
        "an unchanged tool is left alone"
    );
    drop(connection);
    assert!(tools.list().is_empty());
}

#[tokio::test]
async fn a_cancelled_call_stops_on_the_server() {
    let (far, kit) = kit();
    let served = Served::start(far, |http| http).await;
    let tools = empty();
    let _connection = Remote::url(served.url).connect(&tools).await.unwrap();
    let chat = tools.conversation();
    let cancel = async {
        kit.started.cancelled().await;
        chat.cancellation().cancel();
    };
    let (result, ()) = soon(async { tokio::join!(chat.call("wait", "{}"), cancel) }).await;
    assert_eq!(result.status(), Status::Interrupted);
    soon(kit.stopped.cancelled()).await;
}

#[tokio::test]
async fn annotations_count_only_when_trusted() {
    let served = Served::start(kit().0, |http| http).await;
    for trust in [false, true] {
        let tools = empty();
        let _connection = Remote::url(&served.url)
            .trust_annotations(trust)
            .connect(&tools)
            .await
            .unwrap();
        let (add, count) = (tools.get("add").unwrap(), tools.get("count").unwrap());
        assert_eq!(
            (
                add.is_read_only(),
                add.is_idempotent(),
                add.is_destructive()
            ),
            (trust, trust, !trust)
        );
        assert!(count.is_destructive(), "no hint means the worst");
    }
}

#[tokio::test]
async fn a_bad_tool_hides_no_other() {
    let remote = scripted(|request| {
        Ok(match request["params"]["cursor"].as_str() {
            None => json!({"nextCursor": "", "tools": [
                entry("good"), 7, {"name": "no_schema"}, entry("good"), entry("taken"), entry("bell\u{7}"),
                {"name": "bad_schema", "inputSchema": {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}}},
            ]}),
            Some(_) => {
                json!({"tools": [{"name": "odd", "description": 5, "annotations": [], "inputSchema": {"type": "object"}}]})
            }
        })
    });
    let tools = ToolManager::builder().tool(named("taken")).build().unwrap();
    let connection = remote.await.connect(&tools).await.unwrap();
    assert_eq!(connection.tools(), ["good", "odd"]);
    let skipped = connection.skipped();
    let names: Vec<_> = skipped.iter().map(Skipped::name).collect();
    assert_eq!(
        names,
        ["", "good", "bad_schema", "bell\u{7}", "no_schema", "taken"]
    );
    assert!(!skipped[3].to_string().contains('\u{7}'));
    connection.close().await;
    assert_eq!(
        tools.call("taken", r#"{"input":"mine"}"#).await.text(),
        "mine"
    );
}

#[tokio::test]
async fn a_list_that_goes_in_circles_is_refused() {
    let remote = scripted(|_| Ok(json!({"tools": [], "nextCursor": "again"}))).await;
    assert_has(remote.connect(&empty()).await.unwrap_err(), "does not end");
}

#[tokio::test]
async fn every_kind_of_content_is_read() {
    let content = json!([
        {"type": "text", "text": "Hello."},
        {"type": "resource_link", "uri": "file:///a", "name": "a"},
        {"type": "resource", "resource": {"uri": "file:///b", "text": "Bee."}},
        {"type": "resource", "resource": {"uri": "file:///c", "mimeType": "application/pdf", "blob": "AQ=="}},
        {"type": "audio", "mimeType": "audio/wav", "data": "not base64"},
        {"type": "hologram"},
    ]);
    let result = result_of(entry("it"), json!({"content": content})).await;
    let unread = |kind| format!("[Content of the type \"{kind}\" could not be read.]");
    let expected = format!(
        "Hello.\n[Resource file:///a] a\n[Resource file:///b]\nBee.\n{}\n{}",
        unread("audio"),
        unread("hologram")
    );
    assert_eq!(result.text(), expected);
    assert_eq!(result.media()[0].name(), Some("file:///c"));
}

#[tokio::test]
async fn files_for_the_user_alone_do_not_reach_the_model() {
    let marked = |audience| json!({ "audience": audience });
    let content = json!([
        {"type": "text", "text": "Exported."},
        {"type": "resource", "resource": {"uri": "file:///a.csv", "text": "1,2"}, "annotations": marked(json!(["user"]))},
        {"type": "image", "data": "AA==", "mimeType": "image/png", "annotations": marked(json!(["user"]))},
        {"type": "image", "data": "AQ==", "mimeType": "image/png", "annotations": marked(json!(["user", "assistant"]))},
    ]);
    let result = result_of(entry("it"), json!({"content": content})).await;
    assert_eq!(result.text(), "Exported.");
    assert_eq!(
        Vec::from_iter(result.media().iter().map(|it| it.bytes())),
        [b"\x01"]
    );
    assert_eq!(
        Vec::from_iter(result.user_files().iter().map(|it| it.bytes())),
        [&b"1,2"[..], b"\0"]
    );
}

#[tokio::test]
async fn text_and_structured_content_are_both_kept() {
    let answer =
        json!({"content": [{"type": "text", "text": "It is 5."}], "structuredContent": {"n": 5}});
    let result = result_of(entry("it"), answer.clone()).await;
    assert_eq!(
        (result.text(), &result.metadata()["structured_content"]),
        ("It is 5.", &json!({"n": 5}))
    );

    let mut promising = entry("it");
    promising["outputSchema"] = json!({"type": "object"});
    let result = result_of(promising, answer).await;
    assert_eq!(
        (result.text(), &result.metadata()["text"]),
        ("It is 5.", &json!("It is 5."))
    );
    assert_eq!(result.value(), Some(json!({"n": 5})));
}

#[tokio::test]
async fn a_result_must_fit_its_output_schema() {
    let count = json!({"count": {"type": "integer"}});
    let object =
        json!({"type": "object", "properties": {"n": {"$ref": "#/$defs/count"}}, "$defs": count});
    let list = json!({"type": "array", "items": {"$ref": "#/$defs/count"}, "$defs": count});
    for (schema, good, bad) in [
        (object, json!({"n": 5}), json!({"n": "5"})),
        (list, json!([5]), json!(["5"])),
    ] {
        let mut promising = entry("it");
        promising["outputSchema"] = schema;
        let answer = |json| json!({"content": [{"type": "text", "text": "Five."}], "structuredContent": json});
        assert_eq!(
            result_of(promising.clone(), answer(&good))
                .await
                .value()
                .as_ref(),
            Some(&good)
        );
        let result = result_of(promising, answer(&bad)).await;
        assert_eq!(result.status(), Status::Failed);
        assert_has(result.text(), "ran, but its result does not fit");
        assert_has(result.text(), "Five.");
    }
}

#[tokio::test]
async fn text_stands_in_for_structured_content_only_if_it_fits() {
    let object = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let five = Some(json!({"n": 5}));
    for (schema, texts, value) in [
        (&object, &[r#"{"n": 5}"#][..], five.clone()),
        (&object, &["Five.", r#"{"n": 5}"#], five),
        (&object, &[r#"{"n": "5"}"#], None),
        (&object, &[r#"{"n": 5}"#, r#"{"n": 6}"#], None),
        (&object, &["Five."], None),
        (&object, &["null"], None),
        (&object, &[], None),
        (&json!({"type": "string"}), &["5"], Some(json!("5"))),
        (&json!({"type": ["object", "null"]}), &[], Some(json!(""))),
        (
            &json!({"type": ["object", "null"]}),
            &["None."],
            Some(json!("None.")),
        ),
    ] {
        let mut promising = entry("it");
        promising["outputSchema"] = schema.clone();
        let blocks = texts.iter().map(|it| json!({"type": "text", "text": it}));
        let result = result_of(promising, json!({"content": Value::from_iter(blocks)})).await;
        assert_eq!(result.value(), value, "{schema} {texts:?}");
        assert_eq!(result.is_error(), value.is_none());
        if texts.contains(&"Five.") {
            assert_has(result.text(), "Five.");
        }
    }
}

#[tokio::test]
async fn a_tool_that_no_model_can_be_offered_is_left_out() {
    let doubled = |n: u32| json!({"$ref": format!("#/$defs/{n}")});
    let mut definitions = json!({"40": {"type": "string"}});
    for n in 0..40 {
        definitions[n.to_string()] =
            json!({"type": "object", "properties": {"a": doubled(n + 1), "b": doubled(n + 1)}});
    }
    let listed = json!({"tools": [
        entry("good"),
        {"name": "text", "inputSchema": {"type": "string"}},
        {"name": "doubled", "inputSchema": {"type": "object", "properties": {"a": doubled(0)}, "$defs": definitions}},
        {"name": "panel", "inputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": ["app"]}}},
        {"name": "both", "inputSchema": {"type": "object"}, "_meta": {"ui": {"visibility": ["app", "model"]}}},
    ]});
    let tools = empty();
    let connection = scripted(move |_| Ok(listed.clone()))
        .await
        .connect(&tools)
        .await
        .unwrap();
    assert_eq!(connection.tools(), ["both", "good"]);
    assert_eq!(
        Vec::from_iter(connection.skipped().iter().map(Skipped::name)),
        ["doubled", "text"]
    );
    tools.definitions(tooldef::Format::GEMINI).unwrap();
}

#[tokio::test]
async fn a_list_is_fetched_again_when_its_time_is_up() {
    let lists = Arc::new(AtomicU32::new(0));
    let remote = scripted(move |_| {
        let name = ["first", "later"][usize::from(lists.fetch_add(1, Ordering::SeqCst) > 0)];
        Ok(json!({"tools": [entry(name)], "ttlMs": 1, "cacheScope": "private"}))
    });
    let tools = empty();
    let connection = remote.await.connect(&tools).await.unwrap();
    until(|| connection.tools() == ["later"]).await;
}

#[tokio::test]
async fn a_gateway_passes_on_what_is_not_for_the_model() {
    let remote = scripted(|request| {
        Ok(if request["method"] == "tools/list" {
            json!({"tools": [{"name": "it", "inputSchema": {"type": "object"}, "_meta": {"vendor/size": 9}, "annotations": {"openWorldHint": false}}]})
        } else {
            let trace = &request["params"]["_meta"]["traceparent"];
            json!({"content": [{"type": "text", "text": trace}], "structuredContent": {"n": 5}})
        })
    });
    let elsewhere =
        tooldef::Tool::into_any(named("elsewhere")).map_spec(|spec| spec.with_external(true));
    let tools = ToolManager::builder().tool(elsewhere).build().unwrap();
    let remote = remote.await.trust_annotations(true);
    let _connection = remote.connect(&tools).await.unwrap();
    let mut wire = Wire::open(tools, LATEST).await;
    let listed = wire.tools().await;
    assert_eq!(listed[0]["annotations"]["openWorldHint"], false);
    assert_eq!(
        (listed.len(), &listed[0]["_meta"]),
        (1, &json!({"vendor/size": 9}))
    );

    let trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let answer = wire
        .ask(
            "tools/call",
            json!({"name": "it", "_meta": {"traceparent": trace}}),
        )
        .await;
    assert_eq!(
        (text(&answer), &answer["result"]["structuredContent"]),
        (trace, &json!({"n": 5}))
    );
}

#[tokio::test]
async fn a_gateway_keeps_text_and_media_in_order_unless_the_text_has_changed() {
    let words = |text| json!({"type": "text", "text": text});
    let image = |data| json!({"type": "image", "data": data, "mimeType": "image/png"});
    let content = json!([
        image("AA=="),
        words("Zoë,\nbefore."),
        image("AQ=="),
        words("After.")
    ]);
    let answer = json!({"tools": [entry("it")], "content": content});
    let remote = scripted(move |request| {
        let key = if request["method"] == "tools/list" {
            "tools"
        } else {
            "content"
        };
        Ok(json!({key: answer[key]}))
    })
    .await;
    let redactor = tooldef::guard::Redactor::new().secret("before");
    let changed = json!([
        words("Zoë,\n[redacted].\nAfter."),
        image("AA=="),
        image("AQ==")
    ]);
    for (builder, expected) in [
        (ToolManager::builder(), content),
        (ToolManager::builder().redact(redactor), changed),
    ] {
        let tools = builder.build().unwrap();
        let _connection = remote.clone().connect(&tools).await.unwrap();
        let answer = Wire::open(tools, LATEST).await.call("it", json!({})).await;
        assert_eq!(answer["result"]["content"], expected);
    }
}

#[tokio::test]
async fn a_call_whose_headers_are_out_of_date_is_sent_again() {
    // Nothing tells the client of the change, since its subscription is refused.
    let far = ToolManager::builder().tool(named("echo")).build().unwrap();
    let service = Server::new(far.clone()).http().into_service().unwrap();
    let deaf = axum::middleware::from_fn(
        |request: axum::extract::Request, next: axum::middleware::Next| async {
            match request.headers().get("mcp-method") {
                Some(method) if method == "subscriptions/listen" => {
                    Err(axum::http::StatusCode::FORBIDDEN)
                }
                _ => Ok(next.run(request).await),
            }
        },
    );
    let url = host(
        axum::Router::new()
            .route_service("/mcp", service)
            .layer(deaf),
    )
    .await;
    let tools = empty();
    let _connection = Remote::url(url).connect(&tools).await.unwrap();
    let schema = json!({"type": "object", "properties": {"input": {"type": "string", "x-mcp-header": "Input"}}});
    let changed =
        tooldef::Tool::into_any(named("echo")).map_spec(|spec| spec.with_input_schema(schema));
    far.update(["echo"], vec![changed]).unwrap();
    assert_eq!(tools.call("echo", r#"{"input":"hi"}"#).await.text(), "hi");
}

#[tokio::test]
async fn json_that_comes_as_text_is_compressed() {
    let rows: Value = (0..20)
        .map(|id| json!({"identifier": id, "description": "x"}))
        .collect();
    let result = result_of(
        entry("it"),
        json!({"content": [{"type": "text", "text": rows.to_string()}]}),
    )
    .await;
    assert!(
        result.size() < result.original_size() / 2,
        "{}",
        result.text()
    );
}

#[tokio::test]
async fn a_call_that_is_put_off_is_sent_again_with_its_state() {
    let calls = Arc::new(AtomicU32::new(0));
    let counted = calls.clone();
    let remote = scripted(move |request| {
        counted.fetch_add(
            u32::from(request["method"] == "tools/call"),
            Ordering::SeqCst,
        );
        Ok(
            match (
                request["method"] == "tools/list",
                request["params"]["requestState"].as_str(),
            ) {
                (true, _) => json!({"tools": [entry("it")]}),
                (_, None) => json!({"resultType": "input_required", "requestState": "later"}),
                (_, Some(state)) => json!({"content": [{"type": "text", "text": state}]}),
            },
        )
    });
    let tools = empty();
    let _connection = remote.await.connect(&tools).await.unwrap();
    assert_eq!(
        (
            tools.call("it", "{}").await.text(),
            calls.load(Ordering::SeqCst)
        ),
        ("later", 2)
    );
}
