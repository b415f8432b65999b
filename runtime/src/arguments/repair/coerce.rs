//! Reads one value as the type that its schema asks for, where that has one reading and loses nothing.

use std::collections::HashMap;

use super::syntax::parse;
use crate::arguments::options::Options;
use crate::arguments::refusal::Faults;
use crate::arguments::repair_kind::RepairKind;
use crate::arguments::serde_probe::{Aliases, Location};
use crate::arguments::spelling::Spellings;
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
    /// The listed strings of each node met so far.
    listed: HashMap<NodeId, Spellings<'a>>,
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
            listed: HashMap::new(),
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
            Data::String(text) => self
                .respell(id, text)
                .or_else(|| self.read_string(node, sent, text, at))?,
            Data::Number(token) if node.admits.has(Kinds::STRING) => {
                if Decimal::is_rounded(token) {
                    return None;
                }
                (RepairKind::ScalarType, Value::string(token))
            }
            Data::Bool(flag) if !node.admits.has(Kinds::BOOLEAN) && node.allowed.is_some() => {
                self.respell(id, &flag.to_string())?
            }
            Data::Null | Data::Array(_) => return None,
            _ if node.admits.has(sent.kind()) => return None,
            Data::Object(_) => self.list_from_object(node, sent, at)?,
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
            if !node.admits.has(Kinds::FRACTION)
                && !is_integer_token(word)
                && Decimal::is_rounded(word)
            {
                return None;
            }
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
            return self.list_from_object(node, &item, at);
        }
        if is_empty_tag(word, at) && node.admits.has(Kinds::ARRAY) {
            // Where `null` or an object would do too, it could be either.
            let is_only_list =
                !node.admits.has(Kinds::NULL | Kinds::OBJECT) && node.array.count.contains(0);
            return is_only_list.then(|| (RepairKind::EmptyList, Value::array(Vec::new())));
        }
        // A list in a string could be split in more than one way, or be one item after all.
        if is_placeholder(word) || word.contains(SEPARATORS) || word.starts_with("<item") {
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
                Ok(parsed) if faults.is_empty() => Some(parsed.value),
                _ => None,
            };
            (sent.clone(), value)
        });
        decoded.clone()
    }

    /// The one listed string of which `text` is another spelling.
    fn respell(&mut self, id: NodeId, text: &str) -> Option<(RepairKind, Value)> {
        let allowed = self.rules[id].allowed.as_ref()?;
        if allowed.strings.contains(text) {
            return None;
        }
        let spellings = self.listed.entry(id).or_insert_with(|| {
            let mut spellings = Spellings::default();
            for word in allowed.values.iter().filter_map(Json::as_str) {
                spellings.add(word);
            }
            spellings
        });
        Some((
            RepairKind::EnumSpelling,
            Value::string(spellings.find(text)?),
        ))
    }

    /// The array that an object stands for: either what its key `item` holds, or an array of itself.
    ///
    /// A model that writes its call as XML has `<item>` tags, which a server turns into that key.
    fn list_from_object(
        &mut self,
        node: &Node,
        object: &Value,
        at: &Location<'_>,
    ) -> Option<(RepairKind, Value)> {
        if !node.is_plain() || !node.admits.has(Kinds::ARRAY) {
            return None;
        }
        let item_id = node.array.item(0).unwrap_or(Rules::ANY);
        let keys = self.validator.keys(item_id);
        let is_described = |key: &str| {
            let mut objects = keys.family.iter().map(|&id| &self.rules[id].object);
            keys.respell(key).is_some()
                || keys.declares(key)
                || objects.any(|it| {
                    it.additional
                        .is_some_and(|id| id != Rules::ANY && self.rules[id].kinds != Kinds::NONE)
                })
        };
        let is_item = object.members().iter().any(|(key, _)| is_described(key));
        match object.members() {
            [] => None,
            [(key, inner)] if **key == *"item" => {
                // A tag within a tag is one list too many, or an item that the schema says nothing of.
                if !is_item
                    && inner.get("item").is_some()
                    && self.rules[item_id].admits.has(Kinds::OBJECT)
                {
                    return None;
                }
                let items = match &inner.data {
                    Data::Array(items) => items.to_vec(),
                    _ => vec![inner.clone()],
                };
                let is_list = items
                    .iter()
                    .enumerate()
                    .all(|(index, item)| self.is_listed_item(node, index, item, at));
                let could_be_item = is_item && self.validator.accepts(item_id, object);
                // With nothing said of the items, a lone one could as well be the object.
                let is_open = item_id == Rules::ANY && inner.kind() != Kinds::ARRAY;
                if is_list && !could_be_item && !is_open {
                    Some((RepairKind::Wrapper, Value::array(items)))
                } else if !is_list && (is_item || inner.len() == 0) {
                    self.wrap(node, object, at)
                } else {
                    None
                }
            }
            // An open schema would take these as an item too, though they look like the array itself.
            [(_, inner)] if !is_item && inner.kind() == Kinds::ARRAY && !self.rules.typed => None,
            members if !is_item && members.iter().all(|(key, _)| key.parse::<usize>().is_ok()) => {
                None
            }
            _ => self.wrap(node, object, at),
        }
    }

    /// Whether what an `item` tag held is an item of the array, with no guess at its nesting.
    fn is_listed_item(
        &mut self,
        node: &Node,
        index: usize,
        item: &Value,
        at: &Location<'_>,
    ) -> bool {
        let id = node.array.item(index).unwrap_or(Rules::ANY);
        let admits = self.rules[id].admits;
        if admits.has(item.kind()) {
            return true;
        }
        if admits.has(Kinds::ARRAY) {
            return item.len() == 1 && item.get("item").is_some();
        }
        self.coerce(id, item, &Location::ListItem { parent: at, index })
            .is_some()
    }

    /// An array of the one item, if that makes a valid one.
    fn wrap(
        &mut self,
        node: &Node,
        item: &Value,
        at: &Location<'_>,
    ) -> Option<(RepairKind, Value)> {
        if !node.is_plain() || !node.admits.has(Kinds::ARRAY) || !node.array.count.contains(1) {
            return None;
        }
        let fits = node.array.item(0).is_none_or(|id| {
            let admits = self.rules[id].admits;
            // An array of arrays would be wrapped again, and a recursive one for ever.
            if admits.has(Kinds::ARRAY) {
                return self.validator.accepts(id, item);
            }
            let at = Location::ListItem {
                parent: at,
                index: 0,
            };
            admits.has(item.kind()) || self.coerce(id, item, &at).is_some()
        });
        fits.then(|| {
            (
                RepairKind::SingleItem,
                Value::array(vec![item.data.clone().into()]),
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
    word.is_empty() || word.eq_ignore_ascii_case("undefined") || spells_null(word)
}

/// Whether a placeholder is some language's `null`, and not merely a blank.
pub(super) fn spells_null(word: &str) -> bool {
    let mut spellings = ["null", "none", "nil"].iter();
    spellings.any(|it| word.trim().eq_ignore_ascii_case(it))
}

/// Whether `text` is what a server makes of an XML element that holds no items.
fn is_empty_tag(text: &str, at: &Location<'_>) -> bool {
    let is_element = |name: &str| {
        text.starts_with('<')
            && [
                format!("<{name}/>"),
                format!("<{name} />"),
                format!("<{name}></{name}>"),
            ]
            .iter()
            .any(|it| it == text)
    };
    text.is_empty()
        || is_element("item")
        || matches!(at, Location::Member { key, .. } if is_element(key))
}

/// `5` for `5.0`, where only an integer will do.
fn plain_integer(node: &Node, token: &str) -> Option<String> {
    if node.admits.has(Kinds::FRACTION) || is_integer_token(token) || Decimal::is_rounded(token) {
        return None;
    }
    Decimal::new(token).to_integer_token()
}
