//! Tool names and call ids: cheap to copy, and in a form that every provider accepts.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

const MAX_PORTABLE_LENGTH: usize = 64;

/// A tool's or a parameter's name, which can be copied into every result without allocating.
#[derive(Clone)]
pub(crate) enum Name {
    Static(&'static str),
    /// A thin pointer, which keeps a name at two words.
    Shared(Arc<String>),
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Static(text) => text,
            Self::Shared(text) => text,
        }
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::Shared(text.to_owned().into())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// A call's id, which is as cheap to copy.
#[derive(Clone)]
pub(crate) enum CallId {
    Shared(Arc<str>),
    Generated(Id),
}

/// Nine bytes in two words, which are quicker to write and copy than an array of nine.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(crate) struct Id([[u8; 8]; 2]);

impl CallId {
    /// A random call id of nine letters and digits, the one shape that every provider accepts.
    #[inline]
    pub(crate) fn fresh() -> Self {
        // Five bits of each byte become `a` to `z` or `2` to `7`, all eight at once.
        const EACH: u64 = u64::MAX / 255;
        let bits = fastrand::u64(..);
        let values = bits & (31 * EACH);
        let digits = ((values + 6 * EACH) >> 5) & EACH;
        let ascii = values + u64::from(b'a') * EACH - digits * u64::from(b'a' + 26 - b'2');
        let ninth = u64::from(b'a') + (bits >> 61);
        Self::Generated(Id([ascii.to_le_bytes(), ninth.to_le_bytes()]))
    }
}

impl Deref for CallId {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Shared(text) => text,
            Self::Generated(id) => str::from_utf8(&id.0.as_flattened()[..9]).unwrap_or_default(),
        }
    }
}

impl From<&str> for CallId {
    fn from(text: &str) -> Self {
        Self::Shared(text.into())
    }
}

impl PartialEq for CallId {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for CallId {}

impl fmt::Debug for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// Whether every provider accepts the name: `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
pub(super) const fn is_portable(name: &str) -> bool {
    let mut rest = name.as_bytes();
    let starts_well = matches!(rest, [b'A'..=b'Z' | b'a'..=b'z' | b'_', ..]);
    while let [first, others @ ..] = rest
        && is_allowed(*first as char)
    {
        rest = others;
    }
    starts_well && rest.is_empty() && name.len() <= MAX_PORTABLE_LENGTH
}

const fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// A tool's name as every provider accepts it.
///
/// Any other name gets a hash of itself as a suffix, so the result depends on no other tool.
/// Saved histories hold these names: the mapping must never change.
pub(crate) fn portable_name(name: &str) -> Cow<'_, str> {
    if is_portable(name) {
        return Cow::Borrowed(name);
    }
    let lead = name
        .starts_with(|c: char| c.is_ascii_digit() || c == '-')
        .then_some('_');
    let letters = name.chars().map(|c| if is_allowed(c) { c } else { '_' });
    let stem: String = lead
        .into_iter()
        .chain(letters)
        .take(MAX_PORTABLE_LENGTH - 9)
        .collect();
    let fnv1a = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    });
    Cow::Owned(format!("{stem}_{fnv1a:08x}"))
}

#[cfg(test)]
mod tests {
    use super::{CallId, portable_name};

    #[test]
    fn fresh_ids_use_every_letter_and_six_digits() {
        fastrand::seed(3);
        let ids: Vec<_> = (0..200).map(|_| CallId::fresh()).collect();
        assert!(ids.iter().all(|id| id.len() == 9));
        let used: std::collections::BTreeSet<_> = ids.iter().flat_map(|id| id.chars()).collect();
        assert_eq!(String::from_iter(used), "234567abcdefghijklmnopqrstuvwxyz");
    }

    #[test]
    fn portable_names_are_valid_and_tell_similar_names_apart() {
        assert_eq!(portable_name("get-weather_2"), "get-weather_2");
        let long = "x".repeat(70);
        let names = ["a.b", "a/b", "9lives", "-x", "天気", &long, &long[1..]]
            .map(|name| portable_name(name).into_owned());
        for (index, name) in names.iter().enumerate() {
            assert_eq!(portable_name(name), *name, "valid, so left alone");
            assert!(!names[..index].contains(name));
        }
    }
}
