//! The mouse and the keyboard.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use thirtyfour::WebElement;
use thirtyfour::error::WebDriverErrorInner as Cause;
use tokio::time::{Instant, sleep};

use super::page::{POLL, Page, not_yet};
use crate::browser::fault::Fault;
use crate::browser::plan::{Chord, ClickType, ENTER, Scroll, Select, keystrokes};

/// The types of `input` that take no text.
const NOT_TEXT: [&str; 9] = [
    "button", "checkbox", "color", "image", "other", "radio", "range", "reset", "submit",
];
/// Keys go in batches, so that a long text can be given up on.
const KEYS_AT_ONCE: usize = 100;

/// A field that takes text, and the `type` of it.
pub(super) struct Field {
    pub(super) element: WebElement,
    pub(super) sort: String,
}

impl Page<'_> {
    pub(super) async fn click(&self, selector: &str, how: ClickType) -> Result<(), Fault> {
        let click = || async {
            let element = self.visible(selector).await?;
            if self.run("isDisabled", json!([element.to_json()?])).await? {
                return Err(not_yet("the element is disabled"));
            }
            let chain = self
                .driver()
                .action_chain_with_delay(None, Some(Duration::ZERO));
            let chain = match how {
                ClickType::Single => return Self::press(&element).await,
                ClickType::Double => chain.double_click_element(&element),
                ClickType::Right => chain.context_click_element(&element),
            };
            self.reveal(&element).await?;
            Ok(chain.perform().await?)
        };
        self.until(click).await
    }

    /// Clicks once. A page that then loads too slowly is no cause to click again.
    pub(super) async fn press(element: &WebElement) -> Result<(), Fault> {
        element.click().await.map_err(|error| match *error {
            Cause::ElementClickIntercepted(_)
            | Cause::ElementNotInteractable(_)
            | Cause::StaleElementReference(_) => error.into(),
            _ => Fault::from(error).settled(),
        })
    }

    pub(super) async fn hover(&self, selector: &str) -> Result<(), Fault> {
        let hover = || async {
            let element = self.visible(selector).await?;
            self.reveal(&element).await?;
            let chain = self
                .driver()
                .action_chain_with_delay(None, Some(Duration::ZERO));
            Ok(chain.move_to_element_center(&element).perform().await?)
        };
        self.until(hover).await
    }

    async fn reveal(&self, element: &WebElement) -> Result<(), Fault> {
        self.run("reveal", json!([element.to_json()?])).await
    }

    pub(super) async fn field(&self, selector: &str) -> Result<Field, Fault> {
        #[derive(Deserialize)]
        struct Found {
            field: Value,
            sort: String,
        }
        let element = self.visible(selector).await?;
        let Found { field, sort } = self.run("field", json!([element.to_json()?])).await?;
        match sort.as_str() {
            "locked" => Err(not_yet("the field is disabled or read-only")),
            "file" => Err(Fault::new("a file input takes only upload_file")),
            _ if NOT_TEXT.contains(&sort.as_str()) => Err(Fault::new("it is not a text field")),
            _ => {
                let element = self.element(field).unwrap_or(element);
                Ok(Field { element, sort })
            }
        }
    }

    pub(super) async fn fill(
        &self,
        selector: &str,
        value: &str,
        clear_first: bool,
        press_enter: bool,
    ) -> Result<(), Fault> {
        let prepare = || async {
            let field = self.field(selector).await?;
            let keys = keystrokes(value, field.sort == "textarea").map_err(Fault::new)?;
            if clear_first {
                field.element.clear().await?;
            }
            self.focus(&field.element, true).await?;
            Ok(keys)
        };
        let mut keys = self.until(prepare).await?;
        keys.extend(press_enter.then_some(ENTER));
        self.strike(keys.chunks(1).collect()).await
    }

    pub(super) async fn press_keys(
        &self,
        keys: &[Chord],
        sequential: bool,
        selector: Option<&str>,
    ) -> Result<(), Fault> {
        if let Some(selector) = selector {
            let focus = || async { self.focus(&self.visible(selector).await?, false).await };
            self.until(focus).await?;
        }
        let chords: Vec<&[char]> = keys.iter().map(|chord| chord.0.as_slice()).collect();
        match sequential {
            true => self.strike(chords).await,
            false => self.strike(vec![&chords.concat()]).await,
        }
    }

    async fn focus(&self, element: &WebElement, to_end: bool) -> Result<(), Fault> {
        let focused: bool = self
            .run("focus", json!([element.to_json()?, to_end]))
            .await?;
        (focused.then_some(())).ok_or(not_yet("the element does not take the focus"))
    }

    /// Presses each chord on the keyboard.
    ///
    /// WebDriver's own way to type into an element is not used for a model's text: if the page has
    /// made the element a file input in the meantime, it uploads the file that the text names.
    async fn strike(&self, chords: Vec<&[char]>) -> Result<(), Fault> {
        for (batch, chords) in chords.chunks(KEYS_AT_ONCE).enumerate() {
            if batch > 0 && Instant::now() >= self.deadline {
                return Err(Fault::new("timed out: only a part was typed"));
            }
            let mut actions = Vec::new();
            for chord in chords {
                let stroke = |sort: &str, key: &char| json!({"type": sort, "value": key});
                actions.extend(chord.iter().map(|key| stroke("keyDown", key)));
                actions.extend(chord.iter().rev().map(|key| stroke("keyUp", key)));
            }
            let body = json!({"actions": [{"type": "key", "id": "key", "actions": actions}]});
            self.send("actions", Some(body)).await?;
        }
        Ok(())
    }

    pub(super) async fn select(&self, select: &Select) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Found {
            option: Value,
            offered: Option<Vec<String>>,
        }
        let (by, wanted) = select.choice().map_err(Fault::new)?;
        let wanted = self.rounds.text(&wanted);
        let choose = || async {
            let list = self.visible(&select.selector).await?.to_json()?;
            let found: Found = self.run("option", json!([list, by, wanted])).await?;
            let offered = (found.offered).ok_or(Fault::new("it is not a `select` element"))?;
            let option = self.element(found.option).ok_or_else(|| {
                let offered = offered.join("`, `");
                not_yet(format!("no option is `{wanted}`; there are `{offered}`"))
            })?;
            if self.run("isDisabled", json!([option.to_json()?])).await? {
                return Err(not_yet("the option is disabled"));
            }
            // In a list of many choices, a second click would take it back.
            if !option.is_selected().await? {
                Self::press(&option).await?;
            }
            Ok(list)
        };
        let list = self.until(choose).await?;
        if select.blur_after {
            // The choice may have led to another page, where there is nothing to leave.
            _ = self.run::<()>("blur", json!([list])).await;
        }
        Ok(())
    }

    pub(super) async fn scroll(&self, scroll: &Scroll) -> Result<(), Fault> {
        let element = match &scroll.selector {
            Some(selector) => self.until(|| self.visible(selector)).await?.to_json()?,
            None => Value::Null,
        };
        let direction = match scroll.direction {
            Some(direction) => json!(direction),
            None if scroll.selector.is_some() && scroll.amount.is_none() => json!("into_view"),
            None => json!("down"),
        };
        let arguments = json!([element, direction, scroll.amount, scroll.smooth]);
        let mut place: Value = self.run("scroll", arguments).await?;
        while scroll.smooth && Instant::now() < self.deadline {
            sleep(POLL * 2).await;
            let now = self.run("scroll", json!([element])).await?;
            if std::mem::replace(&mut place, now) == place {
                break;
            }
        }
        Ok(())
    }
}
