//! The names that an expression may use.

use std::cmp::Ordering;
use std::f64::consts::{E, LN_2, PI};

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::number::Number::{self, Float, Int};
use super::number::{MAX_BITS, Operator, Outcome, nearest, truncated};

pub(super) const FUNCTIONS: [&str; 12] = [
    "sqrt", "log", "exp", "sin", "cos", "tan", "abs", "round", "floor", "ceil", "max", "min",
];

pub(super) fn constant(name: &str) -> Option<Number> {
    match name {
        "pi" => Some(Float(PI)),
        "e" => Some(Float(E)),
        _ => None,
    }
}

/// `name` is one of [`FUNCTIONS`].
pub(super) fn call(name: &str, arguments: &[Number]) -> Outcome {
    match (name, arguments) {
        ("sqrt", [x]) => match x.to_float()? {
            x if x < 0.0 => Err("A negative number has no real square root.".into()),
            x => Ok(Float(x.sqrt())),
        },
        ("log", [x]) => logarithm(x),
        ("log", [x, base]) => match logarithm(base)? {
            Float(0.0) => Err("A logarithm's base cannot be 1.".into()),
            base => logarithm(x)?.apply(Operator::Divide, &base),
        },
        ("exp", [x]) => Number::float(x.to_float()?.exp()),
        ("sin", [x]) => Number::float(x.to_float()?.sin()),
        ("cos", [x]) => Number::float(x.to_float()?.cos()),
        ("tan", [x]) => Number::float(x.to_float()?.tan()),
        ("abs", [Int(x)]) => Ok(Int(x.abs())),
        ("abs", [Float(x)]) => Ok(Float(x.abs())),
        ("round" | "floor" | "ceil", [Int(x)]) => Ok(Int(x.clone())),
        ("round", [Float(x)]) => Ok(Int(truncated(x.round_ties_even()))),
        ("floor", [Float(x)]) => Ok(Int(truncated(x.floor()))),
        ("ceil", [Float(x)]) => Ok(Int(truncated(x.ceil()))),
        ("round", [x, Int(places)]) => round(x, places),
        ("round", [_, _]) => Err("The second argument of `round` must be an integer.".into()),
        ("max", [first, rest @ ..]) if !rest.is_empty() => Ok(best(first, rest, Ordering::Greater)),
        ("min", [first, rest @ ..]) if !rest.is_empty() => Ok(best(first, rest, Ordering::Less)),
        _ => {
            let wanted = match name {
                "max" | "min" => "two or more arguments",
                "log" | "round" => "one or two arguments",
                _ => "one argument",
            };
            Err(format!("`{name}` takes {wanted}, not {}.", arguments.len()))
        }
    }
}

/// Of equals, the first.
fn best(first: &Number, rest: &[Number], wanted: Ordering) -> Number {
    let better = |best, next| {
        if Number::compare(next, best) == wanted {
            next
        } else {
            best
        }
    };
    rest.iter().fold(first, better).clone()
}

fn logarithm(x: &Number) -> Outcome {
    match (x, x.to_float()) {
        (_, Ok(x)) if x > 0.0 => Ok(Float(x.ln())),
        (Int(huge), Err(_)) if huge.is_positive() => {
            let bits = huge.bits();
            let fraction = x.apply(Operator::Divide, &Int(BigInt::from(1) << bits))?;
            Ok(Float(fraction.to_float()?.ln() + LN_2 * bits as f64))
        }
        _ => Err("Only a positive number has a logarithm.".into()),
    }
}

/// Rounds the exact value, with a tie going to the even digit.
fn round(x: &Number, places: &BigInt) -> Outcome {
    if !places.is_negative() {
        // No float has more decimals than this.
        let places = places.to_usize().filter(|places| *places < 1075);
        return Ok(match (x, places) {
            (Float(x), Some(places)) => Float(format!("{x:.places$}").parse().unwrap_or(*x)),
            _ => x.clone(),
        });
    }
    // A step beyond every integer gives 0, as any larger one would.
    let zeros = (-places).to_u64().unwrap_or(u64::MAX).min(MAX_BITS / 3);
    let step = BigInt::from(10).pow(zeros as u32);
    match x {
        Int(x) => Number::int(nearest(x, &step) * step),
        Float(x) => {
            // Any fraction breaks a tie as a half would.
            let half = u8::from(!x.fract().is_zero());
            let doubled = truncated(x.abs()) * 2_u8 + half;
            let rounded = nearest(&doubled, &(&step * 2_u8)) * step;
            Ok(Float(Int(rounded).to_float()?.copysign(*x)))
        }
    }
}
