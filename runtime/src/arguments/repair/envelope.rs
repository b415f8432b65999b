//! Finds the argument object inside whatever a model put around it.

use super::syntax::parse;
use super::template::bare_name;
use crate::arguments::options::Options;
use crate::arguments::refusal::{Faults, Refusal};
use crate::arguments::repair_kind::RepairKind;
use crate::arguments::serde_probe::Parameter;
use crate::arguments::spelling::fold;
use crate::arguments::validate::Validator;
use crate::arguments::value::{Data, Value};
use crate::schema::Kinds;

/// Keys under which providers' formats, and models that imitate them, keep the arguments.
const WRAPPERS: [&str; 16] = [
    "argument",
    "arguments",
    "args",
    "function",
    "input",
    "inputs",
    "kwargs",
    "parameter",
    "parameters",
    "params",
    "properties",
    "toolargs",
    "toolarguments",
    "toolcall",
    "toolinput",
    "actioninput",
];

/// Keys under which they keep the tool's name.
const NAMES: [&str; 6] = [
    "name",
    "tool",
    "toolname",
    "function",
    "action",
    "recipientname",
];

/// Keys under which they keep the call's id.
const IDS: [&str; 3] = ["id", "callid", "toolcallid"];

const MAX_LAYERS: usize = 6;

pub(in crate::arguments) struct Envelope<'a> {
    pub(in crate::arguments) validator: &'a Validator<'a>,
    pub(in crate::arguments) parameters: &'a [Parameter],
    pub(in crate::arguments) tool: Option<&'a str>,
    pub(in crate::arguments) options: &'a Options,
}

impl Envelope<'_> {
    pub(in crate::arguments) fn open(
        &self,
        mut value: Value,
        repairs: &mut Vec<RepairKind>,
        faults: &mut Faults,
    ) -> Result<Value, Refusal> {
        for _ in 0..MAX_LAYERS {
            let (kinds, inner) = match &value.data {
                Data::String(text) if holds_json(text) || text.trim().is_empty() => {
                    let mut parsed = parse(text, true, self.options.depth_limit(), faults)
                        .map_err(|error| error.refusal(text, self.options))?;
                    parsed.repairs.insert(0, RepairKind::DoubleEncoding);
                    (parsed.repairs, parsed.value)
                }
                Data::Null | Data::Array(_) if value.len() == 0 => (
                    vec![RepairKind::NoArguments],
                    Data::Object([].into()).into(),
                ),
                Data::Array(items) if items.len() == 1 && items[0].kind() == Kinds::OBJECT => {
                    (vec![RepairKind::Wrapper], items[0].clone())
                }
                _ => match self.wrapped(&value) {
                    Some(inner) => (vec![RepairKind::Wrapper], inner.clone()),
                    None => break,
                },
            };
            for kind in kinds {
                if !repairs.contains(&kind) {
                    repairs.push(kind);
                }
            }
            value = inner;
        }
        Ok(value)
    }

    /// The arguments inside an invalid object that holds nothing else worth keeping.
    fn wrapped<'v>(&self, object: &'v Value) -> Option<&'v Value> {
        let rules = self.validator.rules;
        if object.members().len() > 5 || self.validator.accepts(rules.root, object) {
            return None;
        }
        let keys = self.validator.keys(rules.root);
        let is_parameter = |key: &str| {
            keys.declares(key)
                || keys.respell(key).is_some()
                || self.parameters.iter().any(|it| it.aliases.contains(&key))
        };
        let members = object.members();
        // Only beside a label is an id surely the call's, and not an argument that strayed.
        let is_call = members.iter().any(|(key, value)| self.is_label(key, value));
        let is_id = |key: &str, value: &Value| {
            is_call
                && value.as_str().is_some()
                && IDS.contains(&fold(key).as_str())
                && !is_parameter(key)
        };
        let mut contents = members
            .iter()
            .filter(|(key, value)| !self.is_label(key, value) && !is_id(key, value));
        let (key, inner) = contents.next().filter(|_| contents.next().is_none())?;
        let is_wrapper = WRAPPERS.contains(&fold(key).as_str()) || self.is_this_tool(key);
        let holds_arguments = match &inner.data {
            Data::Object(_) | Data::Null => true,
            Data::String(text) => {
                matches!(text.trim_start().chars().next(), None | Some('{' | '`'))
            }
            Data::Array(items) => matches!(&items[..], [only] if only.kind() == Kinds::OBJECT),
            _ => false,
        };
        (is_wrapper && holds_arguments && !is_parameter(key)).then_some(inner)
    }

    /// Whether a member says only that this is a call to this tool.
    fn is_label(&self, key: &str, value: &Value) -> bool {
        value.as_str().is_some_and(|text| match key {
            "type" => [
                "function",
                "function_call",
                "tool_use",
                "tool_call",
                "object",
            ]
            .contains(&text),
            _ => NAMES.contains(&fold(key).as_str()) && self.is_this_tool(text),
        })
    }

    fn is_this_tool(&self, name: &str) -> bool {
        self.tool
            .is_some_and(|tool| tool == name || fold(tool) == fold(bare_name(name)))
    }
}

fn holds_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[', '"', '`']) || matches!(text.trim(), "null" | "None")
}
