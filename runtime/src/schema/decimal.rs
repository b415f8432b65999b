//! Exact arithmetic on JSON number tokens, so that no verdict depends on rounding.

use std::cmp::Ordering;

/// No Rust integer has more digits than this.
const MAX_INTEGER_DIGITS: i64 = 39;

/// A number as `0.digits × 10^point`, with no zeros at either end of the digits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimal<'a> {
    negative: bool,
    /// The digits are in two pieces because the token's decimal point may lie between them.
    head: &'a str,
    tail: &'a str,
    point: i64,
}

impl<'a> Decimal<'a> {
    /// Reads a valid JSON number token.
    pub(crate) fn new(token: &'a str) -> Self {
        let unsigned = token.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let huge = if exponent.starts_with('-') {
            i64::MIN
        } else {
            i64::MAX
        };
        let exponent = exponent
            .parse()
            .unwrap_or(huge)
            .clamp(i64::MIN / 4, i64::MAX / 4);

        let mut head = whole.trim_start_matches('0');
        let mut tail = fraction;
        let mut point = exponent + head.len() as i64;
        if head.is_empty() {
            tail = fraction.trim_start_matches('0');
            point -= (fraction.len() - tail.len()) as i64;
        }
        tail = tail.trim_end_matches('0');
        if tail.is_empty() {
            head = head.trim_end_matches('0');
        }
        let zero = head.is_empty() && tail.is_empty();
        Self {
            negative: token.starts_with('-') && !zero,
            head,
            tail,
            point: if zero { 0 } else { point },
        }
    }

    pub(crate) fn is_zero(self) -> bool {
        self.digit_count() == 0
    }

    pub(crate) fn is_whole(self) -> bool {
        self.scale() >= 0
    }

    /// The number in plain digits, if it is whole and short enough for some Rust integer.
    pub(crate) fn to_integer_token(self) -> Option<String> {
        if self.is_zero() {
            return Some("0".to_owned());
        }
        (self.is_whole() && self.point <= MAX_INTEGER_DIGITS).then(|| {
            let zeros = "0".repeat(self.scale() as usize);
            format!("{}{}{}{zeros}", self.sign(), self.head, self.tail)
        })
    }

    /// Whether this whole number shows that it has been through an `f64`, which lost its last digits.
    ///
    /// Beyond 2^53 an `f64` prints as 16 or 17 digits, which an exponent or zeros then fill out.
    pub(crate) fn is_rounded(token: &str) -> bool {
        let number = Decimal::new(token);
        let Ok(nearest) = token.parse::<f64>() else {
            return false;
        };
        let is_as_printed = || {
            Decimal::new(&format!("{nearest:e}"))
                .compare(number)
                .is_eq()
        };
        nearest.abs() > 9_007_199_254_740_992.0
            && matches!(number.digit_count(), 16 | 17)
            && match number.scale() {
                ..0 => false,
                0 => token.contains(['e', 'E']) && is_as_printed(),
                1.. => !is_integer_token(token) || is_as_printed(),
            }
    }

    /// One spelling for all tokens of equal value.
    pub(crate) fn canonical(self) -> String {
        format!("{}0.{}{}e{}", self.sign(), self.head, self.tail, self.point)
    }

    /// The significant digits as an integer, if there are few enough to divide by.
    pub(crate) fn significand(self) -> Option<u64> {
        self.digits().try_fold(0u64, |sum, digit| {
            sum.checked_mul(10)?.checked_add(digit.into())
        })
    }

    /// False if `divisor` is zero or has no [`significand`](Self::significand).
    pub(crate) fn is_multiple_of(self, divisor: Decimal<'_>) -> bool {
        let Some(modulus @ 1..) = divisor.significand().map(u128::from) else {
            return false;
        };
        let zeros = self.scale() - divisor.scale();
        // A 64-bit modulus has at most 64 factors of 2 or 5, so further zeros change nothing.
        let padded = self.digits().chain((0..zeros.min(64)).map(|_| 0));
        self.is_zero()
            || zeros >= 0
                && padded.fold(0, |rest, digit| (rest * 10 + u128::from(digit)) % modulus) == 0
    }

    pub(crate) fn compare(self, other: Decimal<'_>) -> Ordering {
        let size = (!self.is_zero(), self.point)
            .cmp(&(!other.is_zero(), other.point))
            .then_with(|| self.digits().cmp(other.digits()));
        match (self.negative, other.negative) {
            (false, false) => size,
            (true, true) => size.reverse(),
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
        }
    }

