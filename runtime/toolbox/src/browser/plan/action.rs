//! What a step can do, and the fields of each action.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Chord, MAX_ITEMS};
use crate::browser::{Browser, Hidden};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(in crate::browser) enum Action {
    Navigate {
        url: String,
    },
    Back {
        steps: Option<u8>,
    },
    Refresh {
        #[serde(default)]
        hard: bool,
    },
    Click {
        selector: String,
        #[serde(default)]
        click_type: ClickType,
        #[serde(default)]
        no_wait: bool,
    },
    Fill {
        selector: String,
        value: String,
        #[serde(default = "yes")]
        clear_first: bool,
        #[serde(default)]
        press_enter: bool,
    },
    Select(Select),
    Hover {
        selector: String,
    },
    PressKey {
        keys: Vec<Chord>,
        #[serde(default = "yes")]
        sequential: bool,
        #[serde(alias = "target")]
        selector: Option<String>,
    },
    Scroll(Scroll),
    GetText(Get),
    GetHtml(Get),
    GetCookies {
        names: Option<Vec<String>>,
        domain: Option<String>,
        extract_name: Option<String>,
    },
    SetCookies {
        cookies: Vec<Cookie>,
    },
    Screenshot(Screenshot),
    Authenticate(Authenticate),
    UploadFile {
        selector: String,
        file_path: Option<String>,
        #[serde(default)]
        file_paths: Vec<String>,
        /// The number of paths tells.
        #[serde(rename = "multiple_files")]
        _multiple_files: Option<bool>,
    },
    WaitForDownload(Download),
    Wait(Wait),
    AwaitHuman(Wait),
    AwaitKeypress {
        expected_key: Option<Chord>,
        message: Option<String>,
    },
    AwaitBrowserEvent {
        #[serde(default, alias = "target")]
        wait_condition: Signals,
        message: Option<String>,
    },
    Evaluate(Evaluate),
    Loop(Loop),
}

