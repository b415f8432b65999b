//! Lists what is wrong with a value that the validator refused.

use std::collections::{HashMap, HashSet};

use super::branch::{evident_branch, flattened_enum};
use super::describe::{self, expected, received};
use super::keys::Tag;
use super::validator::{Coverage, Validator, first_repetition, fits, missing_keys};
use crate::arguments::path::Step;
use crate::arguments::refusal::Faults;
use crate::arguments::spelling::{closest, fold};
use crate::arguments::value::{Data, Identity, Value, quote};
use crate::json::Json;
use crate::schema::{Decimal, Kinds, Node, NodeId, Rules, Union};

pub(in crate::arguments) fn explain(validator: &Validator<'_>, root: &Value, faults: &mut Faults) {
    let rules = validator.rules;
    let mut explainer = Explainer {
        validator,
        rules,
        faults,
        path: Vec::new(),
        explained: HashSet::new(),
    };
    explainer.value(rules.root, root);
}

struct Explainer<'a, 'j> {
    validator: &'j Validator<'a>,
    rules: &'a Rules,
    faults: &'j mut Faults,
    path: Vec<Step>,
    /// Containers that were gone through, since several subschemas may lead to the same one.
    explained: HashSet<(NodeId, Identity)>,
}

/// What the subschemas of one value have found so far.
struct Findings {
    /// The value's whole schema.
    id: NodeId,
    visited: HashMap<NodeId, Coverage>,
    /// The subschemas that apply, which leaves out the branches that were not meant.
    applied: Vec<NodeId>,
    unknown: Vec<bool>,
}

