//! The plain verdict on any JSON value, for what is not a call: no repair, and no decoder.

use super::options::Options;
use super::refusal::{Fault, Faults};
use super::repair::parse;
use super::validate::{Validator, explain};
use crate::schema::{NodeId, Rules};

/// As deep as serde_json reads.
const MAX_DEPTH: usize = 127;

/// Whether `text` is valid where the node `id` is its whole schema.
pub(crate) fn passes(rules: &Rules, id: NodeId, text: &str) -> bool {
    let parsed = parse(
        text,
        false,
        MAX_DEPTH,
        &mut Faults::new(&Options::default()),
    );
    parsed.is_ok_and(|parsed| Validator::new(rules, false).accepts(id, &parsed.value))
}

/// The first thing that the schema has against `text`, if that is JSON.
pub(crate) fn first_fault(rules: &Rules, text: &str) -> Option<Fault> {
    let options = Options::default();
    let value = parse(text, false, MAX_DEPTH, &mut Faults::new(&options))
        .ok()?
        .value;
    let (validator, mut faults) = (Validator::new(rules, false), Faults::new(&options));
    if !validator.accepts(rules.root, &value) {
        explain(&validator, &value, &mut faults);
    }
    faults.finish().err()?.into_faults().into_iter().next()
}
