//! `CheckedCall`: a call as guards and approvers see it.

use std::any::Any;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::arguments::Valid;
use crate::json::Json;
use crate::sort::sort_by;
use crate::tool::{Arguments, CallId, Identity, Inputs, ToolError, ToolSpec};

/// A call as it will run: its tool resolved, its arguments repaired and validated, and a `#[tool]`'s
/// defaults filled in. Clones are cheap.
///
/// ```
/// use tooldef::{ToolManager, guard::Verdict};
///
/// let builder = ToolManager::builder().before(|call| async move {
///     if call.name() == "send_email" && !call.field::<&str>("to")?.ends_with("@example.com") {
///         return Ok(Verdict::block("Write only to colleagues."));
///     }
///     Ok(Verdict::pass())
/// });
/// ```
#[derive(Clone, Debug)]
pub struct CheckedCall(pub(crate) Arc<Checked>);

#[derive(Debug)]
pub(crate) struct Checked {
    pub(crate) id: CallId,
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) valid: Valid<'static>,
    pub(crate) inputs: Inputs,
    pub(crate) identity: Arc<Identity>,
}

impl CheckedCall {
    /// The call's id.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The tool's registered name, whichever spelling or alias was sent.
    pub fn name(&self) -> &str {
        self.0.spec.name()
    }

    /// The tool's flags, tags and schema.
    pub fn spec(&self) -> &ToolSpec {
        &self.0.spec
    }

    /// The arguments.
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments(&self.0.valid)
    }

    /// One argument; short for `arguments().field(name)`.
    ///
    /// # Errors
    ///
    /// If it is no `T`.
    pub fn field<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T, ToolError> {
        self.arguments().field(name)
    }

    /// The [plan](ToolSpec::with_plan), or the [answer](ToolSpec::with_ask), of this name.
    ///
    /// Approvers and output guards see these. Guards before the call come first, and do not.
    ///
    /// # Errors
    ///
    /// If the call has none yet, or it is no `T`.
    pub fn input<T: DeserializeOwned>(&self, name: &str) -> Result<T, ToolError> {
        self.0.inputs.decode(name)
    }

    /// The name and JSON text of each plan and answer so far.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.inputs.named()
    }

    /// Who is calling, unless the conversation is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.0.identity.caller.as_deref()
    }

    /// The conversation's value of this type.
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.0.identity.values.get()
    }

    pub(crate) fn with_inputs(&self, inputs: Inputs) -> Self {
        let call = &*self.0;
        Self(Arc::new(Checked {
            id: call.id.clone(),
            spec: call.spec.clone(),
            valid: call.valid.clone(),
            inputs,
            identity: call.identity.clone(),
        }))
    }

    /// The arguments in one spelling, whatever their key order and white space.
    pub(crate) fn canonical_arguments(&self) -> String {
        fn sort(json: &mut Json) {
            match json {
                Json::Array(items) => items.iter_mut().for_each(sort),
                Json::Object(members) => {
                    sort_by(&mut members.0, &|(a, _), (b, _)| a.cmp(b));
                    members.0.iter_mut().for_each(|(_, value)| sort(value));
                }
                _ => {}
            }
        }
        let Ok(mut json) = Json::parse(self.0.valid.text()) else {
            return self.0.valid.text().to_owned();
        };
        sort(&mut json);
        json.to_string()
    }
}
