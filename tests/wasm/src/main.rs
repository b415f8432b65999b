//! What tooldef does on `wasm32-unknown-unknown`, where a failed assertion is a trap.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tooldef::{Format, Status, ToolManager, tool};

/// Double a number.
#[tool]
async fn double(number: u8) -> u16 {
    u16::from(number) * 2
}

fn main() {
    let tools = ToolManager::builder().tool(DoubleTool).build().unwrap();
    let definitions = tools.definitions(Format::ANTHROPIC).unwrap();
    assert!(definitions.to_string().contains("Double a number."));

    let body = r#"{"role": "assistant", "content": [
        {"type": "tool_use", "id": "t1", "name": "double", "input": {"number": 2}},
        {"type": "tool_use", "id": "t2", "name": "double", "input": {"number": "3"}}]}"#;
    let chat = tools.conversation().with_caller("ada");
    let reply = pin!(chat.respond(Format::ANTHROPIC, body));
    let Poll::Ready(Ok(reply)) = reply.poll(&mut Context::from_waker(Waker::noop())) else {
        panic!("no reply");
    };
    assert_eq!(reply.results().len(), 2);
    for result in reply.results() {
        assert_eq!(result.status(), Status::NotRun);
        assert!(result.text().contains("needs a clock"));
    }
}
