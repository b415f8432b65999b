//! Background tools as tasks, and a server's tasks as background tools.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tooldef::guard::{Answer, Question};
use tooldef::store::MemoryStore;
use tooldef::{Context, Conversation, ToolError, ToolManagerBuilder, ToolResult, tool};

use super::support::*;

/// Ask twice while running.
#[tool(background)]
async fn survey(#[context] ctx: &Context) -> Result<u32, ToolError> {
    ctx.confirm("Go on?").await?;
    Ok(ctx.ask("How many?").await?)
}

fn slow(kit: &Kit) -> ToolManagerBuilder {
    let background = |spec: tooldef::ToolSpec| spec.with_background(true);
    let builder = kit.builder().tool(SurveyTool);
    let names = ["wait", "echo", "refund"].into_iter();
    names.fold(builder, |it, name| it.configure(name, background))
}

fn server(tools: &ToolManager, caller: &str) -> Server {
    Server::for_conversation(tools.conversation().with_caller(caller)).task_wait(Duration::ZERO)
}

async fn open(server: Server) -> Wire {
    let capabilities =
        json!({"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}});
    Wire::with(server, LATEST, capabilities).await
}

/// The parameters that name the task in `response`.
#[track_caller]
fn task(response: Value) -> Value {
    assert_eq!(response["result"]["resultType"], "task", "{response}");
    json!({"taskId": response["result"]["taskId"]})
}

/// The task's state once it is no longer `working`.
async fn next_state(wire: &mut Wire, task: &Value) -> Value {
    soon(async {
        loop {
            let mut response = wire.ask("tasks/get", task.clone()).await;
            if response["result"]["status"] != "working" {
                return response["result"].take();
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await
}

async fn reply(wire: &mut Wire, task: &Value, question: &str, result: Value) -> Value {
    let state = next_state(wire, task).await;
    let (id, request) = state["inputRequests"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    assert_has(&request["params"]["message"], question);
    let params = json!({"taskId": task["taskId"], "inputResponses": {id: result}});
    wire.ask("tasks/update", params).await
}

async fn ending(chat: &Conversation, started: &ToolResult) -> ToolResult {
    let handle = started
        .job_handle()
        .unwrap_or_else(|| panic!("{started:?}"));
    let job = chat.wait_for_job(handle, Duration::from_secs(120)).await;
    job.unwrap().unwrap().into_result().unwrap()
}

#[tokio::test]
async fn a_task_is_its_callers_alone_on_any_replica() {
    let (kit, store) = (Kit::default(), Arc::new(MemoryStore::new()));
    let [first, second] = [(); 2].map(|()| slow(&kit).store(store.clone()).build().unwrap());
    let task = task(
        open(server(&first, "ada"))
            .await
            .call("wait", json!({}))
            .await,
    );

    let mut bob = open(server(&second, "bob")).await;
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        let params = json!({"taskId": task["taskId"], "inputResponses": {}});
        assert_has(&bob.ask(method, params).await["error"], "unknown");
    }
    let mut ada = open(server(&second, "ada")).await;
    assert_eq!(
        ada.ask("tasks/get", task.clone()).await["result"]["status"],
        "working"
    );
    kit.release.cancel();
    let state = next_state(&mut ada, &task).await;
    assert_eq!(
        (state["status"].as_str(), text(&state)),
        (Some("completed"), "Released.")
    );
}

#[tokio::test]
async fn a_task_is_approved_first_and_can_be_cancelled() {
    let kit = Kit::default();
    let mut wire = open(server(&slow(&kit).build().unwrap(), "ada")).await;
    let asked = wire.call("refund", json!({"amount": 5})).await;
    let yes = json!({"approval": {"action": "accept", "content": {"ok": true}}});
    let again = json!({"name": "refund", "arguments": {"amount": 5}, "requestState": asked["result"]["requestState"], "inputResponses": yes});
    let refund = task(wire.ask("tools/call", again).await);
    assert_eq!(text(&next_state(&mut wire, &refund).await), "Refunded 5.");

    let waiting = task(wire.call("wait", json!({})).await);
    soon(kit.started.cancelled()).await;
    wire.ask("tasks/cancel", waiting.clone()).await;
    soon(kit.stopped.cancelled()).await;
    let state = next_state(&mut wire, &waiting).await;
    assert_eq!(state["status"], "cancelled");
    assert_has(&state["statusMessage"], "may have taken effect");
}

#[tokio::test]
async fn a_running_task_is_answered_on_any_replica() {
    let (kit, store) = (Kit::default(), Arc::new(MemoryStore::new()));
    let [first, second] = [(); 2].map(|()| slow(&kit).store(store.clone()).build().unwrap());
    let task = task(
        open(server(&first, "ada"))
            .await
            .call("survey", json!({}))
            .await,
    );
    let wire = &mut open(server(&second, "ada")).await;
    let accept = |content| json!({"action": "accept", "content": content});

    assert_eq!(
        reply(wire, &task, "Go on?", json!(7)).await["error"]["code"],
        -32602
    );
    reply(wire, &task, "Go on?", accept(json!({"ok": true}))).await;
    reply(wire, &task, "How many?", accept(json!({"value": "some"}))).await;
    reply(wire, &task, "does not fit", accept(json!({"value": 3}))).await;
    assert_eq!(text(&next_state(wire, &task).await), "3");
}

/// Never change the fixture: add one for a new version.
#[tokio::test]
async fn questions_stored_in_version_1_are_shown_until_they_are_answered() {
    let tools = slow(&Kit::default()).build().unwrap();
    let mut wire = open(server(&tools, "ada")).await;
    let task = task(wire.call("wait", json!({})).await);
    let stored = include_str!("../../data/stored/mcp-task-v1.json");
    let stored = stored.replace("HANDLE", task["taskId"].as_str().unwrap());
    for (key, value) in serde_json::from_str::<BTreeMap<String, Value>>(&stored).unwrap() {
        let put = tools
            .store()
            .put(&key, value.to_string().into(), Duration::from_secs(3600));
        put.await.unwrap();
    }
    let state = next_state(&mut wire, &task).await;
    assert!(
        state["inputRequests"]
            .as_object()
            .unwrap()
            .keys()
            .eq([&"b".repeat(32)]),
        "{state}"
    );
}

#[tokio::test]
async fn a_client_without_tasks_waits_for_the_result_unless_one_is_required() {
    let kit = Kit::default();
    kit.release.cancel();
    let tools = slow(&kit).build().unwrap();
    for revision in [EARLIER, LATEST] {
        let mut wire = Wire::open(server(&tools, "ada").require_task("echo"), revision).await;
        assert_eq!(text(&wire.call("wait", json!({})).await), "Released.");
        assert_eq!(wire.call("echo", json!({})).await["error"]["code"], -32021);
        assert!(
            wire.tools()
                .await
                .iter()
                .all(|tool| tool["name"] != "wait_for_job")
        );
    }
    let misspelt = Server::new(tools).require_task("add").http().into_service();
    assert_has(misspelt.unwrap_err(), "no background tool \"add\"");
}

#[tokio::test]
async fn a_remote_task_is_a_job_with_every_digit_its_questions_and_its_cancellation() {
    let kit = Kit::default();
    let far = server(&slow(&kit).build().unwrap(), "").require_task("echo");
    let remote = Remote::url(Served::start(far, |http| http).await.url);
    let tools = empty();
    let connection = remote
        .background(["wait", "survey", "absent"])
        .connect(&tools)
        .await
        .unwrap();
    assert_eq!(connection.skipped()[0].name(), "absent");
    let chat = tools.conversation().with_job_wait(Duration::ZERO);
    let chat = chat.with_asker(|question: Question| async move {
        Ok(Answer::new(match question.text().contains("Go on?") {
            true => r#"{"ok": true}"#,
            false => r#"{"value": 3}"#,
        }))
    });

    // Only the first call shows that it needs a task.
    assert!(!tools.get("echo").unwrap().is_background());
    assert_eq!(
        soon(chat.call("echo", AWKWARD))
            .await
            .output()
            .unwrap()
            .as_str(),
        AWKWARD
    );
    let started = chat.call("echo", AWKWARD).await;
    assert_eq!(
        ending(&chat, &started).await.output().unwrap().as_str(),
        AWKWARD
    );

    assert_eq!(
        ending(&chat, &chat.call("survey", "{}").await).await.text(),
        "3"
    );

    let started = chat.call("wait", "{}").await;
    soon(kit.started.cancelled()).await;
    // Its id may still be on the way; a closed request then cancels it.
    tokio::time::sleep(Duration::from_millis(300)).await;
    chat.cancel_job(started.job_handle().unwrap())
        .await
        .unwrap();
    soon(kit.stopped.cancelled()).await;
}

#[tokio::test]
async fn a_task_of_the_earlier_revision_is_followed_through_a_failed_request() {
    let methods = Arc::new(Mutex::new(Vec::new()));
    let seen = methods.clone();
    let remote = scripted(move |request| {
        let (method, mut seen) = (request["method"].as_str().unwrap(), seen.lock().unwrap());
        seen.push(method.to_owned());
        let id = request["params"]["taskId"]
            .as_str()
            .or(request["params"]["arguments"]["id"].as_str());
        let state =
            |status| json!({"taskId": id, "status": status, "pollInterval": 1, "ttl": null});
        match (method, id) {
            ("tools/list", _) => {
                let mut entry = entry("it");
                entry["execution"] = json!({"taskSupport": "required"});
                Ok(json!({"tools": [entry]}))
            }
            ("tools/call", _) if request["params"]["task"].is_object() => {
                Ok(json!({"task": state("working")}))
            }
            ("tasks/get", _) if seen.len() == 3 => Err(502),
            ("tasks/get", Some("good")) => Ok(state("completed")),
            ("tasks/get", _) => Ok(json!({})),
            ("tasks/result", _) => Ok(json!({"content": [{"type": "text", "text": "Found."}]})),
            _ => Ok(json!({})),
        }
    });
    let tools = empty();
    let _connection = remote.await.connect(&tools).await.unwrap();
    let chat = tools.conversation().with_job_wait(Duration::ZERO);
    assert_eq!(
        ending(&chat, &chat.call("it", r#"{"id":"good"}"#).await)
            .await
            .text(),
        "Found."
    );
    assert_eq!(
        methods.lock().unwrap()[1..],
        ["tools/call", "tasks/get", "tasks/get", "tasks/result"]
    );

    let broken = ending(&chat, &chat.call("it", r#"{"id":"bad"}"#).await).await;
    assert_eq!(broken.status(), Status::Interrupted, "{broken:?}");
    until(|| methods.lock().unwrap().last().unwrap() == "tasks/cancel").await;
}
