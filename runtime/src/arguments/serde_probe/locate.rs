//! Gives a path to the errors of a parameter's own `Deserialize`, and finds more than the first.
//!
//! serde stops at one error and knows no path. So the failing value is found as the first at whose
//! end the text already fails; it is then left out, and the decoder is asked again.

use std::collections::HashSet;

use serde_json::Error;

use super::messages::{MAX_MESSAGE, is_about_shape, message, problem, unknown_variant};
use super::parameter::Parameter;
use crate::arguments::path::Step;
use crate::arguments::quote::clip;
use crate::arguments::refusal::Faults;
use crate::arguments::validate::Validator;
use crate::arguments::value::{Data, Value};
use crate::json::write_string;
use crate::schema::{Kinds, NodeId};

/// How many more times than there is room for faults a decoder is asked.
const SPARE_ROUNDS: usize = 16;

/// Adds what the parameters' types object to, beyond the paths that `faults` already has.
pub(in crate::arguments) fn decode_faults(
    validator: &Validator<'_>,
    parameters: &[Parameter],
    arguments: &Value,
    faults: &mut Faults,
) {
    let mut search = Search {
        validator,
        arguments,
        left_out: HashSet::new(),
        damaged: HashSet::new(),
    };
    for path in faults.paths() {
        search.leave_out(path);
    }
    for parameter in parameters {
        let (base, value) = if parameter.flatten {
            let is_named = |key: &str| parameters.iter().any(|it| !it.flatten && it.name == key);
            let rest = arguments.members().iter().filter(|(key, _)| !is_named(key));
            (Vec::new(), Data::Object(rest.cloned().collect()).into())
        } else if let Some(value) = arguments.get(parameter.name) {
            (vec![Step::Key(parameter.name.into())], value.clone())
        } else {
            continue;
        };
        search.parameter(parameter, &base, &value, faults);
    }
}

struct Search<'a, 'j> {
    validator: &'j Validator<'a>,
    arguments: &'j Value,
    left_out: HashSet<Vec<Step>>,
    /// Containers that lack a part, so that what a decoder says of them is our own doing.
    damaged: HashSet<Vec<Step>>,
}

/// A value's text, and where each of its parts ends, inner ones first.
#[derive(Default)]
struct Written {
    text: String,
    parts: Vec<Part>,
}

struct Part {
    end: usize,
    depth: usize,
    step: Option<Step>,
    /// It is a member's key, which the type of a map's keys may object to.
    is_key: bool,
}

impl Search<'_, '_> {
    fn parameter(
        &mut self,
        parameter: &Parameter,
        base: &[Step],
        value: &Value,
        faults: &mut Faults,
    ) {
        for _ in 0..faults.room() * 2 + SPARE_ROUNDS {
            if faults.room() == 0 || self.left_out.contains(base) {
                return;
            }
            let mut written = Written::default();
            self.write(value, &mut base.to_vec(), true, &mut written);
            let Some(error) = parameter.objection(&written.text) else {
                return;
            };
            let part = written.failing_part(parameter, &error);
            let path = written.path_of(part);
            let limit = faults.max_quoted;
            if let (true, Some(Step::Key(key))) = (written.parts[part].is_key, path.last()) {
                let problem = || problem(&error, &Value::string(key), limit);
                faults.add(&path, || format!("unusable key: {}", problem()));
            } else if !self.damaged.contains(&path) {
                let message = message(&error);
                if self.contradicts_schema(&path, &message) {
                    return faults.add_decoder_mismatch(&path, &clip(&message, MAX_MESSAGE));
                }
                let sent = path
                    .iter()
                    .try_fold(self.arguments, Value::child)
                    .unwrap_or(value);
                faults.add(&path, || problem(&error, sent, limit));
            }
            self.leave_out(&path);
        }
    }

