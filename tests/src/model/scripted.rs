//! `ScriptedModel`.

use tooldef::Format;
use tooldef::format::Usage;
use tooldef::model::{Model, ModelError, ModelErrorKind, Request, ScriptedModel};

#[tokio::test]
async fn a_script_is_played_in_order_and_then_fails() {
    let busy = ModelError::new(ModelErrorKind::Unavailable, "busy");
    let script = ScriptedModel::new()
        .calls([("a", "{}"), ("b", "{broken")])
        .fail(busy.clone())
        .say("Done.")
        .using(Usage::new(3, 4));
    let model = script.clone().into_any();
    let ask = || model.complete(Request::new("Go.").with_system("Be brief."));

    let turn = ask().await.unwrap();
    let calls: Vec<_> = turn
        .calls()
        .iter()
        .map(|call| (call.id(), call.name(), call.arguments()))
        .collect();
    assert_eq!(calls, [("call_1", "a", "{}"), ("call_2", "b", "{broken")]);
    assert_eq!(ask().await, Err(busy));
    let turn = ask().await.unwrap();
    assert_eq!(
        (turn.text(), turn.usage()),
        ("Done.", Some(Usage::new(3, 4)))
    );
    assert_eq!(
        ask().await.unwrap_err().to_string(),
        "the script has no turn for request 4"
    );
    assert_eq!(script.requests()[3].system(), Some("Be brief."));
}

#[tokio::test]
async fn recorded_bodies_are_read_in_their_format() {
    let model = ScriptedModel::replaying(Format::REACT, ["Action: tide\nAction Input: {}"])
        .say("Final Answer: Low.");
    assert_eq!(
        model.complete(Request::new("?")).await.unwrap().calls()[0].name(),
        "tide"
    );
    assert_eq!(
        model.complete(Request::new("?")).await.unwrap().text(),
        "Low."
    );
}
