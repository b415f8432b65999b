//! How often a call allocates.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tooldef::{ToolManager, tool};

/// Add two numbers.
#[tool(register = false)]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

#[test]
fn a_small_call_allocates_its_future_and_its_text_alone() {
    let tools = ToolManager::builder().tool(AddTool).build().unwrap();
    let chat = tools.conversation().with_caller("a");
    let cx = &mut Context::from_waker(Waker::noop());
    let mut call_both_ways = || {
        for polled in [
            pin!(tools.call("add", r#"{"a":2,"b":3}"#)).poll(cx),
            pin!(chat.call("add", r#"{"a":2,"b":3}"#)).poll(cx),
        ] {
            assert!(matches!(polled, Poll::Ready(result) if result.text() == "5"));
        }
    };
    call_both_ways();
    assert_eq!(
        allocation_counter::measure(call_both_ways).count_total,
        2 * 2
    );
}
