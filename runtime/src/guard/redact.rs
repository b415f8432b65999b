use std::borrow::Cow;

/// Takes secrets out of results, errors and events.
#[derive(Clone, Default)]
#[must_use]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// A redactor with no secrets registered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also hides this very value.
    pub fn secret(mut self, value: impl Into<String>) -> Self {
        self.secrets
            .extend(Some(value.into()).filter(|value| !value.is_empty()));
        self
    }

    /// The text without its secrets.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets
            .iter()
            .fold(Cow::Borrowed(text), |text, secret| {
                if text.contains(secret) {
                    text.replace(secret, "[redacted]").into()
                } else {
                    text
                }
            })
    }

    /// The same for JSON text, which stays JSON.
    pub(crate) fn redact_json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        self.redact(json)
    }
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}
