//! Parameters that the model does not send: plans, and answers to questions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::hook::Hook;
use crate::arguments::{Checker, Decode, Options, Parameter, decode_exactly};
use crate::json::Json;
use crate::schema::Schema;
use crate::tool::{Arguments, BoxFuture, Context, Name, ToolError};

/// Gives a plan as JSON text.
pub(crate) type MakePlan = dyn for<'a> Fn(Arguments<'a>, &'a Context) -> BoxFuture<'a, Result<String, ToolError>>
    + Send
    + Sync;

#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) name: Name,
    pub(crate) source: InputSource,
}

#[derive(Clone, Debug)]
pub(crate) enum InputSource {
    Plan(Hook<MakePlan>),
    Ask { template: String, form: Form },
}

impl Input {
    pub(crate) fn plan(
        name: Name,
        make: impl for<'a> Fn(Arguments<'a>, &'a Context) -> BoxFuture<'a, Result<String, ToolError>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let source = InputSource::Plan(Hook(Arc::new(make)));
        Self { name, source }
    }

    pub(crate) fn ask(name: Name, template: String, form: Form) -> Self {
        let source = InputSource::Ask { template, form };
        Self { name, source }
    }
}

/// What the answer to a question must be.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    pub(crate) schema: Schema,
    decode: Option<Decode>,
}

impl Form {
    pub(crate) fn of<T: DeserializeOwned + JsonSchema>() -> Self {
        Self {
            schema: Schema::of::<T>(),
            decode: Some(|text| decode_exactly::<T>(text).map(drop)),
        }
    }

    /// For an answer whose Rust type is not at hand.
    pub(crate) fn from_schema(schema: Schema) -> Self {
        Self {
            schema,
            decode: None,
        }
    }

    /// Validates and repairs an answer as the one argument of a call. Text that is not JSON is a string.
    ///
    /// Gives the answer as JSON text, or what is wrong with it.
    pub(crate) fn check(&self, answer: &str, options: &Options) -> Result<String, String> {
        let parameter = |decode| Parameter {
            name: "answer",
            aliases: &[],
            flatten: false,
            decode,
        };
        let checker = match self.decode {
            Some(decode) => Checker::typed(&self.as_arguments(), &[parameter(decode)]),
            None => Checker::foreign(&self.as_arguments()),
        };
        let checker = checker.map_err(|error| format!("the form cannot be enforced: {error}"))?;
        let check = |json: &str| {
            let arguments = format!(r#"{{"answer":{json}}}"#);
            let valid = checker.check(&arguments, options)?;
            checker.check_types(&valid, options)?;
            Ok(valid.get("answer").unwrap_or("null").to_owned())
        };
        let checked: Result<_, crate::arguments::Refusal> = if Json::parse(answer).is_ok() {
            check(answer)
        } else {
            check(&Json::from(answer).to_string())
        };
        checked.map_err(|refusal| refusal.to_string())
    }

    pub(crate) fn is_enforceable(&self) -> bool {
        Checker::foreign(&self.as_arguments()).is_ok()
    }

    /// The schema of an object with the one member `answer`.
    pub(crate) fn as_arguments(&self) -> Schema {
        let moved = self
            .schema
            .to_string()
            .replace(r##""$ref":"#"##, r##""$ref":"#/properties/answer"##);
        let answer = Json::parse(&moved).unwrap_or_else(|_| self.schema.json().clone());
        Schema::from_json(Json::object([
            ("type", "object".into()),
            ("properties", Json::object([("answer", answer)])),
            ("required", vec!["answer".into()].into()),
        ]))
    }
}
