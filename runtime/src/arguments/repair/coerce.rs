//! Reads one value as the type that its schema asks for, where that has one reading and loses nothing.

use std::collections::HashMap;

use super::syntax::parse;
use crate::arguments::options::Options;
use crate::arguments::refusal::Faults;
use crate::arguments::repair_kind::RepairKind;
use crate::arguments::serde_probe::{Aliases, Location};
use crate::arguments::spelling::fold;
use crate::arguments::validate::Validator;
use crate::arguments::value::{Data, Identity, Value};
use crate::json::Json;
use crate::json::lexer::is_number;
use crate::schema::{Decimal, Kinds, Node, NodeId, Rules, is_integer_token};

/// What a list's items may have been joined with.
const SEPARATORS: [char; 10] = [',', ';', '|', '\n', '\r', '\t', '，', '、', '；', '،'];

pub(super) struct Coercer<'a> {
    validator: &'a Validator<'a>,
    rules: &'a Rules,
    aliases: &'a Aliases<'a>,
    options: &'a Options,
    /// The JSON inside strings. Each entry holds the string whose address is its key.
    decoded: HashMap<Identity, (Value, Option<Value>)>,
}

impl<'a> Coercer<'a> {
    pub(super) fn new(
        validator: &'a Validator<'a>,
        aliases: &'a Aliases<'a>,
        options: &'a Options,
    ) -> Self {
        Self {
            validator,
            rules: validator.rules,
            aliases,
            options,
            decoded: HashMap::new(),
        }
    }

    /// The changes that are no repairs: `5` for `5.0` in a Rust integer, and a variant for its alias.
    pub(super) fn normalize(&self, id: NodeId, sent: &Value, at: &Location<'_>) -> Option<Value> {
        let node = &self.rules[id];
        match &sent.data {
            Data::Number(token) if self.rules.typed && node.admits.has(Kinds::NUMBER) => {
                Some(sent.with_data(Data::Number(plain_integer(node, token)?.into())))
            }
            _ => self.aliases.variant(id, sent, at),
        }
    }

    /// The value that `sent` stands for under `id`, if it is not of the right type or on the right list.
    pub(super) fn coerce(&mut self, id: NodeId, sent: &Value, at: &Location<'_>) -> Option<Value> {
        if let Some(normal) = self.normalize(id, sent, at) {
            return Some(normal);
        }
        let node = &self.rules[id];
        let (kind, value) = match &sent.data {
            Data::Number(_) if node.admits.has(Kinds::NUMBER) => return None,
            // What the schema calls a string stays that string.
            Data::String(_) if node.admits.has(Kinds::TEXT) => return None,
            Data::String(text) => {
                respell(node, text).or_else(|| self.read_string(node, sent, text, at))?
            }
            Data::Number(token) if node.admits.has(Kinds::STRING) => {
                (RepairKind::ScalarType, Value::string(token))
            }
            Data::Bool(flag) if !node.admits.has(Kinds::BOOLEAN) && node.allowed.is_some() => {
                respell(node, &flag.to_string())?
            }
            Data::Null | Data::Array(_) => return None,
            _ if node.admits.has(sent.kind()) => return None,
            _ => self.wrap(node, sent, at)?,
        };
        Some(sent.repaired(kind, value))
    }

    fn read_string(
        &mut self,
        node: &Node,
        sent: &Value,
        text: &str,
        at: &Location<'_>,
    ) -> Option<(RepairKind, Value)> {
        let word = text.trim();
        let scalar = |data: Data| Some((RepairKind::ScalarType, data.into()));
        if node.admits.has(Kinds::NUMBER) && is_number(word) {
            return scalar(Data::Number(
                plain_integer(node, word).as_deref().unwrap_or(word).into(),
            ));
        }
        if node.admits.has(Kinds::BOOLEAN)
            && ["true", "false"]
                .iter()
                .any(|it| word.eq_ignore_ascii_case(it))
        {
            return scalar(Data::Bool(word.len() == 4));
        }
        if word.starts_with(['[', '{']) {
            let decoded = self.decode(sent, word, at)?;
            if node.admits.has(decoded.kind()) {
                return Some((RepairKind::DoubleEncoding, decoded));
            }
            if word.starts_with('[') {
                return None;
            }
            let item = sent.repaired(RepairKind::DoubleEncoding, decoded);
            return self.wrap(node, &item, at);
        }
        // A list in a string could be split in more than one way, or be one item after all.
        if is_placeholder(word) || word.contains(SEPARATORS) {
            return None;
        }
        // Its quotes could be part of the item, or one more layer of encoding.
        if word.starts_with(['"', '\'', '`']) && word[1..].ends_with(&word[..1]) {
            return None;
        }
        self.wrap(node, sent, at)
    }

