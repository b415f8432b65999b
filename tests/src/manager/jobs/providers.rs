//! Telling a model of a job's end: in words, and in Anthropic's and OpenAI's own forms.

use tooldef::Reply;

use super::*;

fn tool_use(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn function_call(id: &str, name: &str, arguments: &str, is_async: bool) -> Value {
    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments, "async": is_async})
}

/// The blocks that answer Anthropic's `block`.
async fn claude(chat: &Conversation, block: Value) -> Value {
    let body = json!({"role": "assistant", "content": [block]}).to_string();
    let format = Format::ANTHROPIC.with_async_tools(true);
    let reply = chat.respond(format, &body).await.unwrap();
    reply.messages().last().unwrap()["content"].take()
}

/// The items that answer OpenAI's `item`.
async fn gpt(chat: &Conversation, item: Value) -> Vec<Value> {
    let body = json!({"output": [item]}).to_string();
    let format = Format::OPENAI_RESPONSES.with_async_tools(true);
    let reply = chat.respond(format, &body).await.unwrap();
    reply.messages().skip(1).collect()
}

async fn news(chat: &Conversation, format: Format) -> Reply {
    chat.next_job_reply(format).await.unwrap().unwrap()
}

#[tokio::test(start_paused = true)]
async fn any_model_is_told_in_words_that_hold_no_output() {
    let chat = ada(office().0);
    assert!(chat.next_job_reply(Format::OPENAI).await.unwrap().is_none());
    let slow = start(&chat, &seconds(900)).await;
    let quick = start(&chat, &seconds(9)).await;
    let reply = news(&chat, Format::OPENAI.with_async_tools(true)).await;
    let text = format!(
        "The background job {quick} (`export`) has ended. Call wait_for_job with its handle to read the result."
    );
    assert!(
        reply
            .messages()
            .eq([json!({"role": "user", "content": text})])
    );
    assert!(!reply.is_final() && reply.results().is_empty());
    assert_eq!(texts(reply.job_results()), ["orders.csv"]);
    assert_eq!(chat.open_jobs(), [&*slow]);

    chat.cancellation().cancel();
    assert!(chat.next_job_reply(Format::OPENAI).await.unwrap().is_none());
    let later = chat.manager().conversation().with_caller("ada");
    later.follow_jobs(chat.open_jobs());
    assert!(
        news(&later, Format::GEMINI)
            .await
            .to_string()
            .contains(&slow)
    );
}

#[test]
fn definitions_change_only_when_asked() {
    let chat = ada(office().0);
    let defined = |format: Format, on| {
        let definitions = chat.definitions(format.with_async_tools(on));
        definitions.unwrap().to_value()
    };
    let wait = json!({"type": "wait_20261101", "name": "wait", "max_wait_seconds": 45});
    assert_eq!(defined(Format::ANTHROPIC, true)[2], wait);
    assert_eq!(defined(Format::ANTHROPIC, false)[2], Value::Null);
    let tools = defined(Format::OPENAI_RESPONSES, true);
    assert_eq!(
        (&tools[0]["async"], &tools[1]["async"]),
        (&json!(true), &Value::Null)
    );
    assert_eq!(
        defined(Format::OPENAI_RESPONSES, false)[0]["async"],
        Value::Null
    );
    assert_eq!(
        defined(Format::BEDROCK, true),
        defined(Format::BEDROCK, false)
    );

    let clash = ada(office().0.tool(named("wait")));
    let error = clash.definitions(Format::ANTHROPIC.with_async_tools(true));
    assert!(error.unwrap_err().to_string().contains("rename yours"));
}

#[tokio::test(start_paused = true)]
async fn anthropic_keeps_the_call_open_and_its_wait_brings_the_result() {
    let chat = ada(office().0);
    let blocks = claude(&chat, tool_use("t1", "export", json!({"seconds": 20}))).await;
    assert_eq!(
        (&blocks[0]["status"], &blocks[0]["is_error"]),
        (&json!("running"), &Value::Null)
    );

    let blocks = claude(&chat, tool_use("t2", "wait", json!({"timeout_seconds": 1}))).await;
    assert!(
        blocks[0]["content"]
            .as_str()
            .unwrap()
            .contains("still running")
    );
    assert_eq!(
        (&blocks[0]["status"], &blocks[1]),
        (&Value::Null, &Value::Null)
    );

    let blocks = claude(&chat, tool_use("t3", "wait", json!({}))).await;
    let late = json!({"type": "tool_result", "tool_use_id": "t1", "content": "orders.csv"});
    assert_eq!(
        (&blocks[0], &blocks[1]["tool_use_id"]),
        (&late, &json!("t3"))
    );
    assert!(chat.open_jobs().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_open_call_is_closed_as_an_error() {
    let chat = ada(office().0);
    claude(&chat, tool_use("t1", "export", json!({"seconds": 900}))).await;
    let cancel = json!({"handle": chat.open_jobs()[0], "cancel": true});
    let blocks = claude(&chat, tool_use("t2", "wait_for_job", cancel)).await;
    assert_eq!(
        (&blocks[0]["tool_use_id"], &blocks[0]["is_error"]),
        (&json!("t1"), &json!(true))
    );
    assert_eq!(blocks.as_array().unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn openai_gets_no_output_until_the_job_ends() {
    let chat = ada(office().0);
    assert!(
        gpt(&chat, function_call("c1", "export", &seconds(20), true))
            .await
            .is_empty()
    );
    let reply = news(&chat, Format::OPENAI_RESPONSES.with_async_tools(true)).await;
    let late = json!({"type": "function_call_output", "call_id": "c1", "output": "orders.csv"});
    assert!(reply.messages().eq([late]), "{reply}");
}

#[tokio::test(start_paused = true)]
async fn a_call_that_cannot_stay_open_gets_a_plain_handle() {
    let chat = ada(office().0);
    let items = gpt(&chat, function_call("c1", "export", &seconds(20), false)).await;
    assert!(
        items[0]["output"]
            .as_str()
            .unwrap()
            .contains("call wait_for_job")
    );

    let mut from_code = tool_use("t1", "export", json!({"seconds": 20}));
    from_code["caller"] = json!({"type": "code_execution_20260120", "tool_id": "s1"});
    assert_eq!(claude(&chat, from_code).await[0]["status"], Value::Null);

    let block = tool_use("t2", "export", json!({"seconds": 20}));
    let body = json!({"role": "assistant", "content": [block]}).to_string();
    let format = Format::ANTHROPIC.with_async_tools(true);
    let unheld = chat.manager().respond(format, &body).await.unwrap();
    let unasked = chat.respond(Format::ANTHROPIC, &body).await.unwrap();
    for reply in [unheld, unasked] {
        assert!(
            reply.results()[0].job_handle().is_some() && !reply.to_string().contains("\"status\"")
        );
    }
}
