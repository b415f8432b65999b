use std::any::TypeId;
use std::fmt;

use crate::tool::Parameter;

/// What the manager needs to know of a `#[tool]` function's parameters.
#[derive(Debug, Default)]
pub(crate) struct Signature {
    pub(crate) parameters: Vec<Parameter>,
    /// Defaults that the function would reach by itself. Filled in only for guards and approvers.
    pub(crate) constant_defaults: Vec<Fill>,
    /// Defaults that may differ each time. Always filled in, once per call.
    pub(crate) computed_defaults: Vec<Fill>,
    /// The types of the `#[state]` parameters, with their names.
    pub(crate) state: Vec<(TypeId, &'static str)>,
    /// Mistakes in the attributes that the compiler could not see. Any of them fails the set-up.
    pub(crate) problems: Vec<String>,
}

impl Signature {
    /// For a closure that stands in for the function: it needs no state, and cannot reach a default by itself.
    pub(crate) fn for_stub(&self) -> Self {
        Self {
            parameters: self.parameters.clone(),
            computed_defaults: [&*self.constant_defaults, &*self.computed_defaults].concat(),
            ..Self::default()
        }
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
