//! The `customize` hooks, which reword, constrain or hide a tool for one conversation.

use std::sync::Arc;

use crate::arguments::Options;
use crate::manager::error::SetupError;
use crate::manager::registry::{Entry, invalid};
use crate::manager::state::{Conversation, Customized, Offer};
use crate::panics::{catch_panic, lock};
use crate::schema::Schema;
use crate::sort::sort_by_key;
use crate::tool::ToolSpec;

impl<'a> Offer<'a> {
    /// The conversation, with its caller and values.
    pub fn conversation(&self) -> &'a Conversation {
        self.conversation
    }

    /// The tool, with the changes so far.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// Replaces the description.
    pub fn set_description(&mut self, description: impl Into<String>) {
        self.spec = Arc::new(ToolSpec::clone(&self.spec).with_description(description));
    }

    /// Replaces the schema that is offered and enforced. Parameters keep the order that they had.
    pub fn set_input_schema(&mut self, schema: impl Into<Schema>) {
        let mut json = schema.into().json().clone();
        let former = self
            .spec
            .description
            .input_schema
            .json()
            .get("properties")
            .and_then(|properties| properties.as_object());
        let properties = json
            .as_object_mut()
            .and_then(|root| root.get_mut("properties")?.as_object_mut());
        if let (Some(former), Some(properties)) = (former, properties) {
            sort_by_key(&mut properties.0, &|(name, _)| {
                former
                    .iter()
                    .position(|(old, _)| old == name)
                    .unwrap_or(usize::MAX)
            });
        }
        self.spec =
            Arc::new(ToolSpec::clone(&self.spec).with_input_schema(Schema::from_json(json)));
    }

    /// Leaves the tool out of this conversation, which then cannot call it.
    pub fn hide(&mut self) {
        self.hidden = true;
    }
}

/// What the hooks made of the tool. `None` if one hides it.
pub(in crate::manager) fn customized(
    conversation: &Conversation,
    entry: &Entry,
) -> Result<Option<Customized>, SetupError> {
    let session = &conversation.0;
    if let Some(known) = lock(&session.offers).get(&entry.serial) {
        return known.clone();
    }
    let made = run_hooks(conversation, entry);
    let snapshot = session.core().registry.snapshot();
    let entries = &snapshot.tools.entries;
    let mut offers = lock(&session.offers);
    // Tools come and go in a long conversation.
    if offers.len() > 2 * entries.len() {
        let current = entries
            .iter()
            .filter_map(|entry| offers.remove_entry(&entry.serial));
        *offers = current.collect();
    }
    offers.entry(entry.serial).or_insert(made).clone()
}

fn run_hooks(conversation: &Conversation, entry: &Entry) -> Result<Option<Customized>, SetupError> {
    let original = &entry.tool.spec;
    let mut offer = Offer {
        conversation,
        spec: original.clone(),
        hidden: false,
    };
    catch_panic(|| {
        conversation
            .0
            .core()
            .customize
            .iter()
            .for_each(|hook| hook(&mut offer))
    })
    .map_err(|panic| invalid(original, &format!("made a customize hook panic: {panic}")))?;
    let Offer {
        mut spec, hidden, ..
    } = offer;
    if hidden {
        return Ok(None);
    }
    if spec.description.input_schema == original.description.input_schema {
        return Ok(Some(Customized {
            spec,
            checker: entry.checker.clone(),
        }));
    }
    let checker = spec.checker().map_err(|error| {
        invalid(
            original,
            &format!("got an unusable schema from a customize hook: {error}"),
        )
    })?;
    // A provider refuses the whole request over an example that no longer fits.
    let exact = Options {
        repair: false,
        ..Options::default()
    };
    Arc::make_mut(&mut spec)
        .description
        .examples
        .retain(|example| checker.check(example, &exact).is_ok());
    Ok(Some(Customized { spec, checker }))
}