    /// The JSON inside a string. It is parsed once, so that each branch of a union sees the same value.
    fn decode(&mut self, sent: &Value, text: &str, at: &Location<'_>) -> Option<Value> {
        let depth = self.options.depth_limit().saturating_sub(at.depth());
        let (_, decoded) = self.decoded.entry(sent.identity()).or_insert_with(|| {
            let mut faults = Faults::new(self.options);
            let parsed = parse(text, true, depth, &mut faults);
            let value = match parsed {
                Ok(parsed) if faults.paths().is_empty() => Some(parsed.value),
                _ => None,
            };
            (sent.clone(), value)
        });
        decoded.clone()
    }

    /// An array of the one item, if that makes a valid one.
    fn wrap(
        &mut self,
        node: &Node,
        item: &Value,
        at: &Location<'_>,
    ) -> Option<(RepairKind, Value)> {
        let is_empty_object = item.kind() == Kinds::OBJECT && item.len() == 0;
        if !node.is_plain()
            || !node.admits.has(Kinds::ARRAY)
            || !node.array.count.contains(1)
            || is_empty_object
        {
            return None;
        }
        let fits = node.array.item(0).is_none_or(|id| {
            let admits = self.rules[id].admits;
            // An array of arrays would be wrapped again, and a recursive one for ever.
            if admits.has(Kinds::ARRAY) {
                return self.validator.accepts(id, item);
            }
            admits.has(item.kind()) || self.coerce(id, item, at).is_some()
        });
        fits.then(|| {
            (
                RepairKind::SingleItem,
                Data::Array([item.data.clone().into()].into()).into(),
            )
        })
    }

    /// Whether `sent` is a word for "nothing" that `id` could not take as a string.
    pub(super) fn is_placeholder_for(&self, id: NodeId, sent: &Value) -> bool {
        let Some(word) = sent
            .as_str()
            .map(str::trim)
            .filter(|word| is_placeholder(word))
        else {
            return false;
        };
        let rules = self.rules;
        let items = self
            .validator
            .keys(id)
            .family
            .iter()
            .filter(|&&id| rules[id].kinds.has(Kinds::ARRAY) && rules[id].is_plain())
            .fold(Kinds::NONE, |kinds, &id| {
                kinds
                    | rules[id]
                        .array
                        .item(0)
                        .map_or(Kinds::ALL, |item| rules[item].admits)
            });
        let strings = rules[id].admits | items;
        // Among listed values, "none" may be a choice that the list lacks.
        !strings.has(Kinds::TEXT)
            && (!strings.has(Kinds::WORD) || word == "null" || word.is_empty())
    }
}

fn is_placeholder(word: &str) -> bool {
    ["", "null", "none", "nil", "undefined"]
        .iter()
        .any(|it| word.eq_ignore_ascii_case(it))
}

/// `5` for `5.0`, where only an integer will do.
fn plain_integer(node: &Node, token: &str) -> Option<String> {
    let needed = !node.admits.has(Kinds::FRACTION) && !is_integer_token(token);
    needed
        .then(|| Decimal::new(token).to_integer_token())
        .flatten()
}

/// The one listed string of which `text` is another spelling.
fn respell(node: &Node, text: &str) -> Option<(RepairKind, Value)> {
    let allowed = node
        .allowed
        .as_ref()
        .filter(|allowed| !allowed.strings.contains(text))?;
    let folded = fold(text);
    let mut matches = allowed
        .values
        .iter()
        .filter_map(Json::as_str)
        .filter(|word| fold(word) == folded);
    let only = matches.next().filter(|_| matches.next().is_none())?;
    Some((RepairKind::EnumSpelling, Value::string(only)))
}
