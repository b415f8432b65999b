use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::entry::{Entry, invalid};
use super::wait::shielded;
use super::{Conversation, SetupError};
use crate::arguments::{Checker, Options};
use crate::schema::Schema;
use crate::tool::ToolSpec;

pub(super) type Customize = Box<dyn Fn(&mut Offer<'_>) + Send + Sync>;

/// One tool as one conversation is about to see it. See [`customize`](super::ToolManagerBuilder::customize).
///
/// ```
/// use tooldef::ToolManager;
///
/// struct Projects(Vec<String>);
///
/// let builder = ToolManager::builder().customize(|offer| {
///     if offer.spec().name() == "open_project" {
///         let Some(Projects(own)) = offer.conversation().value() else { return offer.hide() };
///         if own.is_empty() { return offer.hide() } // no call could pass an empty `enum`
///         let mut schema = offer.spec().input_schema().to_value();
///         schema["properties"]["project"]["enum"] = own.clone().into();
///         offer.set_input_schema(schema);
///     }
/// });
/// ```
#[derive(Debug)]
pub struct Offer<'a> {
    conversation: &'a Conversation,
    spec: Arc<ToolSpec>,
    hidden: bool,
}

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
            .input_schema
            .json()
            .get("properties")
            .and_then(|properties| properties.as_object());
        let properties = json
            .as_object_mut()
            .and_then(|root| root.get_mut("properties")?.as_object_mut());
        if let (Some(former), Some(properties)) = (former, properties) {
            properties.0.sort_by_cached_key(|(name, _)| {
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

/// What the hooks made of a tool.
#[derive(Clone)]
pub(super) struct Tailored {
    pub(super) spec: Arc<ToolSpec>,
    pub(super) checker: Arc<Checker>,
}

/// The hooks run once per tool and conversation, so that a call is held to the very schema that was offered.
#[derive(Default)]
pub(super) struct Offers(Mutex<HashMap<u64, Result<Option<Tailored>, SetupError>>>);

/// # What is offered
impl Conversation {
    /// The tools as this conversation's model is to see them, by name.
    ///
    /// # Errors
    ///
    /// If a [`customize`](super::ToolManagerBuilder::customize) hook panics or makes an unusable schema,
    /// or an [appendix](ToolSpec::with_appendix) panics.
    pub fn offered(&self) -> Result<Vec<Arc<ToolSpec>>, SetupError> {
        let manager = self.manager();
        if manager.core.settings.customize.is_empty() {
            return with_appendices(self.defer(manager.list()));
        }
        let snapshot = manager.core.registry.snapshot();
        let offers = SetupError::gather(
            snapshot
                .entries
                .iter()
                .filter(|entry| manager.shows(entry))
                .map(|entry| self.tailored(entry)),
        )?;
        let specs = offers.into_iter().flatten().map(|tailored| tailored.spec);
        with_appendices(self.defer(specs.collect()))
    }

    /// `None` if a hook hides the tool.
    pub(super) fn tailored(&self, entry: &Entry) -> Result<Option<Tailored>, SetupError> {
        let offers = || {
            self.0
                .offers
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let known = offers().get(&entry.serial).cloned();
        known.unwrap_or_else(|| {
            let made = self.tailor(entry);
            offers().entry(entry.serial).or_insert(made).clone()
        })
    }

    fn tailor(&self, entry: &Entry) -> Result<Option<Tailored>, SetupError> {
        let original = &entry.tool.spec;
        let mut offer = Offer {
            conversation: self,
            spec: original.clone(),
            hidden: false,
        };
        shielded(|| {
            self.manager()
                .core
                .settings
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
        if spec.input_schema == original.input_schema {
            return Ok(Some(Tailored {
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
            .examples
            .retain(|example| checker.check(example, &exact).is_ok());
        Ok(Some(Tailored { spec, checker }))
    }
}

fn with_appendices(mut specs: Vec<Arc<ToolSpec>>) -> Result<Vec<Arc<ToolSpec>>, SetupError> {
    for place in 0..specs.len() {
        if specs[place].has_appendix() {
            let spec = specs.remove(place);
            let whole = shielded(|| spec.appended(&specs))
                .map_err(|panic| invalid(&spec, &format!("panicked in its appendix: {panic}")))?;
            specs.insert(place, whole);
        }
    }
    Ok(specs)
}
