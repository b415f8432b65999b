//! SQLite's mathematical functions, which its usual builds have and the bundled one lacks.

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These give an integer back as it is.
#[rustfmt::skip]
const ROUNDING: [(&str, Unary); 4] = [
    ("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc),
];

#[rustfmt::skip]
const UNARY: [(&str, Unary); 20] = [
    ("sqrt", f64::sqrt), ("exp", f64::exp),
    ("ln", |x| positive(x).ln()), ("log2", |x| positive(x).log2()),
    ("log", |x| positive(x).log10()), ("log10", |x| positive(x).log10()),
    ("degrees", f64::to_degrees), ("radians", f64::to_radians),
    ("sin", f64::sin), ("cos", f64::cos), ("tan", f64::tan),
    ("asin", f64::asin), ("acos", f64::acos), ("atan", f64::atan),
    ("sinh", f64::sinh), ("cosh", f64::cosh), ("tanh", f64::tanh),
    ("asinh", f64::asinh), ("acosh", f64::acosh), ("atanh", f64::atanh),
];

#[rustfmt::skip]
const BINARY: [(&str, Binary); 5] = [
    ("pow", f64::powf), ("power", f64::powf), ("atan2", f64::atan2), ("mod", |x, y| x % y),
    ("log", |base, x| positive(x).ln() / positive(base.ln())),
];

/// Outside its domain a function gives NaN, which SQLite turns into `NULL`.
pub(super) fn register(connection: &Connection) -> Result<()> {
    // Or views, indexes and generated columns could not use them.
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function("pi", 0, flags, |_| Ok(std::f64::consts::PI))?;
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, flags, move |call| {
            Ok(match number(call, 0) {
                Value::Real(x) => Value::Real(round(x)),
                other => other,
            })
        })?;
    }
    for (name, apply) in UNARY {
        connection
            .create_scalar_function(name, 1, flags, move |call| Ok(real(call, 0).map(apply)))?;
    }
    for (name, apply) in BINARY {
        connection.create_scalar_function(name, 2, flags, move |call| {
            Ok(real(call, 0).zip(real(call, 1)).map(|(x, y)| apply(x, y)))
        })?;
    }
    Ok(())
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

/// The argument as a number, which it may be written as in text, or else `NULL`.
fn number(call: &Context<'_>, place: usize) -> Value {
    match call.get_raw(place) {
        ValueRef::Integer(x) => Value::Integer(x),
        ValueRef::Real(x) => Value::Real(x),
        // Without a digit, Rust would still read "inf" and "nan".
        ValueRef::Text(text) if text.iter().any(u8::is_ascii_digit) => {
            let text = str::from_utf8(text.trim_ascii()).unwrap_or_default();
            (text.parse().map(Value::Integer))
                .or_else(|_| text.parse().map(Value::Real))
                .unwrap_or(Value::Null)
        }
        _ => Value::Null,
    }
}

fn real(call: &Context<'_>, place: usize) -> Option<f64> {
    match number(call, place) {
        Value::Integer(x) => Some(x as f64),
        Value::Real(x) => Some(x),
        _ => None,
    }
}
