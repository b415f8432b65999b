//! Decodes into a type that the schema was not derived from, and so says nothing of.

use serde::Deserialize;
use serde::de::Error as _;
use serde_json::{Deserializer, Error};

use super::messages::{is_out_of_range, wants_to_borrow};
use crate::json::lexer::{number_end, string_end};
use crate::schema::{Decimal, Float, is_integer_token};

/// Any number of this many characters survives in a `serde_json::Value`, unless it has an exponent.
const ALWAYS_HELD: usize = 15;

/// As `serde_json::from_str`, but `5.0` is an integer, and no long integer turns into a float near it.
pub(crate) fn decode_exactly<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    let decoded = refuse_rounding::<T>(text).and_then(|()| serde_json::from_str(text));
    decoded.or_else(|error| {
        let Some(plain) = respell_numbers(text, plain_integer) else {
            return Err(error);
        };
        refuse_rounding::<T>(&plain)?;
        // A type that borrows cannot be given the copy, which is no fault of the arguments.
        decode_copy(&plain).map_err(|again| {
            if wants_to_borrow(&again) {
                error
            } else {
                again
            }
        })
    })
}

/// Asks `T` whether it would round: only what makes a float of a number objects to `1e999` in its place.
fn refuse_rounding<'a, T: Deserialize<'a>>(text: &str) -> Result<(), Error> {
    let error =
        respell_numbers(text, too_large_if_lossy).and_then(|it| decode_copy::<T>(&it).err());
    match error {
        Some(error) if is_out_of_range(&error) => Err(Error::custom(
            "expected a number within the range and precision of a float",
        )),
        _ => Ok(()),
    }
}

fn decode_copy<'a, T: Deserialize<'a>>(text: &str) -> Result<T, Error> {
    T::deserialize(&mut Deserializer::from_reader(text.as_bytes()))
}

fn too_large_if_lossy(token: &str) -> Option<String> {
    let is_short = token.len() <= ALWAYS_HELD && !token.contains(['e', 'E']);
    (!is_short && !Float::Flexible.holds(token)).then(|| "1e999".to_owned())
}

fn plain_integer(token: &str) -> Option<String> {
    let number = Decimal::new(token);
    // A float beside the integer would lose the sign of its zero.
    let keep = is_integer_token(token) || number.is_zero() && token.starts_with('-');
    if keep || Decimal::is_rounded(token) {
        return None;
    }
    number.to_integer_token()
}

/// JSON text, or the start of it, with the numbers that `respell` changes. `None` if it changes none.
fn respell_numbers(text: &str, respell: fn(&str) -> Option<String>) -> Option<String> {
    let bytes = text.as_bytes();
    let (mut out, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(byte) = bytes.get(at) {
        at = match byte {
            b'"' => string_end(bytes, at)?.0,
            b'-' | b'0'..=b'9' => {
                let end = number_end(bytes, at)?;
                if let Some(token) = respell(&text[at..end]) {
                    out.extend([&text[copied..at], &token]);
                    copied = end;
                }
                end
            }
            _ => at + 1,
        };
    }
    (copied > 0).then(|| out + &text[copied..])
}
