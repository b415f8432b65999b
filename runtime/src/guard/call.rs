use std::any::Any;
use std::sync::Arc;

use serde::Deserialize;

use crate::arguments::Valid;
use crate::json::Json;
use crate::tool::{Arguments, Label, ToolError, ToolSpec, Values};

/// A call as it will run: its tool resolved, its arguments repaired and validated, and a `#[tool]`'s
/// defaults filled in. Clones are cheap.
#[derive(Clone, Debug)]
pub struct CheckedCall {
    pub(crate) id: Label,
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) valid: Arc<Valid<'static>>,
    pub(crate) caller: Option<Arc<str>>,
    pub(crate) values: Arc<Values>,
}

impl CheckedCall {
    /// The call's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's registered name, whichever spelling or alias was sent.
    pub fn name(&self) -> &str {
        self.spec.name()
    }

    /// The tool's flags, tags and schema.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// The arguments.
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments(&self.valid)
    }

    /// One argument; short for `arguments().field(name)`.
    ///
    /// # Errors
    ///
    /// If it is no `T`.
    pub fn field<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T, ToolError> {
        self.arguments().field(name)
    }

    /// Who is calling, unless the conversation is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.caller.as_deref()
    }

    /// The conversation's value of this type.
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.values.get()
    }

    /// The arguments in one spelling, whatever their key order and white space.
    pub(crate) fn canonical_arguments(&self) -> String {
        fn sort(json: &mut Json) {
            match json {
                Json::Array(items) => items.iter_mut().for_each(sort),
                Json::Object(members) => {
                    members.0.sort_by(|(a, _), (b, _)| a.cmp(b));
                    members.0.iter_mut().for_each(|(_, value)| sort(value));
                }
                _ => {}
            }
        }
        let Ok(mut json) = Json::parse(self.valid.text()) else {
            return self.valid.text().to_owned();
        };
        sort(&mut json);
        json.to_string()
    }
}