impl<'a> Explainer<'a, '_> {
    fn value(&mut self, id: NodeId, value: &Value) {
        if self.validator.accepts(id, value)
            || value.len() > 0 && !self.explained.insert((id, value.identity()))
        {
            return;
        }
        if id == Rules::ANY {
            if let Data::Number(_) = value.data {
                self.lossy_number(value);
            }
            return value
                .children()
                .for_each(|(step, child)| self.child(step, id, child));
        }
        let mut findings = Findings {
            id,
            visited: HashMap::new(),
            applied: Vec::new(),
            unknown: vec![false; value.len()],
        };
        let coverage = self.node(id, value, &mut findings);
        let mut listed = false;
        for (index, (key, _)) in value.members().iter().enumerate() {
            if findings.unknown[index]
                || self.rules.typed && coverage.declared && !coverage.marks[index]
            {
                self.path.push(Step::Key(key.clone()));
                self.faults.add(&self.path, || {
                    unknown_key(self.rules, &findings.applied, key, value, &mut listed)
                });
                self.path.pop();
            }
        }
    }

    fn child(&mut self, step: Step, id: NodeId, child: &Value) {
        self.path.push(step);
        self.value(id, child);
        self.path.pop();
    }

    fn node(&mut self, id: NodeId, value: &Value, findings: &mut Findings) -> Coverage {
        if let Some(coverage) = findings.visited.get(&id) {
            return coverage.clone();
        }
        let mut coverage = Coverage::new(&self.rules[id], value);
        if self.validator.enter() {
            self.keywords(id, value, findings, &mut coverage);
        }
        self.validator.leave();
        findings.visited.insert(id, coverage.clone());
        coverage
    }

    fn keywords(
        &mut self,
        id: NodeId,
        value: &Value,
        findings: &mut Findings,
        coverage: &mut Coverage,
    ) {
        let node = &self.rules[id];
        findings.applied.push(id);
        if !node.admits.has(value.kind()) {
            coverage.marks.fill(true);
            return self.mismatch(id, value);
        }
        if !fits(node, value, self.rules.typed) {
            self.mismatch(id, value);
        }
        let unevaluated = match value.data {
            Data::Array(_) => self.items(node, value, coverage),
            Data::Object(_) => self.members(node, value, findings, coverage),
            _ => None,
        };
        for part in self.validator.parts(node, value, coverage) {
            coverage.add(&self.node(part, value, findings));
        }
        for union in &node.unions {
            match flattened_enum(self.validator, node, union, value) {
                Some(branch) => coverage.add(&self.node(branch, value, findings)),
                None => self.union(id, union, value, findings, coverage),
            }
        }
        if let Some(not) = node
            .not
            .filter(|&not| self.validator.evaluate(not, value).is_some())
        {
            self.complain(value, |rules| {
                format!("anything but {}", expected(rules, not))
            });
        }
        if let Some(id) = unevaluated {
            for (index, (step, child)) in value.children().enumerate() {
                if !std::mem::replace(&mut coverage.marks[index], true) {
                    self.part(index, step, id, child, findings);
                }
            }
        }
    }

    /// Returns the schema for the items that nothing else covers.
    fn items(&mut self, node: &Node, value: &Value, coverage: &mut Coverage) -> Option<NodeId> {
        for (index, item) in value.items().iter().enumerate() {
            if let Some(id) = node.array.item(index) {
                coverage.marks[index] = true;
                self.child(Step::Index(index), id, item);
            }
        }
        if let Some((first, again)) = node
            .array
            .unique
            .then(|| first_repetition(value.items()))
            .flatten()
        {
            let limit = self.faults.max_quoted;
            let repeated = || quote(&value.items()[again], limit);
            self.faults.add(&self.path, || {
                format!(
                    "expected unique items, got {} at [{first}] and [{again}]",
                    repeated()
                )
            });
        }
        if !self.validator.contains_enough(node, value, coverage)
            && let Some((id, wanted)) = node.array.contains
        {
            self.complain(value, |rules| {
                format!(
                    "{} to be {}",
                    describe::count(wanted, "item"),
                    expected(rules, id)
                )
            });
        }
        node.array.unevaluated
    }

    /// Returns the schema for the members that nothing else covers.
    fn members(
        &mut self,
        node: &Node,
        value: &Value,
        findings: &mut Findings,
        coverage: &mut Coverage,
    ) -> Option<NodeId> {
        for (index, (key, member)) in value.members().iter().enumerate() {
            if !self.validator.accepts_key(node, key)
                && let Some(names) = node.object.names
            {
                self.path.push(Step::Key(key.clone()));
                self.faults.add(&self.path, || {
                    format!("expected the key to be {}", expected(self.rules, names))
                });
                self.path.pop();
            }
            for id in node.object.schemas_for(key) {
                coverage.marks[index] = true;
                self.part(index, Step::Key(key.clone()), id, member, findings);
            }
        }
        for (key, trigger) in missing_keys(node, value) {
            let keys = self.validator.keys(findings.id);
            let schema = node
                .object
                .property(key)
                .map(|it| it.node)
                .or(keys.schemas(key).first().copied());
            self.path.push(Step::Key(key.into()));
            self.faults.add(&self.path, || {
                let reason = trigger
                    .map(|it| format!(", but needed with {}", describe::key(it)))
                    .unwrap_or_default();
                format!(
                    "missing{reason}; expected {}",
                    expected(self.rules, schema.unwrap_or(Rules::ANY))
                )
            });
            self.path.pop();
        }
        node.object.unevaluated
    }

    /// Explains a member or an item. A key whose schema is `false` is an unknown one.
    fn part(
        &mut self,
        index: usize,
        step: Step,
        id: NodeId,
        child: &Value,
        findings: &mut Findings,
    ) {
        let forbidden = self.rules[id].kinds == Kinds::NONE && self.rules[id].allowed.is_none();
        match step {
            Step::Key(_) if forbidden => findings.unknown[index] = true,
            step => self.child(step, id, child),
        }
    }

    fn union(
        &mut self,
        id: NodeId,
        union: &Union,
        value: &Value,
        findings: &mut Findings,
        coverage: &mut Coverage,
    ) {
        let passing: Vec<_> = union
            .branches
            .iter()
            .filter_map(|&id| Some((id, self.validator.evaluate(id, value)?)))
            .collect();
        if let Some(passed) = self.validator.union(union, value) {
            // Keys that the passing branch leaves over may show that another was meant.
            let meant = (self.rules.typed && passed.leaves_keys_unknown())
                .then(|| evident_branch(self.validator, union, value));
            match meant.flatten() {
                Some(branch)
                    if passing.iter().all(|(id, _)| *id != branch)
                        && !self.validator.accepts(findings.id, value) =>
                {
                    coverage.add(&self.node(branch, value, findings));
                }
                _ => {
                    let best = if self.rules.typed {
                        passing.first()
                    } else {
                        passing.iter().max_by_key(|(_, coverage)| coverage.count())
                    };
                    if let Some(&(branch, _)) = best {
                        self.node(branch, value, findings);
                    }
                    coverage.add(&passed);
                }
            }
            return;
        }
        let tag = self.validator.tag(union).filter(|tag| {
            value.kind() == Kinds::OBJECT && tag.selected(value).is_none_or(<[_]>::is_empty)
        });
        if self.rules.typed
            && !union.exclusive
            && !passing.is_empty()
            && let Some(branch) = self.validator.taken_by_serde(&union.branches, value)
        {
            if !self.rules[branch].admits.has(value.kind()) {
                let message = "serde would read this list as an earlier variant's struct; put the list's variant first";
                return self.faults.add_decoder_mismatch(&self.path, message);
            }
            return coverage.add(&self.node(branch, value, findings));
        } else if !passing.is_empty() {
            self.complain(value, |rules| {
                let forms = describe::list(
                    passing
                        .iter()
                        .map(|(id, _)| format!("({})", expected(rules, *id))),
                );
                format!("exactly one of these to fit, but all do: {forms}")
            });
        } else if let Some(tag) = tag {
            self.wrong_tag(&tag, value);
        } else if let Some(branch) = evident_branch(self.validator, union, value)
            && !hides_other_forms(self.rules, union, branch)
        {
            return coverage.add(&self.node(branch, value, findings));
        } else {
            let limit = self.faults.max_quoted;
            self.faults.add(&self.path, || {
                format!(
                    "expected {}, got {}{}",
                    describe::alternatives(self.rules, union),
                    quote(value, limit),
                    hint(self.rules, id, value)
                )
            });
        }
        // With no branch to go by, no key can be called unknown.
        coverage.marks.fill(true);
    }

    fn wrong_tag(&mut self, tag: &Tag<'_>, object: &Value) {
        let limit = self.faults.max_quoted;
        self.path.push(Step::Key(tag.key.into()));
        self.faults.add(&self.path, || {
            let values = &tag.values;
            let allowed = describe::one_of(values.iter().copied());
            match object.get(tag.key) {
                Some(sent) => format!(
                    "expected {allowed}, got {}{}",
                    quote(sent, limit),
                    suggestion(sent, values.iter().copied())
                ),
                None => format!("missing; expected {allowed}"),
            }
        });
        self.path.pop();
    }

    fn mismatch(&mut self, id: NodeId, value: &Value) {
        let (node, limit) = (&self.rules[id], self.faults.max_quoted);
        if let Data::Number(token) = &value.data
            && node.number.float.is_some_and(|float| !float.holds(token))
        {
            return self.lossy_number(value);
        }
        if let Data::Number(token) = &value.data
            && !node.admits.has(Kinds::FRACTION)
            && Decimal::is_rounded(token)
        {
            return self.complain(value, |rules| {
                format!(
                    "{} with every digit written out and none rounded",
                    expected(rules, id)
                )
            });
        }
        self.faults.add(&self.path, || {
            format!(
                "expected {}, got {}{}",
                expected(self.rules, id),
                received(node, value, limit),
                hint(self.rules, id, value)
            )
        });
    }

    fn lossy_number(&mut self, value: &Value) {
        self.complain(value, |_| {
            "a number within the range and precision of a float".to_owned()
        });
    }

    fn complain(&mut self, value: &Value, wanted: impl FnOnce(&Rules) -> String) {
        let limit = self.faults.max_quoted;
        self.faults.add(&self.path, || {
            format!(
                "expected {}, got {}",
                wanted(self.rules),
                quote(value, limit)
            )
        });
    }
}

