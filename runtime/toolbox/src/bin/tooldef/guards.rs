//! The `[guards]` of `tooldef.toml`.

use std::sync::Arc;

use regex_lite::Regex;
use serde::Deserialize;
use serde_json::Value;
use tooldef::guard::{CheckedCall, Redactor, Verdict};
use tooldef::{ToolError, ToolManagerBuilder, ToolSpec};

use crate::Fallible;
use crate::pattern::{self, Pattern};

/// The manager's own tools, which an allow list need not name. Unlike a server's, they are always pinned.
const HELPERS: [&str; 3] = ["search_tools", "call_tool", "read_result"];

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guards {
    allow: Option<Vec<Pattern>>,
    deny: Vec<Pattern>,
    pub confirm: Vec<Pattern>,
    redact: bool,
    /// The names of environment variables.
    secrets: Vec<String>,
    block: Vec<Block>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Block {
    tool: Pattern,
    argument: Option<String>,
    matches: Expression,
    reason: String,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
struct Expression(Regex);

impl TryFrom<String> for Expression {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Guards {
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let blocked = self.block.iter().map(|block| &block.tool);
        self.allow
            .iter()
            .flatten()
            .chain(&self.deny)
            .chain(&self.confirm)
            .chain(blocked)
    }

    /// A rule about an argument that none of its tools has would never apply.
    pub fn check_arguments(&self, tools: &[Arc<ToolSpec>]) -> Fallible<()> {
        for Block { tool, argument, .. } in &self.block {
            let mut specs = tools
                .iter()
                .filter(|spec| tool.matches(spec.name()))
                .peekable();
            if let (Some(argument), Some(_)) = (argument, specs.peek())
                && !specs.any(|spec| {
                    spec.input_schema().to_value()["properties"]
                        .get(argument)
                        .is_some()
                })
            {
                return Err(format!(
                    "no tool that matches {:?} has the argument {argument:?}",
                    tool.text
                )
                .into());
            }
        }
        Ok(())
    }

    /// They go by name at each call, and so also cover tools that a server adds later.
    pub fn apply(&self, mut builder: ToolManagerBuilder) -> Fallible<ToolManagerBuilder> {
        if self.allow.is_some() || !self.deny.is_empty() {
            let guards = self.clone();
            builder = builder.customize(move |offer| {
                if !guards.offers(offer.spec()) {
                    offer.hide();
                }
            });
        }
        for block in self.block.clone() {
            builder = builder.before(move |call| std::future::ready(block.verdict(&call)));
        }
        if self.redact || !self.secrets.is_empty() {
            let mut redactor = Redactor::new();
            for name in &self.secrets {
                let secret = std::env::var(name)
                    .map_err(|_| format!("the secret {name:?} is not in the environment"))?;
                redactor = redactor.secret(secret);
            }
            builder = builder.redact(redactor);
        }
        Ok(builder)
    }

    fn offers(&self, spec: &ToolSpec) -> bool {
        let name = spec.name();
        let is_helper = spec.is_pinned() && HELPERS.contains(&name);
        let allowed = self
            .allow
            .as_ref()
            .is_none_or(|allow| pattern::any(allow, name));
        (allowed || is_helper) && !pattern::any(&self.deny, name)
    }
}

impl Block {
    fn verdict(&self, call: &CheckedCall) -> Result<Verdict, ToolError> {
        if !self.tool.matches(call.name()) {
            return Ok(Verdict::pass());
        }
        let value: Value = match &self.argument {
            Some(name) => call.field(name)?,
            None => call.arguments().parse()?,
        };
        Ok(if self.is_in(&value) {
            Verdict::block(&self.reason)
        } else {
            Verdict::pass()
        })
    }

    /// It looks at decoded text, so that no JSON escape gets round it.
    fn is_in(&self, value: &Value) -> bool {
        let regex = &self.matches.0;
        match value {
            Value::Null => false,
            Value::String(text) => regex.is_match(text),
            Value::Array(items) => items.iter().any(|item| self.is_in(item)),
            Value::Object(members) => members.values().any(|member| self.is_in(member)),
            Value::Bool(_) | Value::Number(_) => regex.is_match(&value.to_string()),
        }
    }
}
