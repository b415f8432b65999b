//! The tool's settings by name.

use std::collections::BTreeMap;
use std::env;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::{Browser, BrowserKind, Credential, Hidden};
use crate::address::AddressPolicy;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    kind: BrowserKind,
    remote: Option<Hidden>,
    headless: Option<bool>,
    device: Option<String>,
    binary: Option<PathBuf>,
    driver: Option<PathBuf>,
    arguments: Vec<String>,
    addresses: AddressPolicy,
    credentials: BTreeMap<String, Login>,
    folder: Option<PathBuf>,
    evaluate: bool,
    timeout_seconds: Option<NonZeroU64>,
    max_steps: Option<NonZeroUsize>,
    max_output_bytes: Option<NonZeroUsize>,
    max_file_bytes: Option<NonZeroU64>,
    max_outline_bytes: Option<usize>,
    keep_open_seconds: Option<NonZeroU64>,
    max_kept_open: Option<NonZeroUsize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Login {
    site: String,
    username: Hidden,
    password: Option<Hidden>,
    password_env: Option<String>,
}

impl Login {
    fn into_credential(self) -> Result<Credential, String> {
        let password = match (self.password, self.password_env) {
            (Some(password), None) => password.0,
            // The name stays unsaid, in case the password itself was put there.
            (None, Some(variable)) => env::var(variable)
                .map_err(|_| "has a `password_env` that names no environment variable")?,
            _ => return Err("needs either `password` or `password_env`".to_owned()),
        };
        Ok(Credential::new(self.site, self.username.0, password))
    }
}

pub(crate) fn from_settings(settings: Settings) -> Result<Browser, String> {
    let usual = Browser::new();
    let credentials = settings.credentials.into_iter().map(|(name, login)| {
        let credential = (login.into_credential())
            .map_err(|fault| format!("the credential `{name}` {fault}"))?;
        Ok((name, credential))
    });
    let browser = Browser {
        kind: settings.kind,
        remote: settings.remote,
        headless: settings.headless.unwrap_or(usual.headless),
        device: settings.device,
        binary: settings.binary,
        driver: settings.driver,
        arguments: settings.arguments,
        policy: settings.addresses,
        credentials: credentials.collect::<Result<_, String>>()?,
        folder: settings.folder,
        evaluate: settings.evaluate,
        timeout: usual.timeout,
        max_steps: settings.max_steps.map_or(usual.max_steps, Into::into),
        max_output_bytes: (settings.max_output_bytes).map_or(usual.max_output_bytes, Into::into),
        max_file_bytes: (settings.max_file_bytes).map_or(usual.max_file_bytes, Into::into),
        max_outline_bytes: settings
            .max_outline_bytes
            .unwrap_or(usual.max_outline_bytes),
        keep_open: (settings.keep_open_seconds).map(|seconds| Duration::from_secs(seconds.get())),
        max_kept_open: settings
            .max_kept_open
            .map_or(usual.max_kept_open, Into::into),
    };
    Ok(match settings.timeout_seconds {
        Some(seconds) => browser.timeout(Duration::from_secs(seconds.get())),
        None => browser,
    })
}
