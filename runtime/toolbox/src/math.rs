//! One arithmetic operation at a time.
//!
//! [calculator]: crate::calculator
//!
#![doc = include_str!("../docs/math.md")]

use std::convert::Infallible;

use serde::{Deserialize, Serialize, Serializer};
use tooldef::schemars::JsonSchema;
use tooldef::{ToolError, toolset};

/// Up to here a float holds every whole number.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The tool `math`: add, subtract, multiply, divide or take a square root, in floating point.
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef_toolbox::math::Math;
///
/// # #[tokio::main] async fn main() -> Result<(), tooldef::SetupError> {
/// let tools = ToolManager::builder().toolset(Math::new()).build()?;
/// let sum = tools.call("math", r#"{"a": 25, "operation": "plus", "b": 15}"#).await;
/// assert_eq!(sum.value().unwrap()["expression"], "25 + 15 = 40");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Math;

impl Math {
    /// The tool. It has no settings.
    pub fn new() -> Self {
        Self
    }
}

#[toolset]
impl Math {
    /// Add, subtract, multiply or divide two numbers, or take the square root of one.
    #[tool(read_only, tags = ["math"])]
    async fn math(
        /// The first number.
        a: f64,
        /// What to do with it.
        operation: Operation,
        /// The second number. Leave it out for sqrt.
        b: Option<f64>,
    ) -> Result<Calculation, ToolError> {
        let (sign, apply): (_, fn(f64, f64) -> f64) = match operation {
            Operation::Add => ('+', |a, b| a + b),
            Operation::Subtract => ('-', |a, b| a - b),
            Operation::Multiply => ('*', |a, b| a * b),
            Operation::Divide => ('/', |a, b| a / b),
            Operation::Sqrt => return square_root(a),
        };
        let b = b.ok_or_else(|| ToolError::new("This operation needs a second number, `b`."))?;
        if matches!(operation, Operation::Divide) && b == 0.0 {
            return Err(ToolError::new("Cannot divide by zero."));
        }
        let result = apply(a, b);
        if !result.is_finite() {
            return Err(ToolError::new("The result is beyond 1.8e308."));
        }
        let [a, b, result] = [a, b, result].map(Number);
        Ok(Calculation {
            operation,
            expression: format!("{a} {sign} {b} = {result}"),
            operands: vec![a, b],
            result,
        })
    }
}

fn square_root(a: f64) -> Result<Calculation, ToolError> {
    if a < 0.0 {
        return Err(ToolError::new("A negative number has no real square root."));
    }
    let [a, result] = [a, a.sqrt()].map(Number);
    Ok(Calculation {
        operation: Operation::Sqrt,
        expression: format!("sqrt({a}) = {result}"),
        operands: vec![a],
        result,
    })
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(crate = "tooldef::schemars")]
enum Operation {
    #[serde(alias = "addition", alias = "+", alias = "plus", alias = "sum")]
    Add,
    #[serde(
        alias = "subtraction",
        alias = "-",
        alias = "minus",
        alias = "difference"
    )]
    Subtract,
    #[serde(
        alias = "multiplication",
        alias = "*",
        alias = "times",
        alias = "×",
        alias = "product"
    )]
    Multiply,
    #[serde(alias = "division", alias = "/", alias = "÷", alias = "quotient")]
    Divide,
    #[serde(alias = "square_root", alias = "square root")]
    Sqrt,
}

#[derive(Serialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
struct Calculation {
    operation: Operation,
    operands: Vec<Number>,
    result: Number,
    expression: String,
}

// Written as an integer only where that is exact, so that a rounded result does not look exact.
#[derive(Clone, Copy, JsonSchema)]
#[schemars(crate = "tooldef::schemars", inline)]
struct Number(f64);

impl Number {
    fn whole(self) -> Option<i64> {
        (self.0.fract() == 0.0 && self.0.abs() < EXACT).then_some(self.0 as i64)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.whole() {
            Some(whole) => serializer.serialize_i64(whole),
            None => serializer.serialize_f64(self.0),
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.whole() {
            Some(whole) => write!(f, "{whole}"),
            None => write!(f, "{:?}", self.0),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {}

pub(crate) fn from_settings(_: Settings) -> Result<Math, Infallible> {
    Ok(Math)
}