    fn leave_out(&mut self, path: &[Step]) {
        // Leaving out an item would shift the rest of a tuple, so the whole tuple goes.
        let mut end = path.len();
        while end > 0 && matches!(path[end - 1], Step::Index(_)) && self.is_tuple(&path[..end - 1])
        {
            end -= 1;
        }
        self.left_out.insert(path[..end].to_vec());
        self.damaged
            .extend((0..end).map(|length| path[..length].to_vec()));
    }

    fn is_tuple(&self, path: &[Step]) -> bool {
        let rules = self.validator.rules;
        self.schemas_at(path).into_iter().any(|id| {
            let keys = self.validator.keys(id);
            keys.family
                .iter()
                .any(|&id| !rules[id].array.prefix.is_empty())
        })
    }

    /// Whether a decoder refuses what the schema, derived from the same type, asks for there.
    fn contradicts_schema(&self, path: &[Step], message: &str) -> bool {
        let rules = self.validator.rules;
        let is_described = self
            .schemas_at(path)
            .iter()
            .any(|&id| rules[id].admits != Kinds::ALL);
        let is_listed =
            unknown_variant(message).is_some_and(|(name, _)| rules.lists_anywhere(name));
        rules.typed && is_described && (is_about_shape(message) || is_listed)
    }

    fn schemas_at(&self, path: &[Step]) -> Vec<NodeId> {
        let root = vec![self.validator.rules.root];
        path.iter()
            .fold(root, |nodes, step| self.validator.children(&nodes, step))
    }

    /// Writes `value` without what is left out. Only below a damaged container can anything be.
    fn write(&self, value: &Value, path: &mut Vec<Step>, is_damaged: bool, out: &mut Written) {
        let is_damaged = is_damaged && self.damaged.contains(path);
        if value.len() == 0 {
            value.write(&mut out.text);
        } else {
            let is_array = value.kind() == Kinds::ARRAY;
            out.text.push(if is_array { '[' } else { '{' });
            let start = out.text.len();
            for (step, child) in value.children() {
                path.push(step);
                if !(is_damaged && self.left_out.contains(path)) {
                    out.text
                        .push_str(if out.text.len() > start { "," } else { "" });
                    if let Some(Step::Key(key)) = path.last() {
                        write_string(value.spelling(key), &mut out.text);
                        out.end_part(path, true);
                        out.text.push(':');
                    }
                    self.write(child, path, is_damaged, out);
                }
                path.pop();
            }
            out.text.push(if is_array { ']' } else { '}' });
        }
        out.end_part(path, false);
    }
}

impl Written {
    fn end_part(&mut self, path: &[Step], is_key: bool) {
        self.parts.push(Part {
            end: self.text.len(),
            depth: path.len(),
            step: path.last().cloned(),
            is_key,
        });
    }

    /// The first part at whose end the decoder fails for another reason than the text's ending.
    fn failing_part(&self, parameter: &Parameter, error: &Error) -> usize {
        let fails = |part: &Part| {
            parameter
                .objection(&self.text[..part.end])
                .is_some_and(|error| !error.is_eof())
        };
        // serde_json's position, on the text's one line, is at the part's end or a few brackets on.
        let last = self.parts.len() - 1;
        let hint = self.parts.partition_point(|part| part.end < error.column());
        let mut high = if error.line() > 0 && hint < last && fails(&self.parts[hint]) {
            hint
        } else {
            last
        };
        let mut stride = 1;
        while high >= stride && fails(&self.parts[high - stride]) {
            high -= stride;
            stride *= 2;
        }
        let low = (high + 1).saturating_sub(stride);
        low + self.parts[low..high].partition_point(|part| !fails(part))
    }

    fn path_of(&self, index: usize) -> Vec<Step> {
        let mut depth = usize::MAX;
        let enclosing = self.parts[index..].iter().filter(|part| {
            let is_outer = part.depth < depth;
            depth = depth.min(part.depth);
            is_outer
        });
        let mut path: Vec<_> = enclosing.filter_map(|part| part.step.clone()).collect();
        path.reverse();
        path
    }
}
