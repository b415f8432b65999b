//! The form that asks for approval, and the decision in its answer.

use serde_json::Value;

use super::form::Prompt;
use crate::guard::Decision;
use crate::json::Json;
use crate::mcp::DISMISSED;
use crate::printable::Printable;

/// It has a field because some clients accept an empty form unasked.
pub(super) fn prompt(question: &str, tool: &str, arguments: &str) -> Prompt {
    let [question, tool, arguments] = [question, tool, arguments].map(Printable);
    let ok = Json::object([
        ("type", "boolean".into()),
        ("title", "Allow this call".into()),
    ]);
    Prompt {
        message: format!("{question}\n\n{tool} {arguments}"),
        schema: Json::object([
            ("type", "object".into()),
            ("properties", Json::object([("ok", ok)])),
            ("required", vec!["ok".into()].into()),
        ]),
    }
}

/// What the answer to a [`prompt`] says, if it is one.
pub(super) fn decision(answer: &Value) -> Option<Decision> {
    Some(match answer["action"].as_str()? {
        "accept" if answer["content"]["ok"] == true => Decision::approve(),
        "accept" | "decline" => Decision::deny("the user said no."),
        "cancel" => Decision::deny(DISMISSED),
        _ => return None,
    })
}

pub(super) fn no_grant(scope: &str) -> Decision {
    Decision::deny(format!(
        "it needs the grant \"{scope}\", which a client cannot give itself."
    ))
}
