//! A call's steps and selectors, read and checked before a browser starts.

mod action;
mod keys;
mod schema;
mod template;

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Browser;
use super::session::Answer;
pub(super) use action::*;
pub(super) use keys::{Chord, ENTER, keystrokes};
pub(super) use schema::{describe, schema};
pub(super) use template::{Round, Rounds};

/// The longest list of steps, selectors, keys or files, and the most rounds of one loop.
pub(super) const MAX_ITEMS: usize = 100;
const MAX_LOOP_DEPTH: usize = 3;
/// Keeps a sum of durations far from overflow. The call's own limit is what ends a step.
const MAX_SECONDS: f64 = 86_400.0;

pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    pub(super) selectors: Vec<Selector>,
}

pub(super) struct Step {
    /// Its place, action and description, as a failure names it.
    pub(super) label: String,
    pub(super) action: Action,
    pub(super) timeout: Option<Duration>,
    pub(super) selector_type: SelectorType,
    /// A CSS selector to wait for afterwards, and for how long.
    pub(super) wait_for: Option<(String, Option<Duration>)>,
    pub(super) dialog: Answer,
    /// The tab to go to first, from 1.
    pub(super) tab: Option<usize>,
    /// A loop's steps.
    pub(super) body: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Button {
    Accept,
    Dismiss,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Selector {
    pub(super) name: String,
    pub(super) selector: String,
    #[serde(default)]
    pub(super) selector_type: SelectorType,
    pub(super) extract_type: Option<ExtractType>,
    pub(super) attribute: Option<String>,
    #[serde(default)]
    pub(super) multiple: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SelectorType {
    #[default]
    Css,
    Xpath,
    Text,
}

#[derive(Clone, Copy, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ExtractType {
    Text,
    Html,
    Attribute,
}

impl Plan {
    pub(super) fn read(
        steps: Vec<Value>,
        selectors: Vec<Value>,
        browser: &Browser,
    ) -> Result<Self, String> {
        let selectors = selectors.into_iter().enumerate().map(|(at, selector)| {
            Selector::read(selector).map_err(|fault| format!("selectors[{at}]: {fault}"))
        });
        Ok(Self {
            steps: read_steps(steps, "steps", 0, browser)?,
            selectors: selectors.collect::<Result<_, _>>()?,
        })
    }
}

impl Selector {
    fn read(selector: Value) -> Result<Self, String> {
        let selector: Self = decode(Fields::of(selector)?.0.into())?;
        if selector.what() == ExtractType::Attribute && selector.attribute.is_none() {
            return Err("missing field `attribute`".to_owned());
        }
        Ok(selector)
    }

    pub(super) fn what(&self) -> ExtractType {
        self.extract_type.unwrap_or(match self.attribute {
            Some(_) => ExtractType::Attribute,
            None => ExtractType::Text,
        })
    }
}

fn read_steps(
    steps: Vec<Value>,
    list: &str,
    depth: usize,
    browser: &Browser,
) -> Result<Vec<Step>, String> {
    let read = |(at, step)| {
        let place = format!("{list}[{at}]");
        let (mut step, body) =
            Step::read(step, &place, browser).map_err(|fault| format!("{place}: {fault}"))?;
        if !body.is_empty() && depth == MAX_LOOP_DEPTH {
            return Err(format!("{place}: loops nest at most {MAX_LOOP_DEPTH} deep"));
        }
        step.body = read_steps(body, &format!("{place}.actions"), depth + 1, browser)?;
        Ok(step)
    };
    steps.into_iter().enumerate().map(read).collect()
}

impl Step {
    /// How long it may take.
    pub(super) fn limit(&self) -> Duration {
        let pause = match &self.action {
            Action::Wait(wait) => match wait.condition() {
                Ok(Condition::Time(Some(seconds))) => duration(seconds),
                _ => Duration::ZERO,
            },
            _ => Duration::ZERO,
        };
        let usual = match &self.action {
            Action::Wait(_) => 15,
            Action::WaitForDownload(_) => 60,
            action if action.awaits_person() => 300,
            _ => 30,
        };
        pause + self.timeout.unwrap_or(Duration::from_secs(usual))
    }

    /// The step without its body, and that body.
    fn read(step: Value, place: &str, browser: &Browser) -> Result<(Self, Vec<Value>), String> {
        let mut fields = Fields::of(step)?;
        let name: String = fields.take(&["action"])?.ok_or("missing field `action`")?;
        let label = match fields.take::<String>(&["description"])? {
            Some(description) => format!("{place} ({name}: {description:.100})"),
            None => format!("{place} ({name})"),
        };
        let timeout = fields.take(&["timeout"])?.map(|seconds: f64| {
            // Nobody waits a quarter of an hour for an element, so these are milliseconds.
            let scale = if name == "wait" && seconds >= 1e3 {
                1e-3
            } else {
                1.0
            };
            duration(seconds * scale)
        });
        let selector_type = fields.take(&["selector_type"])?.unwrap_or_default();
        let wait_timeout = fields.take(&["wait_timeout"])?.map(duration);
        let wait_for: Option<String> = fields.take(&[
            "wait_for",
            "wait_after_click",
            "wait_after_select",
            "wait_after_upload",
        ])?;
        // A loop has neither, and refuses them as unknown.
        let (dialog, tab) = match name.as_str() {
            "loop" => Default::default(),
            _ => (fields.dialog()?, fields.take(&["tab"])?),
        };
        let body = match name.as_str() {
            "loop" => (fields.take::<Vec<Value>>(&["actions"])?)
                .filter(|body| !body.is_empty())
                .ok_or("a loop needs `actions`")?,
            _ => Vec::new(),
        };
        let action: Action = decode(json!({ name: fields.0 }))?;
        action.check(browser)?;
        let waits = !matches!(action, Action::Click { no_wait: true, .. });
        let step = Self {
            label,
            action,
            timeout,
            selector_type,
            wait_for: (wait_for.filter(|_| waits)).map(|selector| (selector, wait_timeout)),
            dialog,
            tab,
            body: Vec::new(),
        };
        Ok((step, body))
    }
}

pub(super) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(MAX_SECONDS)).unwrap_or_default()
}

/// An object's fields, less those that are null.
struct Fields(Map<String, Value>);

impl Fields {
    fn of(value: Value) -> Result<Self, String> {
        let mut fields: Map<String, Value> = decode(value)?;
        fields.retain(|_, value| !value.is_null());
        Ok(Self(fields))
    }

    fn dialog(&mut self) -> Result<Answer, String> {
        match (self.take(&["dialog"])?, self.take(&["dialog_text"])?) {
            (None | Some(Button::Dismiss), None) => Ok(Answer::Dismiss),
            (None | Some(Button::Accept), text) => Ok(Answer::Accept(text)),
            (Some(Button::Dismiss), Some(_)) => Err("a dismissed dialog takes no text".to_owned()),
        }
    }

    /// Removes the field that goes by one of these names.
    fn take<T: DeserializeOwned>(&mut self, names: &[&str]) -> Result<Option<T>, String> {
        let found = names.iter().find_map(|name| self.0.remove_entry(*name));
        found
            .map(|(name, value)| decode(value).map_err(|fault| format!("{name}: {fault}")))
            .transpose()
    }
}

fn decode<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("{:.600}", error.to_string()))
}
