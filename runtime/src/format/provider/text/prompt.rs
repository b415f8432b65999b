//! The section of a system prompt that tells a model its tools and how to call them.

use super::Protocol;
use crate::format::Definition;
use crate::format::api::block;

pub(super) fn write(protocol: Protocol, tools: &[Definition<'_>]) -> String {
    if tools.is_empty() {
        return String::new();
    }
    let mut list = String::new();
    for tool in tools {
        list += &match protocol {
            Protocol::React => format!(
                "{}: {}\nInput schema: {}\n",
                tool.name(),
                tool.description(),
                tool.parameters()
            ),
            Protocol::Json => format!("{}\n", crate::json::Json::from(tool.entry("parameters"))),
            _ => format!(
                "{}\n",
                block("function", "function", tool.entry("parameters"))
            ),
        };
        for example in tool.examples() {
            list += &format!("Example arguments for {}: {example}\n", tool.name());
        }
    }
    let object =
        |key| format!(r#"{{"name": "the tool's name", "{key}": {{"parameter": "value"}}}}"#);
    let otherwise = "If you need no tool, answer in plain text.";
    match protocol {
        Protocol::React => {
            let names: Vec<_> = tools.iter().map(Definition::name).collect();
            format!(
                "You can use these tools:\n\n{list}\n\
                 To use one, write these three lines and stop:\n\n\
                 Thought: what you need to find out\n\
                 Action: one of {}\n\
                 Action Input: the arguments, as a JSON object\n\n\
                 You will get the result after \"Observation:\". Never write that line yourself. \
                 When you can answer, write:\n\n\
                 Thought: why you can answer now\n\
                 Final Answer: your answer",
                names.join(", ")
            )
        }
        Protocol::Hermes => format!(
            "You can call these tools:\n<tools>\n{list}</tools>\n\n\
             Write each call like this:\n<tool_call>\n{}\n</tool_call>\n\
             Its result comes back in <tool_response> tags. {otherwise}",
            object("arguments")
        ),
        Protocol::Mistral => format!(
            "You can call these tools:\n{list}\nTo call them, write only:\n[TOOL_CALLS][{}]\n{otherwise}",
            object("arguments")
        ),
        Protocol::Llama | Protocol::Json => format!(
            "You can call these tools:\n{list}\nTo call one, write only this JSON:\n{}\n{otherwise}",
            object(if protocol == Protocol::Llama {
                "parameters"
            } else {
                "arguments"
            })
        ),
    }
}
