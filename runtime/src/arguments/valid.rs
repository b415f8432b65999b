//! Arguments that passed, and where each one is in their text.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::ops::Range;

use super::repair_kind::Repair;
use crate::json::lexer::{skip_space, string_end, value_end};
use crate::json::write_string;

const INLINE_SPANS: usize = 8;

/// Arguments that passed: one JSON object, each member ready for `serde_json::from_str`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Valid<'a> {
    text: Cow<'a, str>,
    spans: [Span; INLINE_SPANS],
    inline: usize,
    /// What most calls do not have, kept apart so that this type is cheap to make and move.
    rare: Option<Box<Rare>>,
}

#[derive(Clone, Debug, Default)]
struct Rare {
    spans: Vec<Span>,
    repairs: Vec<Repair>,
    /// The decoded name of each member whose key holds an escape.
    escaped: Vec<(String, Span)>,
}

/// Where a top-level member is. The limit on the text's size keeps offsets within 32 bits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    /// Inside the quotes.
    key: (u32, u32),
    value: (u32, u32),
    /// The value, if the scanner read it as a small integer.
    integer: Option<NonZeroU32>,
}

impl Span {
    #[inline]
    fn key(self) -> Range<usize> {
        self.key.0 as usize..self.key.1 as usize
    }

    #[inline]
    fn value(self) -> Range<usize> {
        self.value.0 as usize..self.value.1 as usize
    }
}

impl<'a> Valid<'a> {
    /// Gives a default value its text, with no members recorded yet.
    #[inline]
    pub(super) fn set_text(&mut self, text: &'a str) {
        self.text = Cow::Borrowed(text);
    }

    /// With no members recorded yet.
    #[inline]
    pub(super) fn unindexed(text: Cow<'a, str>) -> Self {
        Self {
            text,
            spans: [Span::default(); INLINE_SPANS],
            inline: 0,
            rare: None,
        }
    }

    /// Finds the members of `text`, which is a JSON object.
    pub(super) fn new(text: Cow<'a, str>, repairs: Vec<Repair>) -> Self {
        let mut valid = Self::unindexed(text);
        if !repairs.is_empty() {
            valid.rare.get_or_insert_default().repairs = repairs;
        }
        let mut at = skip_space(valid.text.as_bytes(), 0);
        while let Some(end) = valid.index_member(at + 1) {
            at = skip_space(valid.text.as_bytes(), end);
        }
        valid
    }

    /// Records the member at `at`, if there is one, and returns its end.
    fn index_member(&mut self, at: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let quote = Some(skip_space(bytes, at)).filter(|&at| bytes.get(at) == Some(&b'"'))?;
        let (key_end, escaped) = string_end(bytes, quote)?;
        let start = skip_space(bytes, skip_space(bytes, key_end) + 1);
        let end = value_end(bytes, start)?;
        let span = self.push(quote + 1..key_end - 1, start..end, None);
        if escaped {
            let name = serde_json::from_str(&self.text[quote..key_end]).ok()?;
            self.rare.get_or_insert_default().escaped.push((name, span));
        }
        Some(end)
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        key: Range<usize>,
        value: Range<usize>,
        integer: Option<NonZeroU32>,
    ) -> Span {
        let span = Span {
            key: (key.start as u32, key.end as u32),
            value: (value.start as u32, value.end as u32),
            integer,
        };
        match self.spans.get_mut(self.inline) {
            Some(slot) => {
                *slot = span;
                self.inline += 1;
            }
            None => self.overflow(span),
        }
        span
    }

    #[cold]
    fn overflow(&mut self, span: Span) {
        self.rare.get_or_insert_default().spans.push(span);
    }

