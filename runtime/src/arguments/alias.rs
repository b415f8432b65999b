//! Finds the aliases that serde accepts but no schema shows, by asking the parameter's own decoder.
//!
//! A field that is given twice makes serde say "duplicate field `name`", and an unknown variant
//! makes it list every spelling of the known ones.

use std::collections::HashMap;
use std::rc::Rc;

use super::keys::KeyIndex;
use super::mend::Mender;
use super::path::Step;
use super::value::{Data, Member, Note, Value};
use crate::schema::{Kinds, Node, NodeId};

/// No variant is called this.
const NONSENSE: &str = "\u{1}";
/// No alias is longer.
const MAX_ALIAS: usize = 128;
/// What one question costs at the least, in bytes of the budget.
const QUESTION_COST: usize = 256;

/// An undeclared key where it was met: the node, the object's tags, and the key.
type KeyInPlace = (NodeId, Vec<Rc<str>>, Rc<str>);

pub(super) struct Aliases {
    /// The field that a key stands for.
    fields: HashMap<KeyInPlace, Option<String>>,
    /// The variants that an alias may stand for, once the decoder has been asked about each.
    narrowed: HashMap<(*const Node, Rc<str>), Vec<String>>,
    /// The spellings of an enum's variants, in serde's order, by node.
    variants: HashMap<*const Node, Rc<[String]>>,
    /// How many more bytes the decoders may be given.
    budget: usize,
}

impl Aliases {
    pub(super) fn new(size: usize) -> Self {
        Self {
            fields: HashMap::new(),
            narrowed: HashMap::new(),
            variants: HashMap::new(),
            budget: size.saturating_mul(32).saturating_add(256 << 10),
        }
    }
}