/// Whether `branch` is a list of values, which alone would read as all that the union allows.
fn hides_other_forms(rules: &Rules, union: &Union, branch: NodeId) -> bool {
    let is_other = |&id: &NodeId| id != branch && rules[id].admits != Kinds::NULL;
    rules[branch].allowed.is_some() && union.branches.iter().any(is_other)
}

/// The nearest of the values that a schema lists anywhere, as the end of a message.
fn hint(rules: &Rules, id: NodeId, value: &Value) -> String {
    let lists = rules
        .family(id)
        .into_iter()
        .filter_map(|id| rules[id].allowed.as_ref());
    suggestion(value, lists.flat_map(|list| &list.values))
}

fn suggestion<'a>(sent: &Value, allowed: impl IntoIterator<Item = &'a Json>) -> String {
    let words = allowed.into_iter().filter_map(Json::as_str);
    let nearest = sent
        .as_str()
        .and_then(|sent| closest(sent, words, 1).pop().filter(|word| *word != sent));
    nearest
        .map(|word| format!("; did you mean {}?", Json::from(word)))
        .unwrap_or_default()
}

/// `listed` says whether an earlier fault of this object has given the allowed keys.
fn unknown_key(
    rules: &Rules,
    applied: &[NodeId],
    key: &str,
    object: &Value,
    listed: &mut bool,
) -> String {
    let objects = || applied.iter().map(|&id| &rules[id].object);
    let mut seen = HashSet::new();
    let properties = objects()
        .flat_map(|it| &it.properties)
        .filter(|it| rules[it.node].kinds != Kinds::NONE);
    let names: Vec<_> = properties
        .map(|it| it.name.as_str())
        .filter(|name| seen.insert(*name))
        .collect();
    let (given, absent): (Vec<&str>, Vec<&str>) =
        names.iter().partition(|name| object.get(name).is_some());

    let folded = fold(key);
    if let Some(name) = given
        .iter()
        .find(|name| **name != key && fold(name) == folded)
    {
        return format!(
            "unknown key; {} is already given, so give one value for it",
            describe::key(name)
        );
    }
    let patterns = objects()
        .flat_map(|it| &it.patterns)
        .map(|(it, _)| format!("any matching {}", describe::key(it.source())));
    let allowed: Vec<_> = names
        .iter()
        .map(|name| describe::key(name))
        .chain(patterns)
        .collect();
    if allowed.is_empty() {
        return "unknown key; none are allowed here".to_owned();
    }
    let nearest = closest(key, absent, 1)
        .pop()
        .map(|name| format!(" (did you mean {}?)", describe::key(name)))
        .unwrap_or_default();
    if std::mem::replace(listed, true) {
        return format!("unknown key{nearest}");
    }
    format!(
        "unknown key{nearest}; allowed keys: {}",
        describe::list(allowed.into_iter())
    )
}