    #[inline]
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The raw text of a top-level member's value.
    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.text.get(self.find(name)?.value())
    }

    /// The same, unless the value has been read as a small integer and `take` makes something of that.
    #[inline]
    pub(crate) fn integer_or_text<T>(
        &self,
        name: &str,
        take: impl FnOnce(u32) -> Option<T>,
    ) -> Result<T, Option<&str>> {
        let span = self.find(name).ok_or(None)?;
        let taken = span.integer.and_then(|integer| take(integer.get()));
        taken.ok_or_else(|| self.text.get(span.value()))
    }

    #[inline]
    fn find(&self, name: &str) -> Option<&Span> {
        match &self.rare {
            None => self
                .spans
                .get(..self.inline)?
                .iter()
                .find(|span| self.is_spelt(span, name)),
            Some(rare) => self.find_rare(rare, name),
        }
    }

    #[inline]
    fn is_spelt(&self, span: &Span, name: &str) -> bool {
        self.text.as_bytes().get(span.key()) == Some(name.as_bytes())
    }

    #[cold]
    fn find_rare<'s>(&'s self, rare: &'s Rare, name: &str) -> Option<&'s Span> {
        let escaped = rare
            .escaped
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, span)| span);
        escaped.or_else(|| {
            self.all_spans()
                .find(|span| self.is_spelt(span, name) && !name.contains('\\'))
        })
    }

    fn all_spans(&self) -> impl Iterator<Item = &Span> {
        self.spans[..self.inline]
            .iter()
            .chain(self.rare.iter().flat_map(|rare| &rare.spans))
    }

    /// The object without these members.
    pub(crate) fn without(&self, names: &[&str]) -> String {
        let dropped: Vec<_> = names
            .iter()
            .filter_map(|name| self.get(name))
            .map(str::as_ptr)
            .collect();
        let mut rest = String::from("{");
        for span in self
            .all_spans()
            .filter(|span| !dropped.contains(&self.text[span.value()].as_ptr()))
        {
            rest.push_str(if rest.len() > 1 { "," } else { "" });
            rest.push_str(&self.text[span.key().start - 1..span.value().end]);
        }
        rest + "}"
    }

    #[inline]
    pub(crate) fn repairs(&self) -> &[Repair] {
        self.rare.as_ref().map_or(&[], |rare| &rare.repairs)
    }

    pub(crate) fn into_owned(mut self) -> Valid<'static> {
        self.take_owned()
    }

    /// The same, with one copy of this large type in place of three. What is left is of no use.
    #[inline(always)]
    pub(crate) fn take_owned(&mut self) -> Valid<'static> {
        Valid {
            text: Cow::Owned(std::mem::take(&mut self.text).into_owned()),
            spans: self.spans,
            inline: self.inline,
            rare: self.rare.take(),
        }
    }

    /// Appends a member that is not there yet. `json` is not checked.
    pub(crate) fn with_member(mut self, name: &str, json: &str) -> Self {
        let text = self.text.to_mut();
        text.truncate(text.rfind('}').unwrap_or(0));
        text.push_str(if self.inline > 0 { "," } else { "" });
        let at = text.len();
        write_string(name, text);
        text.extend([":", json, "}"]);
        self.index_member(at);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_found_added_and_left_out() {
        let text = r#" { "a" : [1, "]"] , "\u0062":{"a":null}, "c":-1e3 } "#;
        let valid = Valid::new(text.into(), Vec::new()).with_member("d\"", "true");
        assert_eq!(valid.get("a"), Some(r#"[1, "]"]"#));
        assert_eq!(valid.get("b"), Some(r#"{"a":null}"#));
        assert_eq!(valid.get("d\""), Some("true"));
        assert_eq!(valid.get(r"\u0062"), None);
        assert_eq!(valid.without(&["a", "b", "z"]), r#"{"c":-1e3,"d\"":true}"#);
    }

    #[test]
    fn there_may_be_more_members_than_inline_spans() {
        let empty = Valid::new("{ }".into(), Vec::new());
        let valid = (0..20).fold(empty, |valid, n| {
            valid.with_member(&format!("k{n}"), &n.to_string())
        });
        let valid = Valid::new(valid.text().into(), Vec::new()).into_owned();
        for n in 0..20 {
            assert_eq!(valid.get(&format!("k{n}")), Some(n.to_string().as_str()));
        }
    }
}
