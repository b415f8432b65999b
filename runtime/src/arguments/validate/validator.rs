//! Says whether a tree fits a schema.
//!
//! Costly verdicts are remembered, so unions and shared references cost at most the schema's size
//! times the value's.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::keys::{KeyIndex, Tag};
use crate::arguments::path::Step;
use crate::arguments::value::{Data, Identity, Value};
use crate::schema::{Float, Kinds, Node, NodeId, Rules, Union, canonical};

/// How deep subschemas may apply within each other before the stack is in danger.
const MAX_NESTING: usize = 512;
/// A verdict that took no more steps is reached again, since one for every value would fill memory.
const CHEAP_STEPS: usize = 64;

pub(in crate::arguments) struct Validator<'a> {
    pub(in crate::arguments) rules: &'a Rules,
    null_is_absent: bool,
    /// While set, what serde takes passes at every depth: unknown keys, and a list for a struct.
    is_as_serde: Cell<bool>,
    verdicts: RefCell<Verdicts>,
    keys: RefCell<HashMap<NodeId, Rc<KeyIndex<'a>>>>,
    tags: Tags<'a>,
    binding_tags: Tags<'a>,
    /// Steps taken so far, with a remembered verdict counted as one.
    steps: Cell<usize>,
    nesting: Cell<usize>,
    overwhelmed: Cell<bool>,
}

/// Each entry holds its value, so that the address is not used again.
type Verdicts = HashMap<(NodeId, Identity, bool), (Value, Option<Coverage>)>;

type Tags<'a> = RefCell<HashMap<*const Union, Option<Rc<Tag<'a>>>>>;

/// Which members or items a passing schema had something to say about.
#[derive(Clone, Debug, Default)]
pub(in crate::arguments) struct Coverage {
    pub(in crate::arguments) marks: Vec<bool>,
    /// One of the schemas listed its keys.
    pub(in crate::arguments) declared: bool,
}

impl Coverage {
    pub(in crate::arguments) fn new(node: &Node, value: &Value) -> Self {
        Self {
            marks: vec![false; value.len()],
            declared: node.object.declared && value.kind() == Kinds::OBJECT,
        }
    }

    pub(in crate::arguments) fn add(&mut self, other: &Coverage) {
        self.marks
            .iter_mut()
            .zip(&other.marks)
            .for_each(|(mark, other)| *mark |= other);
        self.declared |= other.declared;
    }

    pub(in crate::arguments) fn count(&self) -> usize {
        self.marks.iter().filter(|&&mark| mark).count()
    }

    /// Whether a Rust type would silently drop a key.
    pub(in crate::arguments) fn leaves_keys_unknown(&self) -> bool {
        self.declared && self.marks.contains(&false)
    }
}

impl<'a> Validator<'a> {
    pub(in crate::arguments) fn new(rules: &'a Rules, null_is_absent: bool) -> Self {
        Self {
            rules,
            null_is_absent,
            is_as_serde: Cell::new(false),
            verdicts: RefCell::default(),
            keys: RefCell::default(),
            tags: RefCell::default(),
            binding_tags: RefCell::default(),
            steps: Cell::new(0),
            nesting: Cell::new(0),
            overwhelmed: Cell::new(false),
        }
    }

    /// Whether `value` is valid where `id` is its whole schema.
    pub(in crate::arguments) fn accepts(&self, id: NodeId, value: &Value) -> bool {
        if id == Rules::ANY {
            return !self.rules.typed || numbers_survive(value);
        }
        let refuses_unknown = self.rules.typed && !self.is_as_serde.get();
        self.evaluate(id, value)
            .is_some_and(|coverage| !(refuses_unknown && coverage.leaves_keys_unknown()))
    }

