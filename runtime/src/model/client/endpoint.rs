//! Where each provider is, and which variables say otherwise.

use std::fmt;
use std::net::IpAddr;

use reqwest::Url;

use super::body::Options;
use super::setup;
use crate::format::{Family, Format};
use crate::model::ModelError;

pub(super) struct Provider {
    url_variable: &'static str,
    key_variables: &'static [&'static str],
    /// Empty if there is no one address.
    default_url: &'static str,
    /// What the provider's own SDK puts after the base URL, and some users have put in it already.
    version: &'static str,
}

impl Provider {
    pub(super) fn of(format: &Format) -> Result<Self, ModelError> {
        let (url_variable, key_variables, default_url, version): (_, &[_], _, _) = match (
            format.family(),
            format.name(),
        ) {
            (Some(Family::Chat), "groq") => (
                "GROQ_BASE_URL",
                &["GROQ_API_KEY"],
                "https://api.groq.com",
                "openai/v1",
            ),
            (Some(Family::Chat), "mistral") => (
                "MISTRAL_BASE_URL",
                &["MISTRAL_API_KEY"],
                "https://api.mistral.ai",
                "v1",
            ),
            (Some(Family::Chat), "ollama") => (
                "OLLAMA_HOST",
                &["OLLAMA_API_KEY"],
                "http://127.0.0.1:11434",
                "v1",
            ),
            (Some(Family::Chat), "llama-cpp") => (
                "OPENAI_BASE_URL",
                &["LLAMA_API_KEY"],
                "http://127.0.0.1:8080",
                "v1",
            ),
            (Some(Family::Chat), "vllm") => (
                "OPENAI_BASE_URL",
                &["VLLM_API_KEY"],
                "http://127.0.0.1:8000",
                "v1",
            ),
            (Some(Family::Chat | Family::Responses), _) => (
                "OPENAI_BASE_URL",
                &["OPENAI_API_KEY"],
                "https://api.openai.com/v1",
                "",
            ),
            (Some(Family::Anthropic), _) => (
                "ANTHROPIC_BASE_URL",
                &["ANTHROPIC_API_KEY"],
                "https://api.anthropic.com",
                "v1",
            ),
            (Some(Family::Gemini), "vertex") => ("GOOGLE_VERTEX_BASE_URL", &[], "", ""),
            (Some(Family::Gemini), _) => (
                "GOOGLE_GEMINI_BASE_URL",
                &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
                "https://generativelanguage.googleapis.com",
                "v1beta",
            ),
            _ => {
                return Err(setup(format!(
                    "there is no client for the `{format}` format; implement `Model` over one of your own"
                )));
            }
        };
        Ok(Self {
            url_variable,
            key_variables,
            default_url,
            version,
        })
    }

    pub(super) fn url_from_env(&self) -> Option<String> {
        let url = variable(self.url_variable)?;
        Some(match self.url_variable {
            // Ollama's own variable is a host, with or without a port.
            "OLLAMA_HOST" if !url.contains("://") => {
                let has_port = url
                    .rsplit_once(':')
                    .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
                format!("http://{url}{}", if has_port { "" } else { ":11434" })
            }
            _ => url,
        })
    }

    pub(super) fn key_from_env(&self) -> Option<String> {
        self.key_variables.iter().copied().find_map(variable)
    }