fn yes() -> bool {
    true
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::browser) enum ClickType {
    #[default]
    Single,
    Double,
    Right,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Select {
    pub selector: String,
    pub by: Option<SelectBy>,
    pub value: Option<String>,
    pub text: Option<String>,
    pub index: Option<u32>,
    #[serde(default)]
    pub blur_after: bool,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::browser) enum SelectBy {
    Value,
    Text,
    Index,
}

impl Select {
    /// How to tell the option, and by what.
    pub fn choice(&self) -> Result<(SelectBy, String), String> {
        let index = self.index.map(|index| index.to_string());
        let (by, own) = match (self.by, &self.text, &index) {
            (Some(SelectBy::Text), ..) | (None, Some(_), _) => (SelectBy::Text, self.text.clone()),
            (Some(SelectBy::Index), ..) | (None, _, Some(_)) => (SelectBy::Index, index),
            _ => (SelectBy::Value, None),
        };
        let wanted = own.or_else(|| self.value.clone());
        Ok((by, wanted.ok_or("select needs `value`, `text` or `index`")?))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Scroll {
    pub direction: Option<Direction>,
    pub amount: Option<u32>,
    pub selector: Option<String>,
    #[serde(default)]
    pub smooth: bool,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::browser) enum Direction {
    Up,
    Down,
    Top,
    Bottom,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Get {
    pub selector: Option<String>,
    #[serde(default)]
    pub multiple: bool,
    pub extract_name: Option<String>,
}

/// Written as WebDriver has it.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::browser) struct Cookie {
    name: String,
    value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    domain: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    secure: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none", alias = "http_only")]
    http_only: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none", alias = "same_site")]
    same_site: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expiry: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Screenshot {
    pub selector: Option<String>,
    #[serde(default = "yes")]
    pub full_page: bool,
    pub output_path: Option<String>,
    pub output_name: Option<String>,
    #[serde(default = "yes")]
    pub return_base64: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Authenticate {
    #[serde(default)]
    pub method: Method,
    pub credential: Option<String>,
    pub username: Option<Hidden>,
    pub password: Option<Hidden>,
    pub url: Option<String>,
    pub username_selector: Option<String>,
    pub password_selector: Option<String>,
    pub submit_selector: Option<String>,
    #[serde(default)]
    pub enter_on_username: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::browser) enum Method {
    #[default]
    Form,
    Basic,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Download {
    pub filename_pattern: Option<String>,
    pub download_path: Option<String>,
    pub move_to: Option<String>,
    #[serde(default)]
    pub delete_after: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Wait {
    condition_type: Option<ConditionType>,
    #[serde(alias = "target")]
    condition: Option<String>,
    selector: Option<String>,
    value: Option<String>,
    duration: Option<f64>,
    custom_script: Option<String>,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ConditionType {
    Selector,
    UrlIs,
    UrlContains,
    TitleContains,
    Simple,
    Custom,
    Manual,
}

pub(in crate::browser) enum Condition<'a> {
    Visible(&'a str),
    UrlIs(&'a str),
    UrlContains(&'a str),
    TitleContains(&'a str),
    Script(&'a str),
    /// Seconds, or else the step's timeout.
    Time(Option<f64>),
    /// Nothing but a person's word.
    Manual,
}

impl Wait {
    pub fn condition(&self) -> Result<Condition<'_>, String> {
        let (selector, value) = (self.selector.as_deref(), self.value.as_deref());
        // Two older spellings name the type in `condition`.
        let (sort, text) = match (self.condition_type, self.condition.as_deref()) {
            (_, Some("element_visible")) if selector.is_some() => {
                (ConditionType::Selector, selector)
            }
            (_, Some("url_contains")) if value.is_some() => (ConditionType::UrlContains, value),
            (Some(sort), text) => (sort, text.or(selector).or(value)),
            (None, text @ Some(_)) => (ConditionType::Selector, text),
            (None, None) if selector.is_some() => (ConditionType::Selector, selector),
            (None, None) if self.custom_script.is_some() => (ConditionType::Custom, None),
            (None, None) if self.duration.is_some() => (ConditionType::Simple, None),
            (None, None) => (ConditionType::Manual, None),
        };
        let text = text.ok_or("missing field `condition`");
        Ok(match sort {
            ConditionType::Selector => Condition::Visible(text?),
            ConditionType::UrlIs => Condition::UrlIs(text?),
            ConditionType::UrlContains => Condition::UrlContains(text?),
            ConditionType::TitleContains => Condition::TitleContains(text?),
            ConditionType::Custom => {
                Condition::Script(self.custom_script.as_deref().map_or(text, Ok)?)
            }
            ConditionType::Simple => Condition::Time(self.duration),
            ConditionType::Manual => Condition::Manual,
        })
    }
}

/// The ways in which a person, or a page, can say to go on. The first to come counts.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::browser) struct Signals {
    pub key_combo: Option<String>,
    pub show_overlay_button: bool,
    pub local_storage_key: Option<String>,
    pub predicate_js: Option<String>,
    pub custom_event_name: Option<String>,
}

impl Signals {
    pub fn chord(&self) -> Result<Chord, String> {
        let combo = self.key_combo.as_deref().unwrap_or("ctrl_enter");
        Chord::try_from(combo.replace('_', "+"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Evaluate {
    pub script: Option<String>,
    pub script_file: Option<String>,
    #[serde(default)]
    pub args: Vec<Value>,
    #[serde(default = "yes")]
    pub return_value: bool,
    pub extract_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::browser) struct Loop {
    pub iterations: Option<usize>,
    pub values: Option<Vec<String>>,
    pub value_name: Option<String>,
    pub condition: Option<String>,
    #[serde(default = "yes")]
    pub break_on_error: bool,
    pub max_iterations: Option<usize>,
    #[serde(default)]
    pub start_index: i32,
    #[serde(default = "yes")]
    pub do_replace: bool,
}

impl Loop {
    /// The most rounds that it will run.
    pub fn rounds(&self) -> usize {
        let values = self.values.as_ref().map(Vec::len);
        let limits = [self.iterations, values, self.max_iterations];
        limits.into_iter().flatten().min().unwrap_or(MAX_ITEMS)
    }
}

impl Action {
    /// Refuses what can never work, or not with these settings.
    pub(super) fn check(&self, browser: &Browser) -> Result<(), String> {
        let need = |holds: bool, fault: &str| holds.then_some(()).ok_or_else(|| fault.to_owned());
        let scripts = |used: bool| need(!used || browser.evaluate, "JavaScript is turned off");
        let folder = |used: bool| need(!used || browser.folder.is_some(), "there is no folder");
        match self {
            Self::Select(select) => select.choice().map(drop),
            Self::Screenshot(shot) => {
                folder(shot.output_path.is_some() || shot.output_name.is_some())
            }
            Self::Authenticate(login) => {
                match (&login.credential, &login.username, &login.password) {
                    (Some(name), None, None) if browser.credentials.contains_key(name) => Ok(()),
                    (Some(name), None, None) => Err(format!("there is no credential {name:?}")),
                    (None, Some(_), Some(_)) => Ok(()),
                    _ => Err("give either `credential`, or `username` and `password`".to_owned()),
                }
            }
            Self::UploadFile {
                file_path,
                file_paths,
                ..
            } => need(
                file_path.is_some() || !file_paths.is_empty(),
                "missing field `file_paths`",
            ),
            Self::Wait(wait) | Self::AwaitHuman(wait) => match wait.condition()? {
                Condition::Script(_) => scripts(true),
                Condition::Manual => need(
                    matches!(self, Self::AwaitHuman(_)),
                    "wait needs a `condition` or a `duration`",
                ),
                _ => Ok(()),
            },
            Self::AwaitBrowserEvent { wait_condition, .. } => {
                wait_condition.chord()?;
                scripts(wait_condition.predicate_js.is_some())
            }
            Self::Evaluate(call) => {
                scripts(true)?;
                folder(call.script_file.is_some())?;
                let one = call.script.is_some() != call.script_file.is_some();
                need(one, "give either `script` or `script_file`")
            }
            Self::Loop(repeat) => {
                scripts(repeat.condition.is_some())?;
                let ends = repeat.iterations.is_some()
                    || repeat.values.is_some()
                    || repeat.condition.is_some();
                need(ends, "a loop needs `iterations` or `values`")?;
                let too_long = format!("a loop has at most {MAX_ITEMS} rounds");
                need(repeat.rounds() <= MAX_ITEMS, &too_long)
            }
            _ => Ok(()),
        }
    }

    /// What it has to say to a person.
    pub fn message(&self) -> Option<&str> {
        match self {
            Self::AwaitHuman(Wait { message, .. })
            | Self::AwaitKeypress { message, .. }
            | Self::AwaitBrowserEvent { message, .. } => message.as_deref(),
            _ => None,
        }
    }

    /// Whether the driver does all its waiting.
    pub fn is_one_command(&self) -> bool {
        matches!(
            self,
            Self::Navigate { .. } | Self::Back { .. } | Self::Refresh { .. } | Self::Evaluate(_)
        )
    }

    pub fn may_navigate(&self) -> bool {
        matches!(
            self,
            Self::Click { no_wait: false, .. }
                | Self::Fill {
                    press_enter: true,
                    ..
                }
                | Self::Select(_)
                | Self::PressKey { .. }
                | Self::Authenticate(_)
        )
    }

    /// Whether it could get at what a field holds, in a form that masking would miss.
    pub fn could_reveal(&self) -> bool {
        matches!(
            self,
            Self::Screenshot(_) | Self::Evaluate(_) | Self::PressKey { .. }
        )
    }

    pub fn awaits_person(&self) -> bool {
        matches!(
            self,
            Self::AwaitHuman(_) | Self::AwaitKeypress { .. } | Self::AwaitBrowserEvent { .. }
        )
    }
}
