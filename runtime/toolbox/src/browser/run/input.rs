//! The mouse and the keyboard.

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::page::{POLL, Page, not_yet};
use crate::browser::fault::{Cause, Fault};
use crate::browser::plan::{Chord, ClickType, Scroll, Select};
use crate::browser::session::Element;

/// Keys go in batches, so that a long text can be given up on.
const KEYS_AT_ONCE: usize = 100;
/// The buttons of the mouse.
const LEFT: u8 = 0;
const RIGHT: u8 = 2;

impl Page<'_> {
    pub(super) async fn click(
        &self,
        selector: &str,
        how: ClickType,
    ) -> Result<Option<String>, Fault> {
        let click = || async {
            let element = self.visible(selector).await?;
            if self.run("isDisabled", json!([element])).await? {
                return Err(not_yet("the element is disabled"));
            }
            match how {
                ClickType::Single => self.press(&element).await,
                ClickType::Double => self.point_at(&element, &[LEFT, LEFT]).await,
                ClickType::Right => self.point_at(&element, &[RIGHT]).await,
            }?;
            Ok(element)
        };
        let element = self.until(click).await?;
        Ok(self.objection(&element, true).await)
    }

    /// A note, if the browser's own validation has kept the element's form from being sent.
    pub(super) async fn objection(&self, element: &Element, clicked: bool) -> Option<String> {
        // It fails if the element has gone with its page, and then the form was sent.
        let why = self.run::<Option<String>>("objection", json!([element, clicked]));
        Some(format!("the form was not sent. {}", why.await.ok()??))
    }

    /// Clicks once. A page that then loads too slowly is no cause to click again.
    pub(super) async fn press(&self, element: &Element) -> Result<(), Fault> {
        let path = element.path("click");
        match self.driver().command(&path, json!({})).await {
            Err(fault) if fault.cause == Cause::TabClosed => Ok(()),
            Err(fault) if fault.cause != Cause::Element => Err(fault.settled()),
            outcome => outcome,
        }
    }

    pub(super) async fn hover(&self, selector: &str) -> Result<(), Fault> {
        let hover = || async { self.point_at(&self.visible(selector).await?, &[]).await };
        self.until(hover).await
    }

    /// Moves the mouse to the middle of the element, and clicks each of `buttons`.
    async fn point_at(&self, element: &Element, buttons: &[u8]) -> Result<(), Fault> {
        self.run::<()>("reveal", json!([element])).await?;
        let mut actions = vec![json!({"type": "pointerMove", "origin": element, "x": 0, "y": 0})];
        for button in buttons {
            let stroke = |sort| json!({"type": sort, "button": button});
            actions.extend(["pointerDown", "pointerUp"].map(stroke));
        }
        self.driver().perform("pointer", actions).await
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

    pub(super) async fn focus(&self, element: &Element, to_end: bool) -> Result<(), Fault> {
        let focused: bool = self.run("focus", json!([element, to_end])).await?;
        (focused.then_some(())).ok_or(not_yet("the element does not take the focus"))
    }

    /// Presses each chord on the keyboard.
    ///
    /// WebDriver's own way to type into an element is not used for a model's text: if the page has
    /// made the element a file input in the meantime, it uploads the file that the text names.
    pub(super) async fn strike(&self, chords: Vec<&[char]>) -> Result<(), Fault> {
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
            self.driver().perform("key", actions).await?;
        }
        Ok(())
    }

    pub(super) async fn select(&self, select: &Select) -> Result<Option<String>, Fault> {
        #[derive(Deserialize)]
        struct Found {
            option: Option<Element>,
            offered: Option<Vec<String>>,
        }
        let (by, wanted) = select.choice().map_err(Fault::new)?;
        let wanted = self.rounds.text(&wanted);
        let choose = || async {
            let list = self.visible(&select.selector).await?;
            let found: Found = self.run("option", json!([list, by, wanted])).await?;
            let offered = (found.offered).ok_or(Fault::new("it is not a `select` element"))?;
            let option = found.option.ok_or_else(|| {
                let offered = offered.join("`, `");
                not_yet(format!("no option is `{wanted}`; there are `{offered}`"))
            })?;
            if self.run("isDisabled", json!([option])).await? {
                return Err(not_yet("the option is disabled"));
            }
            // In a list of many choices, a second click would take it back.
            if !self.driver().get::<bool>(&option.path("selected")).await? {
                self.press(&option).await?;
            }
            Ok((list, option))
        };
        let (list, option) = self.until(choose).await?;
        // Only a note, since a list of commands goes back to its first option once it has acted.
        let selected = self.driver().get(&option.path("selected")).await;
        let note = matches!(selected, Ok(false))
            .then(|| format!("the page took back the choice of `{wanted}`"));
        if select.blur_after {
            // The choice may have led to another page, where there is nothing to leave.
            _ = self.run::<()>("blur", json!([list])).await;
        }
        Ok(note)
    }

    pub(super) async fn scroll(&self, scroll: &Scroll) -> Result<(), Fault> {
        let element = match &scroll.selector {
            Some(selector) => Some(self.until(|| self.visible(selector)).await?),
            None => None,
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
