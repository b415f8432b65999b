//! Arithmetic expressions, with Python's rules and exact integers.
//!
#![doc = include_str!("../../docs/calculator.md")]

mod functions;
mod number;
mod parse;

use std::convert::Infallible;

use serde::Deserialize;
use tooldef::{ToolError, toolset};

/// The tool `calculator`: evaluates one expression as Python would, with nothing to call but a few
/// mathematical functions.
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef_toolbox::calculator::Calculator;
///
/// # #[tokio::main] async fn main() -> Result<(), tooldef::SetupError> {
/// let tools = ToolManager::builder().toolset(Calculator::new()).build()?;
/// let result = tools.call("calculator", r#"{"expression": "2**70 // 3"}"#).await;
/// assert_eq!(result.text(), "393530540239137101141");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Calculator;

impl Calculator {
    /// The tool. It has no settings.
    pub fn new() -> Self {
        Self
    }
}

#[toolset]
impl Calculator {
    /// Evaluate an arithmetic expression as Python does, with exact integers.
    /// It may use + - * / // % **, parentheses, pi and e.
    /// Functions: sqrt, log(x) (natural), log(x, base), exp, sin, cos, tan (radians), abs, round, floor, ceil, max, min.
    #[tool(read_only, tags = ["math"])]
    fn calculator(
        /// Such as "sqrt(2) * (3 + 4) ** 2".
        #[arg(max_len = 10_000)]
        expression: &str,
    ) -> Result<String, ToolError> {
        let value = parse::evaluate(expression).map_err(ToolError::new)?;
        Ok(value.to_string())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {}

pub(crate) fn from_settings(_: Settings) -> Result<Calculator, Infallible> {
    Ok(Calculator)
}