    /// Whether `value` passes `id` as one of its schemas, which leaves unknown keys to the others.
    pub(in crate::arguments) fn evaluate(&self, id: NodeId, value: &Value) -> Option<Coverage> {
        let node = &self.rules[id];
        let start = self.steps.get() + 1;
        self.steps.set(start);
        if !node.admits.has(value.kind()) && !self.reads_as_struct(node, value) {
            return None;
        }
        if value.len() == 0 && node.is_plain() {
            return self.evaluate_afresh(node, value);
        }
        let key = (id, value.identity(), self.is_as_serde.get());
        if let Some((_, verdict)) = self.verdicts.borrow().get(&key) {
            return verdict.clone();
        }
        self.steps.set(start + value.len());
        let verdict = self
            .enter()
            .then(|| self.evaluate_afresh(node, value))
            .flatten();
        self.leave();
        if self.steps.get() - start > CHEAP_STEPS {
            self.steps.set(start);
            let entry = (value.clone(), verdict.clone());
            self.verdicts.borrow_mut().insert(key, entry);
        }
        verdict
    }

    /// Goes one subschema deeper, and says whether there is room. Pair it with `leave` either way.
    pub(in crate::arguments) fn enter(&self) -> bool {
        self.nesting.update(|nesting| nesting + 1);
        if self.nesting.get() > MAX_NESTING {
            self.overwhelmed.set(true);
        }
        !self.is_overwhelmed()
    }

    pub(in crate::arguments) fn leave(&self) {
        self.nesting.update(|nesting| nesting - 1);
    }

    /// Whether the nesting limit was hit, so that no verdict since can be trusted.
    pub(in crate::arguments) fn is_overwhelmed(&self) -> bool {
        self.overwhelmed.get()
    }