    /// Fails if the provider's own address needs a key.
    pub(super) fn check_keyless(&self) -> Result<(), ModelError> {
        match self.key_variables.first() {
            Some(key) if self.default_url.starts_with("https:") => Err(setup(format!(
                "there is no API key: set {key}, or {} for a server that needs none",
                self.url_variable
            ))),
            _ => Ok(()),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) struct Endpoint {
    whole: Url,
    streamed: Url,
}

impl Endpoint {
    pub(super) fn new(
        provider: &Provider,
        base_url: Option<&str>,
        options: &Options,
    ) -> Result<Self, ModelError> {
        // The URL is never quoted, since it may hold a password.
        let unusable = |why: &dyn fmt::Display| {
            setup(format!(
                "the base URL (or {}) must be like `http://127.0.0.1:8080/v1`: {why}",
                provider.url_variable
            ))
        };
        let text = base_url.unwrap_or(provider.default_url).trim();
        let base = match Url::parse(text) {
            Ok(base) if matches!(base.scheme(), "http" | "https") => base,
            _ if text.is_empty() => return Err(unusable(&"there is none")),
            Ok(_) => return Err(unusable(&"it does not start with http:// or https://")),
            Err(error) => return Err(unusable(&error)),
        };
        let is_version = |segment: &str| {
            segment
                .strip_prefix('v')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let has_version = base
            .path()
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .is_some_and(is_version);
        let version = provider
            .version
            .split_terminator('/')
            .filter(|_| !has_version);
        let join = |path: &[&str]| {
            let mut url = base.clone();
            if let Ok(mut segments) = url.path_segments_mut() {
                segments.pop_if_empty().extend(version.clone()).extend(path);
            }
            url
        };
        let whole = match options.format.family() {
            Some(Family::Gemini) => {
                let model = options
                    .model
                    .strip_prefix("models/")
                    .unwrap_or(&options.model);
                let mut streamed = join(&["models", &format!("{model}:streamGenerateContent")]);
                streamed.query_pairs_mut().append_pair("alt", "sse");
                return Ok(Self {
                    whole: join(&["models", &format!("{model}:generateContent")]),
                    streamed,
                });
            }
            Some(Family::Anthropic) => join(&["messages"]),
            Some(Family::Responses) => join(&["responses"]),
            _ => join(&["chat", "completions"]),
        };
        Ok(Self {
            streamed: whole.clone(),
            whole,
        })
    }

    pub(super) fn url(&self, stream: bool) -> Url {
        if stream { &self.streamed } else { &self.whole }.clone()
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.whole.host_str().unwrap_or_default();
        host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|ip: IpAddr| ip.is_loopback())
    }
}

/// The URL without its user, password or query.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.whole.origin().ascii_serialization(),
            self.whole.path()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(format: Format, base: Option<&str>) -> String {
        let options = Options {
            format,
            model: "models/m 1".into(),
            max_tokens: None,
            temperature: None,
            extra: Vec::new(),
        };
        Endpoint::new(&Provider::of(&options.format).unwrap(), base, &options)
            .unwrap()
            .url(false)
            .into()
    }

    #[test]
    fn default_addresses_are_the_providers_own() {
        for (format, expected) in [
            (
                Format::OPENAI_STRICT,
                "https://api.openai.com/v1/chat/completions",
            ),
            (
                Format::OPENAI_RESPONSES,
                "https://api.openai.com/v1/responses",
            ),
            (Format::ANTHROPIC, "https://api.anthropic.com/v1/messages"),
            (
                Format::GEMINI,
                "https://generativelanguage.googleapis.com/v1beta/models/m%201:generateContent",
            ),
            (
                Format::GROQ,
                "https://api.groq.com/openai/v1/chat/completions",
            ),
            (Format::OLLAMA, "http://127.0.0.1:11434/v1/chat/completions"),
        ] {
            assert_eq!(url(format, None), expected);
        }
    }

    #[test]
    fn a_version_is_added_once_and_a_query_is_kept() {
        for base in [
            "http://h/a",
            "http://h/a/",
            "http://h/a/v1",
            " http://h/a/v1/ ",
        ] {
            assert_eq!(url(Format::ANTHROPIC, Some(base)), "http://h/a/v1/messages");
        }
        assert_eq!(
            url(Format::OPENAI, Some("http://h/d?api-version=1")),
            "http://h/d/chat/completions?api-version=1"
        );
    }

    #[test]
    fn only_a_hosted_provider_needs_a_key() {
        let check = |format| Provider::of(&format).unwrap().check_keyless();
        assert!(
            check(Format::ANTHROPIC)
                .unwrap_err()
                .to_string()
                .contains("set ANTHROPIC_API_KEY")
        );
        assert!(check(Format::OLLAMA).is_ok());
    }
}
