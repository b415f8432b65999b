//! A row of the table for each of the model's parameters.

use super::argument::Type;

/// A parameter that the model fills in.
pub struct Parameter {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub ty: &'static Type,
    pub rules: &'static [Rule],
}

#[derive(Clone, Copy)]
pub enum Rule {
    /// The name in the signature, when the model uses another.
    RustName(&'static str),
    Aliases(&'static [&'static str]),
    Flatten,
    Min(Limit),
    Max(Limit),
    MinLength(usize),
    MaxLength(usize),
    Pattern(&'static str),
    ConstantDefault(fn() -> Option<String>),
    TypeDefault(fn() -> Option<String>),
    ComputedDefault(fn() -> Option<String>),
}

/// A number, as JSON text.
#[derive(Clone, Copy)]
pub enum Limit {
    Literal(&'static str),
    Constant(fn() -> String),
}