    /// The keys that `id` and its subschemas declare.
    pub(in crate::arguments) fn keys(&self, id: NodeId) -> Rc<KeyIndex<'a>> {
        self.keys
            .borrow_mut()
            .entry(id)
            .or_insert_with(|| Rc::new(KeyIndex::new(self.rules, id)))
            .clone()
    }

    /// The key that tells the union's branches apart, if one does.
    pub(in crate::arguments) fn tag(&self, union: &Union) -> Option<Rc<Tag<'a>>> {
        let mut tags = self.tags.borrow_mut();
        let find = || Tag::find(self.rules, union, &|id| self.keys(id)).map(Rc::new);
        tags.entry(union).or_insert_with(find).clone()
    }

    /// The branches that the value's tag names, if it has one that names any.
    pub(in crate::arguments) fn selected(&self, union: &Union, value: &Value) -> Vec<NodeId> {
        let selected = self
            .tag(union)
            .and_then(|tag| tag.selected(value).map(<[_]>::to_vec));
        selected.unwrap_or_default()
    }

    /// The branches that the value's tag, if it has one, does not rule out.
    pub(in crate::arguments) fn candidates<'u>(
        &self,
        union: &'u Union,
        value: &Value,
    ) -> Cow<'u, [NodeId]> {
        let mut tags = self.binding_tags.borrow_mut();
        let find = || Tag::binding(self.rules, union).map(Rc::new);
        if !value.members().is_empty()
            && let Some(tag) = tags.entry(union).or_insert_with(find)
            && let Some(selected) = tag.selected(value)
        {
            return selected.to_vec().into();
        }
        Cow::Borrowed(&union.branches)
    }

    /// The schemas that may apply one step inside a value to which these apply.
    pub(in crate::arguments) fn children(&self, nodes: &[NodeId], step: &Step) -> Vec<NodeId> {
        let (mut children, mut seen) = (Vec::new(), HashSet::new());
        for &id in nodes {
            for node in self.keys(id).family.iter().map(|&id| &self.rules[id]) {
                match step {
                    Step::Key(key) => children.extend(node.object.schemas_for(key)),
                    Step::Index(index) => children.extend(node.array.item(*index)),
                }
            }
        }
        children.retain(|&id| seen.insert(id));
        children
    }

    /// Whether this is a `null` that a strict format may have forced, though the schema takes it.
    pub(in crate::arguments) fn is_forced_null(
        &self,
        node: &Node,
        key: &str,
        value: &Value,
    ) -> bool {
        self.null_is_absent
            && value.is_null()
            && node
                .object
                .property(key)
                .is_some_and(|it| it.drops_forced_null)
    }

    fn reads_as_struct(&self, node: &Node, value: &Value) -> bool {
        node.reads_list_as_struct && self.is_as_serde.get() && value.kind() == Kinds::ARRAY
    }

    /// Whether the items are the struct's fields in their order, as far as those have no default.
    fn are_fields(&self, node: &Node, items: &[Value]) -> bool {
        let fields = node.object.properties.split_at_checked(items.len());
        fields.is_some_and(|(given, rest)| {
            rest.iter().all(|field| field.has_default)
                && (given.iter().zip(items)).all(|(field, item)| self.accepts(field.node, item))
        })
    }

    fn evaluate_afresh(&self, node: &'a Node, value: &Value) -> Option<Coverage> {
        if node.object.declared && self.reads_as_struct(node, value) {
            return (self.are_fields(node, value.items())).then(|| Coverage::new(node, value));
        }
        if !fits(node, value, self.rules.typed) {
            return None;
        }
        let mut coverage = Coverage::new(node, value);
        let unevaluated = match value.data {
            Data::Array(_) => self
                .items(node, value, &mut coverage)
                .map(|()| node.array.unevaluated)?,
            Data::Object(_) => self
                .members(node, value, &mut coverage)
                .map(|()| node.object.unevaluated)?,
            _ => None,
        };
        for part in self.parts(node, value, &mut coverage) {
            coverage.add(&self.evaluate(part, value)?);
        }
        for union in &node.unions {
            coverage.add(&self.union(union, value)?);
        }
        if node
            .not
            .is_some_and(|not| self.evaluate(not, value).is_some())
        {
            return None;
        }
        if let Some(id) = unevaluated {
            for ((_, child), mark) in value.children().zip(&mut coverage.marks) {
                *mark = (*mark || self.accepts(id, child)).then_some(true)?;
            }
        }
        Some(coverage)
    }

    /// The subschemas that `value` itself must pass: `allOf`, and the conditional ones that apply.
    pub(in crate::arguments) fn parts(
        &self,
        node: &Node,
        value: &Value,
        coverage: &mut Coverage,
    ) -> Vec<NodeId> {
        let mut parts = node.all_of.clone();
        let dependents = node.object.dependent_schemas.iter();
        parts.extend(
            dependents
                .filter(|(key, _)| value.get(key).is_some())
                .map(|(_, id)| id),
        );
        if let Some(condition) = node.condition {
            let test = self
                .evaluate(condition.test, value)
                .inspect(|test| coverage.add(test));
            parts.push(if test.is_some() {
                condition.then
            } else {
                condition.otherwise
            });
        }
        parts
    }

    fn items(&self, node: &Node, value: &Value, coverage: &mut Coverage) -> Option<()> {
        for (index, item) in value.items().iter().enumerate() {
            if let Some(id) = node.array.item(index) {
                coverage.marks[index] = self.accepts(id, item).then_some(true)?;
            }
        }
        let distinct = !node.array.unique || first_repetition(value.items()).is_none();
        (distinct && self.contains_enough(node, value, coverage)).then_some(())
    }

    pub(in crate::arguments) fn contains_enough(
        &self,
        node: &Node,
        value: &Value,
        coverage: &mut Coverage,
    ) -> bool {
        let Some((id, wanted)) = node.array.contains else {
            return true;
        };
        let mut count = 0;
        for (item, mark) in value.items().iter().zip(&mut coverage.marks) {
            let matches = self.evaluate(id, item).is_some();
            count += usize::from(matches);
            *mark |= matches;
        }
        wanted.contains(count)
    }

    fn members(&self, node: &Node, value: &Value, coverage: &mut Coverage) -> Option<()> {
        if missing_keys(node, value).next().is_some() {
            return None;
        }
        for ((key, member), mark) in value.members().iter().zip(&mut coverage.marks) {
            if self.is_forced_null(node, key, member) || !self.accepts_key(node, key) {
                return None;
            }
            for id in node.object.schemas_for(key) {
                *mark = self.accepts(id, member).then_some(true)?;
            }
        }
        Some(())
    }

    pub(in crate::arguments) fn accepts_key(&self, node: &Node, key: &Rc<str>) -> bool {
        node.object
            .names
            .is_none_or(|id| self.accepts(id, &Data::String(key.clone()).into()))
    }

    pub(in crate::arguments) fn union(&self, union: &Union, value: &Value) -> Option<Coverage> {
        let (branches, mut passing, mut failed_before) =
            (self.candidates(union, value), Vec::new(), 0);
        for &branch in &*branches {
            passing.extend(self.evaluate(branch, value));
            failed_before += usize::from(passing.is_empty());
        }
        if union.exclusive && passing.len() > 1 {
            return None;
        }
        if self.rules.typed {
            // serde takes the first variant that fits, and drops the keys that only a later one has.
            let first = passing.into_iter().next()?;
            let is_passed_over = !self.is_as_serde.get()
                && self
                    .taken_by_serde(&branches[..failed_before], value)
                    .is_some();
            return (!is_passed_over).then_some(first);
        }
        passing.into_iter().reduce(|mut all, coverage| {
            all.add(&coverage);
            all
        })
    }

    /// The first of the branches that serde would decode the value as, by dropping keys or reading a list as a struct.
    pub(in crate::arguments) fn taken_by_serde(
        &self,
        branches: &[NodeId],
        value: &Value,
    ) -> Option<NodeId> {
        if value.len() == 0 && value.kind() != Kinds::ARRAY {
            return None;
        }
        let outer = self.is_as_serde.replace(true);
        let mut branches = branches.iter().copied();
        let taken = branches.find(|&branch| self.evaluate(branch, value).is_some());
        self.is_as_serde.set(outer);
        taken
    }
}

