//! Python's `int` and `float`, and its operators on them.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

/// No operation on integers of this size takes long, and their digits fit in a result.
pub(super) const MAX_BITS: u64 = 1 << 16;

const TOO_MANY_DIGITS: &str = "An integer would be 2**65536 or more, which is too large. Its logarithm can be computed instead, as in `n * log(x, 10)` for `x ** n`.";
const OUT_OF_RANGE: &str = "A value is beyond 1.8e308, too large for a float.";
const BY_ZERO: &str = "Cannot divide by zero.";

/// The error is a message for the model.
pub(super) type Outcome<T = Number> = Result<T, String>;

/// An integer within [`MAX_BITS`], or a finite float.
#[derive(Clone, Debug)]
pub(super) enum Number {
    Int(BigInt),
    Float(f64),
}

use Number::{Float, Int};

#[derive(Clone, Copy)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Number {
    pub(super) fn int(value: BigInt) -> Outcome {
        if value.bits() > MAX_BITS {
            return Err(TOO_MANY_DIGITS.into());
        }
        Ok(Int(value))
    }

    pub(super) fn float(value: f64) -> Outcome {
        finite(value).map(Float)
    }

    pub(super) fn to_float(&self) -> Outcome<f64> {
        match self {
            Int(value) => finite(value.to_f64().unwrap_or(f64::INFINITY)),
            Float(value) => Ok(*value),
        }
    }

    pub(super) fn negated(self) -> Self {
        match self {
            Int(value) => Int(-value),
            Float(value) => Float(-value),
        }
    }

    /// Exact, also between a float and an integer that no float can hold.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let parts = |number: &Self| match number {
            Int(value) => (value.clone(), 0.0),
            Float(value) => (truncated(*value), value.fract()),
        };
        let ordering = parts(self).partial_cmp(&parts(other));
        ordering.unwrap_or(Ordering::Equal)
    }

    pub(super) fn apply(&self, operator: Operator, right: &Self) -> Outcome {
        match (self, right) {
            (Int(left), Int(right)) => on_integers(left, operator, right),
            _ => on_floats(self.to_float()?, operator, right.to_float()?),
        }
    }
}

pub(super) fn truncated(value: f64) -> BigInt {
    BigInt::from_f64(value).unwrap_or_default()
}

fn finite(value: f64) -> Outcome<f64> {
    if value.is_finite() {
        Ok(value)
    } else {
        Err(OUT_OF_RANGE.into())
    }
}

fn on_integers(a: &BigInt, operator: Operator, b: &BigInt) -> Outcome {
    use Operator::*;
    Number::int(match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide | FloorDivide | Remainder if b.is_zero() => return Err(BY_ZERO.into()),
        Divide => return Number::float(ratio(a, b)),
        FloorDivide => a.div_floor(b),
        Remainder => a.mod_floor(b),
        Power if b.is_negative() => {
            let [a, b] = [a, b].map(|value| Int(value.clone()).to_float());
            return on_floats(a?, Power, b?);
        }
        Power => power(a, b)?,
    })
}

/// Refuses a result that is too large before computing it.
fn power(base: &BigInt, exponent: &BigInt) -> Outcome<BigInt> {
    if base.bits() <= 1 && !exponent.is_zero() {
        return Ok(base.pow(if exponent.is_odd() { 1 } else { 2 }));
    }
    let fits = |exponent: &u32| base.bits().saturating_sub(1) * u64::from(*exponent) <= MAX_BITS;
    let exponent = exponent.to_u32().filter(fits).ok_or(TOO_MANY_DIGITS)?;
    Ok(base.pow(exponent))
}

/// The float nearest to `a / b`, even if neither fits a float.
fn ratio(a: &BigInt, b: &BigInt) -> f64 {
    let sign = if a.is_negative() == b.is_negative() {
        1.0
    } else {
        -1.0
    };
    let (a, b) = (a.abs(), b.abs());
    let scaled = |by: i64| {
        if by >= 0 {
            (a.clone(), &b << by)
        } else {
            (&a << -by, b.clone())
        }
    };
    // The quotient is below 2**magnitude, and at least half that.
    let guess = a.bits() as i64 - b.bits() as i64;
    let (top, bottom) = scaled(guess);
    let magnitude = guess + i64::from(top >= bottom);
    // The place of the result's last bit, which for the smallest floats is fixed.
    let unit = magnitude.max(f64::MIN_EXP.into()) - i64::from(f64::MANTISSA_DIGITS);
    let (top, bottom) = scaled(unit);
    let digits = nearest(&top, &bottom).to_f64().unwrap_or(f64::INFINITY);
    // In two steps, since 2**unit itself may be too small for `powi`.
    let half = (unit / 2) as i32;
    sign * digits * 2_f64.powi(half) * 2_f64.powi(unit as i32 - half)
}

/// The integer nearest to `a / b` for a positive `b`; of two, the even one.
pub(super) fn nearest(a: &BigInt, b: &BigInt) -> BigInt {
    let (quotient, remainder) = a.div_mod_floor(b);
    match (remainder * 2_u8).cmp(b) {
        Ordering::Less => quotient,
        Ordering::Equal if quotient.is_even() => quotient,
        _ => quotient + 1,
    }
}

fn on_floats(a: f64, operator: Operator, b: f64) -> Outcome {
    use Operator::*;
    Number::float(match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide | FloorDivide | Remainder if b == 0.0 => return Err(BY_ZERO.into()),
        Divide => a / b,
        FloorDivide => floor_division(a, b).0,
        Remainder => floor_division(a, b).1,
        Power if a == 0.0 && b < 0.0 => return Err("Zero has no negative power.".into()),
        Power if a < 0.0 && b.fract() != 0.0 => {
            return Err("A fractional power of a negative number is not a real number.".into());
        }
        Power => a.powf(b),
    })
}

/// The quotient and the remainder, which has the sign of `b`.
fn floor_division(a: f64, b: f64) -> (f64, f64) {
    let mut remainder = a % b;
    let mut quotient = (a - remainder) / b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) {
        remainder += b;
        quotient -= 1.0;
    }
    // The quotient is whole but for rounding errors.
    let below = quotient.floor();
    let whole = if quotient - below > 0.5 {
        below + 1.0
    } else {
        below
    };
    (whole.copysign(a / b), remainder.copysign(b))
}

/// As Python's `repr`.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Int(value) => return value.fmt(f),
            Float(value) => shortest(*value),
        };
        match text.split_once('e') {
            Some((digits, exponent)) => match exponent.strip_prefix('-') {
                Some(exponent) => write!(f, "{digits}e-{exponent:0>2}"),
                None => write!(f, "{digits}e+{exponent}"),
            },
            None => f.write_str(&text),
        }
    }
}

/// The fewest digits that read back as `value`. Of two that are as near, Rust takes the larger and
/// Python the even one, as Rust does when it is told how many digits to write.
fn shortest(value: f64) -> String {
    let text = format!("{value:?}");
    let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
    let even = match fraction.find('e') {
        Some(places) => format!("{value:.places$e}"),
        None => format!("{value:.0$}", fraction.len()),
    };
    if even.len() == text.len() && even.parse() == Ok(value) {
        even
    } else {
        text
    }
}
