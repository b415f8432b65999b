//! `Redactor`: takes secrets out of text.

mod formats;

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;

use crate::json::{Json, write_string};
use crate::sort::sort_by_key;

const MARK: &str = "[redacted]";
/// Fewer bytes of a secret's beginning may be chance.
const LEAST_CLIPPED: usize = 8;
/// No quotation is this long, and the bound keeps the search linear.
const MOST_CLIPPED: usize = 512;

/// Takes secrets out of results, errors and events.
///
/// It knows the common formats of API keys and tokens, private keys, bearer tokens and passwords in
/// URLs. It goes by their shape and never by how random they look, so ids and hashes survive; register
/// any secret of another shape. Media is not searched.
///
/// ```
/// use tooldef::guard::Redactor;
///
/// let redactor = Redactor::new().secret("hunter2");
/// assert_eq!(redactor.redact("postgres://app:s3cret@db/shop, hunter2"), "postgres://app:[redacted]@db/shop, [redacted]");
/// let builder = tooldef::ToolManager::builder().redact(redactor);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Redactor {
    spellings: Vec<String>,
}

impl Redactor {
    /// A redactor for the common key formats.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also hides this value: as it is, escaped as in JSON, and percent-encoded. An empty one is ignored.
    pub fn secret(mut self, value: impl Into<String>) -> Self {
        let value = value.into();
        let mut quoted = String::new();
        write_string(&value, &mut quoted);
        for spelling in [
            quoted[1..quoted.len() - 1].to_owned(),
            percent_encoded(&value),
            value,
        ] {
            if !spelling.is_empty() && !self.spellings.contains(&spelling) {
                self.spellings.push(spelling);
            }
        }
        self
    }

    /// The text with `[redacted]` in place of each secret.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let registered = self
            .spellings
            .iter()
            .flat_map(|secret| text.match_indices(secret.as_str()));
        let mut found: Vec<Range<usize>> = registered
            .map(|(start, secret)| start..start + secret.len())
            .chain(self.clipped(text))
            .chain(formats::find(text))
            .collect();
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        sort_by_key(&mut found, &|range| range.start);
        let (mut clean, mut done) = (String::new(), 0);
        for range in found {
            if range.start >= done {
                clean.push_str(&text[done..range.start]);
                clean.push_str(MARK);
            }
            done = done.max(range.end);
        }
        Cow::Owned(clean + &text[done..])
    }

    /// Where a registered secret begins and is cut short by an ellipsis, as a refusal quotes it.
    fn clipped(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        text.match_indices('…').flat_map(move |(end, _)| {
            self.spellings.iter().filter_map(move |secret| {
                let mut lengths = (LEAST_CLIPPED..secret.len().min(MOST_CLIPPED)).rev();
                let length = lengths.find(|length| {
                    secret
                        .get(..*length)
                        .is_some_and(|start| text[..end].ends_with(start))
                })?;
                Some(end - length..end)
            })
        })
    }

    /// The same for JSON text, which stays JSON, and whose escapes hide nothing.
    pub(crate) fn redact_json<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let plain = self.redact(text);
        if matches!(plain, Cow::Borrowed(_)) && !text.contains('\\') {
            return plain;
        }
        let Ok(mut json) = Json::parse(text) else {
            return plain;
        };
        if self.redact_tree(&mut json) {
            Cow::Owned(json.to_string())
        } else {
            Cow::Borrowed(text)
        }
    }

    fn redact_tree(&self, json: &mut Json) -> bool {
        match json {
            Json::Null | Json::Bool(_) => false,
            Json::String(text) => self.redact_in_place(text),
            Json::Number(token) => {
                let mut text = token.to_string();
                self.redact_in_place(&mut text)
                    .then(|| *json = Json::String(text))
                    .is_some()
            }
            Json::Array(items) => items
                .iter_mut()
                .fold(false, |changed, item| self.redact_tree(item) | changed),
            Json::Object(members) => members.0.iter_mut().fold(false, |changed, (key, value)| {
                self.redact_in_place(key) | self.redact_tree(value) | changed
            }),
        }
    }

    fn redact_in_place(&self, text: &mut String) -> bool {
        let Cow::Owned(clean) = self.redact(text) else {
            return false;
        };
        *text = clean;
        true
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

fn percent_encoded(text: &str) -> String {
    text.bytes().fold(String::new(), |mut encoded, byte| {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}
