//! Finds the aliases that serde accepts but no schema shows.
//!
//! A field that is given twice makes serde name it, and an unknown variant makes it list every
//! spelling of the known ones.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::backtracking::decoding_cost;
use super::location::Location;
use super::messages::{duplicate_field, message, unknown_variant, wanted_instead_of};
use super::parameter::Parameter;
use crate::arguments::path::Step;
use crate::arguments::refusal::Faults;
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

/// From each alias of an enum to the one or two variants that it may stand for.
type Variants = HashMap<String, Vec<String>>;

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
    variants: RefCell<HashMap<NodeId, Rc<Variants>>>,
    /// Where the schema lists strings but the decoder takes none, and what it wants there.
    mismatches: RefCell<Vec<(Vec<Step>, String)>>,
    may_backtrack: bool,
    /// How many more bytes the decoders may be given.
    budget: Cell<usize>,
}

impl<'a> Aliases<'a> {
    /// For arguments that were `size` bytes of text.
    pub(in crate::arguments) fn new(
        validator: &'a Validator<'a>,
        parameters: &'a [Parameter],
        may_backtrack: bool,
        size: usize,
    ) -> Self {
        Self {
            validator,
            rules: validator.rules,
            parameters,
            fields: RefCell::default(),
            narrowed: RefCell::default(),
            variants: RefCell::default(),
            mismatches: RefCell::default(),
            may_backtrack,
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
            let variants = self.variants(id, nonsense, at, &|name| keys.declares(name));
            let meant = variants.get(&**key).map_or(&[][..], Vec::as_slice);
            match &self.narrow(id, key, meant, at, &spelt)[..] {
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
        let allowed = self.rules[id].allowed.as_ref()?;
        let is_listed = |name: &str| allowed.strings.contains(name);
        if !self.rules.typed || allowed.strings.is_empty() || sent.as_str().is_some_and(is_listed) {
            return None;
        }
        let is_variant = |name: &str| is_listed(name) || self.rules.lists_anywhere(name);
        let variants = self.variants(id, Value::string(NONSENSE), at, &is_variant);
        let Data::String(word) = &sent.data else {
            return None;
        };
        let meant = variants.get(&**word)?;
        let meant = if meant.iter().all(|name| is_listed(name)) {
            meant[..].into()
        } else {
            self.narrow(id, word, meant, at, &Value::string)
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

    /// Asks for the spellings of the enum at `id`, by giving it one that it cannot know.
    fn variants(
        &self,
        id: NodeId,
        nonsense: Value,
        at: &Location<'_>,
        is_variant: &dyn Fn(&str) -> bool,
    ) -> Rc<Variants> {
        if let Some(variants) = self.variants.borrow().get(&id) {
            return variants.clone();
        }
        let complaint = self
            .ask(nonsense, at)
            .and_then(Result::err)
            .unwrap_or_default();
        if let Some(wanted) = wanted_instead_of(&complaint, NONSENSE) {
            self.mismatches
                .borrow_mut()
                .push((at.path(), wanted.to_owned()));
        }
        let variants = Rc::new(match unknown_variant(&complaint) {
            Some((NONSENSE, known)) => variants_meant(&known.collect::<Vec<_>>(), is_variant),
            _ => Variants::new(),
        });
        self.variants.borrow_mut().insert(id, variants.clone());
        variants
    }

    /// Adds to `faults` where one of them asks for a listed string that the decoder would refuse too.
    pub(in crate::arguments) fn add_mismatches(&self, faults: &mut Faults) {
        for (path, wanted) in &*self.mismatches.borrow() {
            if faults.paths().contains(path) {
                let message = format!("the schema lists strings, but its type reads {wanted}");
                faults.add_decoder_mismatch(path, &message);
            }
        }
    }

    /// What the parameter's decoder says with `value` at that location; `None` if it cannot be asked.
    fn ask(&self, value: Value, at: &Location<'_>) -> Option<Result<(), String>> {
        if !self.spend(QUESTION_COST) {
            return None;
        }
        let arguments = at.arguments_with(value);
        if self.may_backtrack && !self.spend(decoding_cost(self.validator, &arguments) / 8) {
            return None;
        }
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

/// The one or two variants that each alias may stand for.
///
/// serde lists spellings variant by variant, each one's sorted, and does not mark where a variant's end.
fn variants_meant(spellings: &[&str], is_variant: &dyn Fn(&str) -> bool) -> Variants {
    let mut meant = Variants::new();
    for run in spellings.chunk_by(|a, b| a <= b) {
        let (mut before, mut waiting) = (None, Vec::new());
        for &word in run {
            if is_variant(word) {
                before = Some(word);
                for alias in waiting.drain(..) {
                    meant.entry(alias).or_default().push(word.to_owned());
                }
            } else {
                meant.insert(word.to_owned(), Vec::from_iter(before.map(str::to_owned)));
                waiting.push(word.to_owned());
            }
        }
    }
    meant
}
