//! The audit trail: who asked, who decided, what was shown, and what ran.

use serde_json::{Value, json};
use tooldef::event::Events;
use tooldef::guard::{Answer, Decision, Redactor, Verdict};
use tooldef::testing::ScriptedApprover;
use tooldef::{Answers, ToolCall};

use super::support::*;

fn trail(events: &mut Events) -> Vec<Value> {
    std::iter::from_fn(|| events.try_next())
        .map(|event| serde_json::to_value(event).unwrap())
        .collect()
}

const SHOWN: &str = r#"{"amount":900,"currency":"EUR"}"#;
const RAN: &str = r#"{"amount":100,"currency":"EUR"}"#;

#[tokio::test]
async fn an_edit_leaves_the_same_trail_live_and_through_a_pause() {
    let decision = Decision::edit(amount(100)).by("supervisor");
    let chat = careful_shop()
        .0
        .build()
        .unwrap()
        .conversation()
        .with_caller("ada")
        .with_id("t1");
    let (chat, mut events) = chat
        .with_approver(ScriptedApprover::new([decision.clone()]))
        .with_events();

    _ = chat.call("refund", &amount(900)).await;
    let live = trail(&mut events);
    let state = paused(
        chat.call_batch_or_pause([ToolCall::new("refund", amount(900)).with_id("c")])
            .await,
    );
    let asked = trail(&mut events);
    _ = chat
        .resume(&state, Answers::new().decide("c", decision))
        .await
        .unwrap();
    let resumed = trail(&mut events);

    let question = "Refund 900 EUR?";
    for (asked, answered, end) in [
        (&live[1], &live[2], &live[3]),
        (&asked[1], &resumed[1], &resumed[2]),
    ] {
        assert_eq!(
            asked["kind"],
            json!({"approval_asked": {"question": question, "arguments": SHOWN, "inputs": []}})
        );
        let expected = json!({"approved": true, "by": "supervisor", "question": question, "arguments": SHOWN, "inputs": []});
        assert_eq!(answered["kind"]["approval_answered"], expected);
        assert_eq!(
            [&end["version"], &end["caller"], &end["conversation_id"]],
            [&json!(1), &json!("ada"), &json!("t1")]
        );
        let result = &end["kind"]["end"];
        assert_eq!(
            [&result["status"], &result["arguments"]],
            ["succeeded", RAN]
        );
        assert_eq!(result["text"], changed("Refunded 100 EUR.", &amount(100)));
    }
}

#[tokio::test]
async fn a_denial_and_an_answer_on_resume_are_in_the_trail() {
    let builder = careful_shop()
        .0
        .configure("refund", |spec| spec.with_ask::<u8>("pin", "PIN?"));
    let (chat, mut events) = builder.build().unwrap().conversation().with_events();
    let asking = paused(
        chat.call_batch_or_pause([ToolCall::new("refund", amount(900)).with_id("c")])
            .await,
    );
    let approving = paused(
        chat.resume(
            &asking,
            Answers::new().answer("c", Answer::new("7").by("ada")),
        )
        .await
        .unwrap(),
    );
    let shown = serde_json::to_value(approving.pending().next().unwrap()).unwrap();
    assert_eq!(
        [&shown["arguments"], &shown["inputs"], &shown["form"]],
        [&json!(SHOWN), &json!([["pin", "7"]]), &Value::Null]
    );
    _ = chat
        .resume(
            &approving,
            Answers::new().decide("c", Decision::deny("No.").by("bob")),
        )
        .await
        .unwrap();

    let kinds: Vec<_> = trail(&mut events)
        .into_iter()
        .map(|event| event["kind"].clone())
        .collect();
    assert_eq!(kinds[1], json!({"question_asked": {"question": "PIN?"}}));
    assert_eq!(
        kinds[4],
        json!({"question_answered": {"question": "PIN?", "answer": "7", "by": "ada"}})
    );
    let denial = &kinds[8]["approval_answered"];
    assert_eq!(
        [&denial["approved"], &denial["by"], &denial["inputs"]],
        [&json!(false), &json!("bob"), &json!([["pin", "7"]])]
    );
}

#[test]
fn a_decision_comes_back_from_its_text() {
    for decision in [
        Decision::approve().by("ada"),
        Decision::approve_for(HOUR),
        Decision::deny("No."),
        Decision::edit("{}"),
    ] {
        assert_eq!(
            serde_json::from_str::<Decision>(&serde_json::to_string(&decision).unwrap()).unwrap(),
            decision
        );
    }
    assert_eq!(
        serde_json::from_str::<Decision>(r#"{"version":1,"choice":"approve"}"#).unwrap(),
        Decision::approve()
    );
}

#[tokio::test]
async fn the_model_is_told_of_a_rewrite_after_a_cut_or_a_failure_and_without_its_secrets() {
    let dump = dynamic("dump", |_, _| async { Ok("x".repeat(300_000)) });
    let fail = dynamic("fail", |_, _| async { Err(tooldef::ToolError::new("No.")) });
    let tools = shop()
        .0
        .tool(dump)
        .tool(fail)
        .before(|_| async {
            Ok(Verdict::rewrite(
                json!({"keep": 1, "token": "hunter2-hunter2"}),
            ))
        })
        .redact(Redactor::new().secret("hunter2-hunter2"))
        .build()
        .unwrap();
    for name in ["dump", "fail"] {
        let result = tools.call(name, r#"{"keep":1,"old":2}"#).await;
        let note = result.text().lines().last().unwrap();
        assert!(
            note.contains(r#"with {"token":"#)
                && note.ends_with(r#"without "old".]"#)
                && !note.contains("keep"),
            "{note}"
        );
        assert!(!format!("{result:?}").contains("hunter2"));
    }
}