/// Whether `value` passes those of the node's keywords that need no subschema and name no key.
pub(in crate::arguments) fn fits(node: &Node, value: &Value, typed: bool) -> bool {
    let size_fits = match &value.data {
        Data::Number(token) => return node.accepts_number(token, typed),
        Data::String(text) => return node.accepts_string(text),
        Data::Array(items) => node.array.count.contains(items.len()),
        Data::Object(members) => node.object.count.contains(members.len()),
        Data::Null | Data::Bool(_) => true,
    };
    size_fits
        && node.kinds.has(value.kind())
        && node
            .allowed
            .as_ref()
            .is_none_or(|it| it.contains(&value.to_json()))
}

/// Each key that the object lacks, with the key that calls for it unless it is always required.
pub(in crate::arguments) fn missing_keys<'n>(
    node: &'n Node,
    object: &Value,
) -> impl Iterator<Item = (&'n str, Option<&'n str>)> {
    let present = |key: &str| object.get(key).is_some();
    let always = node.object.required.iter().map(|key| (key.as_str(), None));
    let triggered = node
        .object
        .dependent_keys
        .iter()
        .filter(move |(trigger, _)| present(trigger));
    let dependent = triggered.flat_map(|(trigger, keys)| {
        keys.iter()
            .map(|key| (key.as_str(), Some(trigger.as_str())))
    });
    always
        .chain(dependent)
        .filter(move |(key, _)| !present(key))
}

/// The indexes of the first two equal items.
pub(in crate::arguments) fn first_repetition(items: &[Value]) -> Option<(usize, usize)> {
    let mut seen = HashMap::new();
    items
        .iter()
        .enumerate()
        .find_map(|(index, item)| Some((seen.insert(canonical(&item.to_json()), index)?, index)))
}

/// Whether a `serde_json::Value` would hold every number in `value`.
pub(in crate::arguments) fn numbers_survive(value: &Value) -> bool {
    match &value.data {
        Data::Number(token) => Float::Flexible.holds(token),
        _ => value.children().all(|(_, child)| numbers_survive(child)),
    }
}
