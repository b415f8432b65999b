//! Where each of a tool's parameters comes from, and the Rust types that they go to.

use std::any::TypeId;
use std::fmt;

use super::input::Input;
use crate::arguments::{Checker, Decode, Parameter};
use crate::schema::{Schema, SchemaError};

#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    /// The tool is a `#[tool]`, and `parameters` are the model's.
    pub(crate) is_typed: bool,
    pub(crate) parameters: Vec<Parameter>,
    /// All of them are of types that take whatever fits their schema, so that decoding them early would tell nothing.
    pub(crate) is_primitive: bool,
    /// Present for a closure that takes a type of its own.
    pub(crate) decode: Option<Decode>,
    /// Defaults that the function would reach by itself. Filled in only for guards and approvers.
    pub(crate) constant_defaults: Vec<Fill>,
    /// Defaults that may differ each time. Always filled in, once per call.
    pub(crate) computed_defaults: Vec<Fill>,
    /// The types of the `#[state]` parameters, with their names.
    pub(crate) state: Vec<(TypeId, &'static str)>,
    /// The types of the values that the conversation must have, with their names.
    pub(crate) values: Vec<(TypeId, &'static str)>,
    /// Plans and questions, in the order in which they are settled.
    pub(crate) inputs: Vec<Input>,
    pub(crate) origin: Option<Origin>,
    /// Why the tool cannot work, in its own words.
    pub(crate) setup_faults: Vec<String>,
    /// Mistakes in the attributes that the compiler could not see. Any of them fails the set-up.
    pub(crate) problems: Vec<String>,
}

impl Signature {
    pub(super) fn checker(&self, schema: &Schema) -> Result<Checker, SchemaError> {
        if self.is_typed {
            return Checker::typed(schema, &self.parameters);
        }
        let checker = Checker::foreign(schema)?;
        Ok(match self.decode {
            Some(decode) => checker.decoded_by(decode),
            None => checker,
        })
    }

    /// Makes way for a closure that stands in for the function. It cannot reach a default by itself,
    /// and needs no state unless a plan does.
    pub(crate) fn stub(&mut self) {
        self.computed_defaults.append(&mut self.constant_defaults);
        if self.inputs.is_empty() {
            self.state.clear();
        }
        self.setup_faults.clear();
        self.problems.clear();
    }
}

/// A parameter's name, and its default as JSON text if that can be had.
pub(crate) type Fill = (&'static str, fn() -> Option<String>);

/// Where a tool was defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub(crate) module: &'static str,
    /// Tells apart the tools that one macro call defines, which share a line.
    pub(crate) function: &'static str,
    pub(crate) file: &'static str,
    pub(crate) line: u32,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
