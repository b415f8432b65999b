//! What must hold of any turn that was read.

use std::collections::HashSet;

use serde_json::value::RawValue;
use tooldef::{ToolError, ToolResult, Turn};

/// Checks that the turn can be answered, and gives what it says apart from ids, which may be random.
pub fn check(turn: Turn) -> String {
    let ids: HashSet<_> = turn.calls().iter().map(|call| call.id()).collect();
    assert!(ids.len() == turn.calls().len() && !ids.contains(""));
    let calls: Vec<_> = (turn.calls().iter())
        .map(|call| (call.name(), call.arguments(), call.cut_off()))
        .collect();
    let said = format!("{:?}", (turn.text(), turn.cut_off(), turn.usage(), calls));
    let results: Vec<_> = (turn.calls().iter())
        .map(|call| ToolResult::new(call, Err(ToolError::new("No."))))
        .collect();
    serde_json::from_str::<&RawValue>(&turn.reply(results).unwrap().to_string()).unwrap();
    said
}
