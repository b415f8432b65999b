//! Finds the aliases that serde accepts but no schema shows.
//!
//! A field that is given twice makes serde name it, and an unknown variant makes it list every
//! spelling of the known ones.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::location::Location;
use super::messages::{duplicate_field, message, unknown_variant};
use super::parameter::Parameter;
use crate::arguments::validate::{KeyIndex, Validator};
use crate::arguments::value::{Data, Member, Note, Value};
use crate::schema::{Kinds, NodeId, Rules};

/// No variant is called this.
const NONSENSE: &str = "\u{1}";
/// No alias is longer.
const MAX_ALIAS: usize = 128;
/// What one question costs at the least, in bytes of the budget.
const QUESTION_COST: usize = 256;

/// Names in the schema, shared.
type Names = Rc<[String]>;

/// A node, the tags of the object that it describes, and a word that was met there.
type Occurrence = (NodeId, Vec<Rc<str>>, Rc<str>);

/// Repairs the value of the member in question for one of its possible schemas.
pub(in crate::arguments) type RepairMember<'r> = &'r mut dyn FnMut(NodeId) -> Value;

/// The aliases that one call uses, found by asking the decoders.
pub(in crate::arguments) struct Aliases<'a> {
    validator: &'a Validator<'a>,
    rules: &'a Rules,
    parameters: &'a [Parameter],
    /// The field that a key stands for, if there is one.
    fields: RefCell<HashMap<Occurrence, Names>>,
    /// The variants that an alias may stand for, once the decoder has been asked about each.
    narrowed: RefCell<HashMap<Occurrence, Names>>,
    /// The spellings of an enum's variants, in serde's order.
    variants: RefCell<HashMap<NodeId, Names>>,
    /// How many more bytes the decoders may be given.
    budget: Cell<usize>,
}

impl<'a> Aliases<'a> {
    /// For arguments that were `size` bytes of text.
    pub(in crate::arguments) fn new(
        validator: &'a Validator<'a>,
        parameters: &'a [Parameter],
        size: usize,
    ) -> Self {
        Self {
            validator,
            rules: validator.rules,
            parameters,
            fields: RefCell::default(),
            narrowed: RefCell::default(),
            variants: RefCell::default(),
            budget: Cell::new(size.saturating_mul(32).saturating_add(256 << 10)),
        }
    }