    fn digits(self) -> impl Iterator<Item = u8> {
        self.head
            .bytes()
            .chain(self.tail.bytes())
            .map(|digit| digit - b'0')
    }

    fn digit_count(self) -> i64 {
        (self.head.len() + self.tail.len()) as i64
    }

    /// The power of ten of the last digit.
    fn scale(self) -> i64 {
        self.point - self.digit_count()
    }

    fn sign(self) -> &'static str {
        if self.negative { "-" } else { "" }
    }
}

/// Whether a token is spelt the way serde wants an integer: no point, no exponent, and not `-0`.
pub(crate) fn is_integer_token(token: &str) -> bool {
    token != "-0" && !token.contains(['.', 'e', 'E'])
}

/// The Rust type that a number which is not an integer's ends up in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Float {
    Single,
    Double,
    /// A `serde_json::Number`: a 64-bit integer if it fits, and otherwise an `f64`.
    Flexible,
}

impl Float {
    /// Whether the token arrives as itself. A fraction may take the nearest float, as `0.1` must;
    /// but nothing may become infinite or zero, nor a whole number that was written out another.
    pub(crate) fn holds(self, token: &str) -> bool {
        if self == Self::Flexible && (token.parse::<i64>().is_ok() || token.parse::<u64>().is_ok())
        {
            return true;
        }
        let nearest = match self {
            Self::Single => token.parse::<f32>().map(f64::from),
            Self::Double | Self::Flexible => token.parse(),
        };
        let number = Decimal::new(token);
        let Some(nearest) = nearest.ok().filter(|nearest| nearest.is_finite()) else {
            return false;
        };
        if nearest == 0.0 {
            return number.is_zero();
        }
        if !number.is_whole() || token.contains(['e', 'E']) || nearest.abs() < 16_777_216.0 {
            return true;
        }
        let shortest = match self {
            Self::Single => format!("{:e}", nearest as f32),
            Self::Double | Self::Flexible => format!("{nearest:e}"),
        };
        [shortest, format!("{nearest:.0}")]
            .iter()
            .any(|spelling| Decimal::new(spelling).compare(number).is_eq())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_ordered_by_value() {
        let ascending = [
            "-1e99999999999999999999",
            "-10.5",
            "-1e-400",
            "0",
            "1e-400",
            "0.01",
            "0.1",
            "1",
            "9007199254740992",
            "9007199254740993",
            "1e400",
        ];
        for (i, left) in ascending.iter().enumerate() {
            for (j, right) in ascending.iter().enumerate() {
                assert_eq!(
                    Decimal::new(left).compare(Decimal::new(right)),
                    i.cmp(&j),
                    "{left} {right}"
                );
            }
        }
    }

    #[test]
    fn whole_numbers_get_plain_digits() {
        for (token, plain) in [
            ("5.0", Some("5")),
            ("-1.20E+2", Some("-120")),
            ("-0.0", Some("0")),
            ("0.0300e2", Some("3")),
            ("9007199254740993.0", Some("9007199254740993")),
            ("1.0000000000000000001", None),
            ("1e999999999", None),
        ] {
            assert_eq!(Decimal::new(token).to_integer_token().as_deref(), plain);
        }
    }

    #[test]
    fn multiples_are_exact() {
        for (number, divisor, expected) in [
            ("19.99", "0.01", true),
            ("0.3", "0.1", true),
            ("0", "700", true),
            ("1e400", "8", true),
            ("1e400", "3", false),
            ("0.35", "0.1", false),
            ("10", "100", false),
        ] {
            assert_eq!(
                Decimal::new(number).is_multiple_of(Decimal::new(divisor)),
                expected,
                "{number}"
            );
        }
    }

    #[test]
    fn floats_hold_only_what_they_do_not_change() {
        for (float, token, expected) in [
            (Float::Single, "0.1", true),
            (Float::Single, "16777217", false),
            (Float::Single, "1e60", false),
            (Float::Single, "1e-60", false),
            (Float::Double, "9007199254740993", false),
            (Float::Double, "100000000000000000000000", true),
            (Float::Flexible, "9007199254740993", true),
            (Float::Flexible, "18446744073709551617", false),
        ] {
            assert_eq!(float.holds(token), expected, "{float:?} {token}");
        }
    }
}
