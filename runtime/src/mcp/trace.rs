//! W3C trace context, which a gateway passes from its client to the servers behind it.

use rmcp::model::{JsonObject, RequestMetaObject};

const KEYS: [&str; 3] = ["traceparent", "tracestate", "baggage"];

/// A value of the conversation in which a client's call runs.
pub(super) struct TraceContext(JsonObject);

impl TraceContext {
    pub(super) fn read(meta: &RequestMetaObject) -> Option<Self> {
        meta.get_traceparent()?;
        let member = |key: &&str| Some(((*key).to_owned(), meta.get(*key)?.clone()));
        Some(Self(KEYS.iter().filter_map(member).collect()))
    }

    pub(super) fn write(&self, meta: &mut RequestMetaObject) {
        meta.extend(self.0.clone().into());
    }
}