impl<'a> Mender<'a, '_> {
    /// The declared name for the undeclared key of member `index`, if it is an alias.
    pub(super) fn key_alias(
        &mut self,
        id: NodeId,
        keys: &KeyIndex<'a>,
        object: &Value,
        index: usize,
    ) -> Option<(&'a str, Option<Note>)> {
        let (key, value) = &object.members()[index];
        let declared = |name: &str| keys.names.iter().copied().find(|it| *it == name);
        if self.ancestors.is_empty() {
            if let Some(parameter) = self
                .parameters
                .iter()
                .find(|it| it.aliases.contains(&&**key))
            {
                return Some((declared(parameter.name)?, None));
            }
            self.parameters.iter().find(|parameter| parameter.flatten)?;
        }
        if !self.rules.typed
            || keys.names.is_empty()
            || key.len() > MAX_ALIAS
            || !self.spend(object.len())
        {
            return None;
        }
        if object.len() == 1 {
            let nonsense = || object_of([(NONSENSE.into(), Data::Null.into())]);
            let spellings = self.variant_spellings(&self.rules[id], nonsense);
            let meant = variants_meant(&spellings, key, |name| keys.declares(name));
            let spelt = |name: &str| object_of([(name.into(), value.clone())]);
            match &self.narrow(&self.rules[id], key, &meant, spelt)[..] {
                [] => {}
                [only] => return Some((declared(only)?, None)),
                [first, .., second] => {
                    // It could be either, so the one that objects is the one to be judged by.
                    let fits = keys.schemas(first).iter().any(|&id| {
                        let mended = self.mend_member(object, index, id);
                        self.judge.accepts(id, &mended)
                    });
                    let name = declared(if fits { second } else { first })?;
                    return Some((
                        name,
                        Some(Note::Alias {
                            judged: name.into(),
                            sent: key.clone(),
                        }),
                    ));
                }
            }
        }

        let is_tag = |key: &str| {
            keys.schemas(key)
                .iter()
                .any(|&id| self.rules[id].kinds == Kinds::WORD)
        };
        let tags = object
            .members()
            .iter()
            .filter(|(key, _)| keys.family.len() > 1 && is_tag(key));
        let memory = (
            id,
            tags.filter_map(|(_, tag)| tag.as_str().map(Rc::from))
                .collect(),
            key.clone(),
        );
        if !self.aliases.fields.contains_key(&memory) {
            let field = self.field_meant(keys, object, index, value);
            self.aliases.fields.insert(memory.clone(), field);
        }
        Some((declared(self.aliases.fields[&memory].as_deref()?)?, None))
    }

    fn field_meant(
        &mut self,
        keys: &KeyIndex<'a>,
        object: &Value,
        index: usize,
        value: &Value,
    ) -> Option<String> {
        let key = &object.members()[index].0;
        let rest = || {
            object
                .members()
                .iter()
                .filter(|(other, _)| other != key)
                .cloned()
        };
        let with = |names: &[&str], value: &Value| {
            object_of(
                names
                    .iter()
                    .map(|&name| (name.into(), value.clone()))
                    .chain(rest()),
            )
        };
        // serde reads the first value before it sees the second key, so that value must suit the field.
        let blanks = [
            Data::Null,
            Data::Number("1".into()),
            Data::String("".into()),
            Data::Bool(false),
            Data::Array([].into()),
        ];
        let mut samples = vec![value.clone()];
        samples.extend(blanks.map(Value::from));
        let absent: Vec<_> = keys
            .names
            .iter()
            .filter(|name| object.get(name).is_none())
            .collect();
        let mut schemas = absent.iter().flat_map(|name| keys.schemas(name));

        let mut complaints = Vec::new();
        while let Some(sample) = samples
            .get(complaints.len())
            .cloned()
            .or_else(|| Some(self.mend_member(object, index, *schemas.next()?)))
        {
            let complaint = self.ask(with(&[key, key], &sample))?.err()?;
            if let Some(rest) = complaint.strip_prefix("duplicate field `") {
                return Some(rest.split_once('`')?.0.to_owned());
            }
            complaints.push(complaint);
            // A decoder that objects alike to every kind of value is not looking at this key.
            if complaints.len() == 3 && complaints.iter().all(|it| *it == complaints[0]) {
                break;
            }
        }

        // An untagged enum hides serde's words, but still fails when two keys name one field.
        self.ask(with(&[key], value))?.ok()?;
        let name = absent.into_iter().find(|name| {
            matches!(self.ask(with(&[name], value)), Some(Ok(())))
                && matches!(self.ask(with(&[key, name], value)), Some(Err(_)))
        });
        name.map(|name| (*name).to_owned())
    }

    /// The listed string that `sent` is an alias of.
    pub(super) fn variant_alias(&mut self, node: &Node, sent: &Value) -> Option<Value> {
        let (Data::String(word), Some(allowed), true) =
            (&sent.data, &node.allowed, self.rules.typed)
        else {
            return None;
        };
        if allowed.strings.contains(&**word) {
            return None;
        }
        let spellings = self.variant_spellings(node, || Value::string(NONSENSE));
        let is_variant =
            |name: &str| allowed.strings.contains(name) || self.rules.lists_anywhere(name);
        let meant = variants_meant(&spellings, word, is_variant);
        let is_listed = |name: &str| allowed.strings.contains(name);
        let meant = if meant.iter().all(|name| is_listed(name)) {
            meant.into_iter().map(str::to_owned).collect()
        } else {
            self.narrow(node, word, &meant, Value::string)
        };
        let name = meant.iter().find(|name| is_listed(name))?.as_str();
        let unsure = (meant.len() > 1).then(|| Note::Alias {
            judged: name.into(),
            sent: word.clone(),
        });
        Some(sent.with_data(Data::String(name.into())).noted(unsure))
    }

    /// Of two variants that `alias` may stand for, leaves out one that the decoder treats otherwise.
    fn narrow(
        &mut self,
        node: &Node,
        alias: &Rc<str>,
        variants: &[&str],
        spelt: impl Fn(&str) -> Value,
    ) -> Vec<String> {
        let mut variants: Vec<_> = variants.iter().map(|&name| name.to_owned()).collect();
        if variants.len() < 2 {
            return variants;
        }
        let memory = (std::ptr::from_ref(node), alias.clone());
        if let Some(known) = self.aliases.narrowed.get(&memory) {
            return known.clone();
        }
        if let Some(answer) = self.ask(spelt(alias)) {
            variants.retain(|name| self.ask(spelt(name)).is_none_or(|other| other == answer));
        }
        self.aliases.narrowed.insert(memory, variants.clone());
        variants
    }

    fn variant_spellings(&mut self, node: &Node, nonsense: impl FnOnce() -> Value) -> Rc<[String]> {
        if let Some(spellings) = self.aliases.variants.get(&std::ptr::from_ref(node)) {
            return spellings.clone();
        }
        let complaint = self
            .ask(nonsense())
            .and_then(Result::err)
            .unwrap_or_default();
        let list = complaint
            .strip_prefix(&format!("unknown variant `{NONSENSE}`"))
            .unwrap_or_default();
        let spellings: Rc<[String]> = list
            .split('`')
            .skip(1)
            .step_by(2)
            .map(str::to_owned)
            .collect();
        self.aliases.variants.insert(node, spellings.clone());
        spellings
    }

    fn mend_member(&mut self, object: &Value, index: usize, id: NodeId) -> Value {
        let (key, value) = &object.members()[index];
        self.ancestors.push(super::mend::Ancestor {
            container: object.clone(),
            step: Step::Key(key.clone()),
            is_tuple: false,
        });
        let mended = self.mend(id, value);
        self.ancestors.pop();
        mended
    }

    /// What the parameter's decoder says with `value` in the current place; `None` if it cannot be asked.
    fn ask(&mut self, mut value: Value) -> Option<Result<(), String>> {
        self.spend(QUESTION_COST).then_some(())?;
        // The value goes first in each object, so that serde meets it before any other fault.
        for ancestor in self.ancestors.iter().rev() {
            value = match &ancestor.step {
                Step::Key(key) => {
                    let others = ancestor
                        .container
                        .members()
                        .iter()
                        .filter(|(other, _)| other != key);
                    object_of([(key.clone(), value)].into_iter().chain(others.cloned()))
                }
                Step::Index(index) if ancestor.is_tuple => {
                    let mut items = ancestor.container.items().to_vec();
                    items[*index] = value;
                    Data::Array(items.into()).into()
                }
                Step::Index(_) => Data::Array([value].into()).into(),
            };
        }
        let outermost = value
            .members()
            .first()
            .filter(|_| !self.ancestors.is_empty());
        let named = |key: &str| {
            self.parameters
                .iter()
                .find(|it| !it.flatten && it.name == key)
        };
        let (parameters, text) = match outermost.and_then(|(key, inner)| Some((named(key)?, inner)))
        {
            Some((parameter, inner)) => (vec![parameter], inner.text()),
            None => {
                let rest = value
                    .members()
                    .iter()
                    .filter(|(key, _)| named(key).is_none());
                (
                    self.parameters.iter().filter(|it| it.flatten).collect(),
                    object_of(rest.cloned()).text(),
                )
            }
        };
        self.spend(text.len() + value.len());
        let complaints = parameters
            .iter()
            .filter_map(|parameter| parameter.objection(&text))
            .map(|error| super::decode::message(&error));
        let telling = complaints.max_by_key(|it| {
            it.starts_with("duplicate field") || it.starts_with("unknown variant")
        });
        Some(telling.map_or(Ok(()), Err))
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.aliases.budget = self.aliases.budget.saturating_sub(bytes);
        self.aliases.budget > 0
    }
}

/// An object that may repeat a key, for a decoder's eyes only.
fn object_of(members: impl IntoIterator<Item = Member>) -> Value {
    Data::Object(members.into_iter().collect()).into()
}

/// The one or two variants that `word` may be an alias of.
///
/// serde lists spellings variant by variant, each one's sorted, and does not mark where a variant's end.
fn variants_meant<'s>(
    spellings: &'s [String],
    word: &str,
    is_variant: impl Fn(&str) -> bool,
) -> Vec<&'s str> {
    let Some(at) = spellings
        .iter()
        .position(|it| it == word)
        .filter(|_| !is_variant(word))
    else {
        return Vec::new();
    };
    let before = spellings[..at]
        .iter()
        .rposition(|it| is_variant(it))
        .filter(|&start| spellings[start..=at].is_sorted());
    let after = spellings[at..]
        .iter()
        .position(|it| is_variant(it))
        .map(|offset| at + offset);
    let after = after.filter(|&end| spellings[at..=end].is_sorted());
    before
        .into_iter()
        .chain(after)
        .map(|index| spellings[index].as_str())
        .collect()
}
