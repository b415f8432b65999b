//! The arguments of one streamed call, whose pieces may be fragments or all of them so far.

use std::sync::OnceLock;

use crate::format::stream::repeats::{canonical_object, is_part_of};
use crate::format::text::Balance;
use crate::json::Json;

#[derive(Default)]
pub(super) struct Arguments {
    text: String,
    balance: Balance,
    /// The pieces end to end, while each has begun with `text`. In `{"a":{"a":1}}` a fragment does so too.
    joined: Option<String>,
    canonical: OnceLock<Option<String>>,
}

impl Arguments {
    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.balance.is_closed()
    }

    /// Whether they are whole, and `piece` is the same value again.
    pub(super) fn are_repeated_by(&self, piece: &str) -> bool {
        let own = || {
            self.canonical
                .get_or_init(|| canonical_object(&self.text))
                .as_ref()
        };
        (self.is_closed() || self.text.starts_with('"'))
            && (piece == self.text
                || canonical_object(piece).is_some_and(|value| own() == Some(&value)))
    }

    /// Gives way to `piece` if they are whole, and it holds all of them and more.
    pub(super) fn grow_to(&mut self, piece: &str) -> bool {
        let grows = self.is_closed()
            && self.text != "{}"
            && piece.len() > self.text.len()
            && is_part_of(&self.text, piece);
        if grows {
            *self = Self::default();
            self.add(piece);
        }
        grows
    }

    /// Returns the part of the piece that is new.
    pub(super) fn add<'a>(&mut self, mut piece: &'a str) -> &'a str {
        // A server may open a call with an empty object, and send the real arguments after it.
        if self.text == "{}" && piece.trim_start().starts_with('{') {
            *self = Self::default();
        }
        if piece.is_empty() {
            return piece;
        }
        if let Some(new) = piece.strip_prefix(&self.text)
            && self.text.contains('{')
        {
            self.joined
                .get_or_insert_with(|| self.text.clone())
                .push_str(piece);
            piece = new;
        } else if let Some(joined) = self.joined.take() {
            *self = Self::default();
            self.add(&joined);
        }
        self.balance.feed(piece);
        self.text.push_str(piece);
        piece
    }

    pub(super) fn finish(self) -> String {
        self.joined
            .filter(|joined| Json::parse(joined).is_ok())
            .unwrap_or(self.text)
    }
}