    /// The declared name for the undeclared key of one of `object`'s members, if it is an alias.
    pub(in crate::arguments) fn key(
        &self,
        id: NodeId,
        object: &Value,
        member: &Member,
        at: &Location<'_>,
        repair: RepairMember<'_>,
    ) -> Option<(&'a str, Option<Note>)> {
        let (key, value) = member;
        let keys = self.validator.keys(id);
        if let Location::Root = at {
            let mut parameters = self.parameters.iter();
            if let Some(parameter) = parameters.find(|it| it.aliases.contains(&&**key)) {
                return Some((keys.declared(parameter.name)?, None));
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
            let spelt = |name: &str| Value::object(vec![(name.into(), value.clone())]);
            let nonsense = Value::object(vec![(NONSENSE.into(), Data::Null.into())]);
            let spellings = self.variant_spellings(id, nonsense, at);
            let meant = variants_meant(&spellings, key, &|name| keys.declares(name));
            match &self.narrow(id, key, &meant, at, &spelt)[..] {
                [] => {}
                [only] => return Some((keys.declared(only)?, None)),
                [first, .., second] => {
                    // It could be either, so it is checked as the one that objects.
                    let mut schemas = keys.schemas(first).iter();
                    let fits = schemas.any(|&id| self.validator.accepts(id, &repair(id)));
                    let name = keys.declared(if fits { second } else { first })?;
                    let note = Note::Alias {
                        checked: name.into(),
                        sent: key.clone(),
                    };
                    return Some((name, Some(note)));
                }
            }
        }

        let is_tag = |key: &str| {
            let mut schemas = keys.schemas(key).iter();
            keys.family.len() > 1 && schemas.any(|&id| self.rules[id].kinds == Kinds::WORD)
        };
        let tags = object.members().iter().filter(|(key, _)| is_tag(key));
        let tags = tags.filter_map(|(_, tag)| tag.as_str().map(Rc::from));
        let field = remembered(&self.fields, (id, tags.collect(), key.clone()), &mut || {
            Vec::from_iter(self.field_meant(&keys, object, member, at, repair))
        });
        Some((keys.declared(field.first()?)?, None))
    }

    fn field_meant(
        &self,
        keys: &KeyIndex<'a>,
        object: &Value,
        (key, value): &Member,
        at: &Location<'_>,
        repair: RepairMember<'_>,
    ) -> Option<String> {
        let ask_with = |names: &[&str], value: &Value| {
            let given = names.iter().map(|&name| (name.into(), value.clone()));
            let rest = object.members().iter().filter(|(other, _)| other != key);
            self.ask(Value::object(given.chain(rest.cloned()).collect()), at)
        };
        // serde reads the first value before it sees the second key, so that value must suit the field.
        let samples = [
            value.clone(),
            Data::Null.into(),
            Data::Number("1".into()).into(),
            Value::string(""),
            Data::Bool(false).into(),
            Value::array(Vec::new()),
        ];
        let mut absent = keys.names.clone();
        absent.retain(|name| object.get(name).is_none());
        let schemas = absent.iter().flat_map(|name| keys.schemas(name));

        let mut complaints = Vec::new();
        for sample in samples.into_iter().chain(schemas.map(|&id| repair(id))) {
            let complaint = ask_with(&[key, key], &sample)?.err()?;
            if let Some(name) = duplicate_field(&complaint) {
                return Some(name.to_owned());
            }
            complaints.push(complaint);
            // A decoder that objects alike to every kind of value is not looking at this key.
            if complaints.len() == 3 && complaints.iter().all(|it| *it == complaints[0]) {
                break;
            }
        }

        // An untagged enum hides serde's words, but still fails when two keys name one field.
        ask_with(&[key], value)?.ok()?;
        let name = absent.iter().find(|name| {
            matches!(ask_with(&[name], value), Some(Ok(())))
                && matches!(ask_with(&[key, name], value), Some(Err(_)))
        });
        name.map(|name| (*name).to_owned())
    }

    /// The listed string that `sent` is an alias of.
    pub(in crate::arguments) fn variant(
        &self,
        id: NodeId,
        sent: &Value,
        at: &Location<'_>,
    ) -> Option<Value> {
        let (Data::String(word), Some(allowed)) = (&sent.data, &self.rules[id].allowed) else {
            return None;
        };
        let is_listed = |name: &str| allowed.strings.contains(name);
        if !self.rules.typed || is_listed(word) {
            return None;
        }
        let spellings = self.variant_spellings(id, Value::string(NONSENSE), at);
        let is_variant = |name: &str| is_listed(name) || self.rules.lists_anywhere(name);
        let meant = variants_meant(&spellings, word, &is_variant);
        let meant = if meant.iter().all(|name| is_listed(name)) {
            meant.into()
        } else {
            self.narrow(id, word, &meant, at, &Value::string)
        };
        let name = meant.iter().find(|name| is_listed(name))?.as_str();
        let unsure = (meant.len() > 1).then(|| Note::Alias {
            checked: name.into(),
            sent: word.clone(),
        });
        Some(sent.with_data(Data::String(name.into())).noted(unsure))
    }

    /// Of two variants that `alias` may stand for, leaves out one that the decoder treats otherwise.
    fn narrow(
        &self,
        id: NodeId,
        alias: &Rc<str>,
        variants: &[String],
        at: &Location<'_>,
        spelt: &dyn Fn(&str) -> Value,
    ) -> Names {
        if variants.len() < 2 {
            return variants.into();
        }
        remembered(&self.narrowed, (id, Vec::new(), alias.clone()), &mut || {
            let mut variants = variants.to_vec();
            if let Some(answer) = self.ask(spelt(alias), at) {
                variants.retain(|name| self.ask(spelt(name), at).is_none_or(|it| it == answer));
            }
            variants
        })
    }

    fn variant_spellings(&self, id: NodeId, nonsense: Value, at: &Location<'_>) -> Names {
        if let Some(spellings) = self.variants.borrow().get(&id) {
            return spellings.clone();
        }
        let complaint = self.ask(nonsense, at).and_then(Result::err);
        let spellings: Names = match complaint.as_deref().and_then(unknown_variant) {
            Some((NONSENSE, known)) => known.map(str::to_owned).collect::<Vec<_>>().into(),
            _ => Names::default(),
        };
        self.variants.borrow_mut().insert(id, spellings.clone());
        spellings
    }

    /// What the parameter's decoder says with `value` at that location; `None` if it cannot be asked.
    fn ask(&self, value: Value, at: &Location<'_>) -> Option<Result<(), String>> {
        if !self.spend(QUESTION_COST) {
            return None;
        }
        let arguments = at.arguments_with(value);
        let named = |key: &str| {
            let mut parameters = self.parameters.iter();
            parameters.find(|it| !it.flatten && it.name == key)
        };
        let (parameters, value) = if !matches!(at, Location::Root)
            && let Some((key, value)) = arguments.members().first()
            && let Some(parameter) = named(key)
        {
            (vec![parameter], value.clone())
        } else {
            let flattened = self.parameters.iter().filter(|it| it.flatten);
            let mut rest = arguments.members().to_vec();
            rest.retain(|(key, _)| named(key).is_none());
            (flattened.collect(), Value::object(rest))
        };
        let text = value.text();
        self.spend(text.len() + arguments.len());
        let errors = parameters.iter().filter_map(|it| it.objection(&text));
        let telling = errors
            .map(|error| message(&error))
            .max_by_key(|it| duplicate_field(it).is_some() || unknown_variant(it).is_some());
        Some(telling.map_or(Ok(()), Err))
    }

    fn spend(&self, bytes: usize) -> bool {
        self.budget.update(|budget| budget.saturating_sub(bytes));
        self.budget.get() > 0
    }
}

/// The answer in `memory`, or else the one that `find` gives, which may itself use the memory.
fn remembered(
    memory: &RefCell<HashMap<Occurrence, Names>>,
    occurrence: Occurrence,
    find: &mut dyn FnMut() -> Vec<String>,
) -> Names {
    if let Some(known) = memory.borrow().get(&occurrence) {
        return known.clone();
    }
    let found = Names::from(find());
    memory.borrow_mut().insert(occurrence, found.clone());
    found
}

/// The one or two variants that `word` may be an alias of.
///
/// serde lists spellings variant by variant, each one's sorted, and does not mark where a variant's end.
fn variants_meant(
    spellings: &[String],
    word: &str,
    is_variant: &dyn Fn(&str) -> bool,
) -> Vec<String> {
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
        .map(|index| spellings[index].clone())
        .collect()
}
