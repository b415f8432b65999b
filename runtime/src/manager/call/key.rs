//! Idempotency keys: the same for one call however often it arrives, and different for any other.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use crate::json::Json;
use crate::manager::state::{Parent, Session};
use crate::panics::lock;
use crate::schema::canonical;
use crate::tool::{Source, ToolCall};

/// Fewer letters and digits than this may come again in a later turn.
const LEAST_RANDOM_CHARS: usize = 6;

/// A key, hashed only once somebody reads it.
#[derive(Clone)]
pub(in crate::manager) struct Key {
    seed: Seed,
    text: OnceLock<String>,
}

#[derive(Clone)]
enum Seed {
    /// The call can arrive only once. This is its number among such calls of its conversation.
    Serial(u64),
    /// The call's origin and name, and its arguments.
    Delivery(Arc<(String, String)>),
    Known,
}

impl Key {
    /// `parsed` is `None` for a call that is given by name and arguments alone.
    pub(in crate::manager) fn new(
        session: &Session,
        name: &str,
        arguments: &str,
        parsed: Option<&ToolCall>,
    ) -> Self {
        if let Some(parent) = &session.parent {
            return Self::nested(parent, name, arguments);
        }
        match parsed.and_then(delivery) {
            Some(delivery) => Self::from_seed(Seed::Delivery(delivery.into())),
            None => Self::unique(session),
        }
    }

    pub(super) fn unique(session: &Session) -> Self {
        Self::from_seed(Seed::Serial(
            session.exchange.root().keys.fetch_add(1, Ordering::Relaxed),
        ))
    }

    fn from_seed(seed: Seed) -> Self {
        Self {
            seed,
            text: OnceLock::new(),
        }
    }

    /// A tool that runs again makes the same calls again, and they are the same calls.
    fn nested(parent: &Parent, name: &str, arguments: &str) -> Self {
        let call = digest(&[&parent.idempotency_key, name, &by_value(arguments)]);
        let mut calls = lock(&parent.calls);
        let count = calls.entry(call.clone()).or_default();
        *count += 1;
        Self::known(digest(&[&call, &count.to_string()]))
    }

    pub(in crate::manager) fn known(text: String) -> Self {
        Self {
            seed: Seed::Known,
            text: text.into(),
        }
    }

    /// Whether the call may have been here before.
    pub(super) fn may_repeat(&self) -> bool {
        !matches!(self.seed, Seed::Serial(_))
    }

    pub(in crate::manager) fn text(&self, session: &Session) -> &str {
        self.text.get_or_init(|| match &self.seed {
            Seed::Serial(serial) => digest(&[session.exchange.random_id(), &serial.to_string()]),
            Seed::Delivery(call) => {
                let call = [&*call.0, &by_value(&call.1)].concat();
                digest(&[&session.durable_owner().to_string(), session.id(), &call])
            }
            Seed::Known => String::new(),
        })
    }
}

/// What tells this call from all others of its conversation, if anything does.
fn delivery(call: &ToolCall) -> Option<(String, String)> {
    let origin = match &call.source {
        // Some gateways give every response the same id, so the call's own counts too.
        Some(Source {
            response,
            position,
            has_id,
        }) => {
            let id = if *has_id { call.id() } else { "" };
            format!("{position} as {}:{id} in {response}", id.len())
        }
        None if is_random(call) => format!("id {}", call.id()),
        None => return None,
    };
    let name = call.name();
    let origin = format!("{}:{origin}{}:{name}", origin.len(), name.len());
    Some((origin, call.arguments().to_owned()))
}

/// The arguments in one spelling, since a queue or a database on the way may have written them anew.
fn by_value(arguments: &str) -> String {
    Json::parse(arguments).map_or_else(|_| arguments.to_owned(), |json| canonical(&json))
}

/// Whether the id is one that no later turn will have: not `ollama_call_0`, `call00001` or `functions.search:0`.
fn is_random(call: &ToolCall) -> bool {
    let id = call.id().replace(call.name(), "");
    let parts = || id.rsplit(|c: char| !c.is_alphanumeric());
    let last = parts().next().unwrap_or_default();
    let is_long = last.trim_start_matches('0').len() >= LEAST_RANDOM_CHARS;
    // Base64 has separators of its own, so its last part may be short.
    (is_long && !is_counter(last)) || parts().any(is_base64)
}

/// A number, alone or after a word. Twelve digits alone are more than anybody counts to.
fn is_counter(part: &str) -> bool {
    let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
    match word {
        _ if word == part => false,
        "" => part.len() < 12,
        _ => word.chars().all(char::is_lowercase),
    }
}

fn is_base64(part: &str) -> bool {
    let has_enough = |case: fn(char) -> bool| part.matches(case).count() >= 4;
    has_enough(char::is_uppercase) && has_enough(char::is_lowercase)
}

/// 128 bits of SHA-256, as hex. Keys are stored with other services, so this must never change.
pub(in crate::manager) fn digest(parts: &[&str]) -> String {
    let mut hash = hmac_sha256::Hash::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    let half = hash
        .finalize()
        .into_iter()
        .take(16)
        .fold(0, |half, byte| half << 8 | u128::from(byte));
    format!("{half:032x}")
}
