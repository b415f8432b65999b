//! Putting a value into a field, and checking that the field holds it.

use serde::Deserialize;
use serde_json::json;

use super::page::{Page, not_yet};
use crate::browser::fault::{Fault, Weight};
use crate::browser::plan::{ENTER, keystrokes};
use crate::browser::session::Element;

/// The types of `input` that take no text.
const NOT_TEXT: [&str; 9] = [
    "button", "checkbox", "color", "image", "other", "radio", "range", "reset", "submit",
];

/// Keys go into the parts of these in the order of the browser's locale, so they are set whole.
const DATES: [(&str, &str); 5] = [
    ("date", "2024-03-15"),
    ("datetime-local", "2024-03-15T17:30"),
    ("month", "2024-03"),
    ("time", "17:30"),
    ("week", "2024-W11"),
];

/// A field that takes text, and the `type` of it.
#[derive(Deserialize)]
pub(super) struct Field {
    pub(super) element: Element,
    pub(super) sort: String,
}

#[derive(Deserialize)]
struct Content {
    value: String,
    focused: bool,
}

impl Page<'_> {
    pub(super) async fn field(&self, selector: &str) -> Result<Field, Fault> {
        let element = self.visible(selector).await?;
        let field: Field = self.run("field", json!([element])).await?;
        match field.sort.as_str() {
            "locked" => Err(not_yet("the field is disabled or read-only")),
            "file" => Err(Fault::new("a file input takes only upload_file")),
            sort if NOT_TEXT.contains(&sort) => Err(Fault::new("it is not a text field")),
            _ => Ok(field),
        }
    }

    /// Gives a note if the field shows the value in another way. Enter is pressed only after the check.
    pub(super) async fn fill(
        &self,
        selector: &str,
        value: &str,
        clear_first: bool,
        press_enter: bool,
    ) -> Result<Option<String>, Fault> {
        let prepare = || async {
            let field = self.field(selector).await?;
            let multiline = matches!(&*field.sort, "textarea" | "editable");
            let keys = keystrokes(value, multiline).map_err(Fault::new)?;
            if clear_first {
                self.driver().clear(&field.element).await?;
            }
            self.focus(&field.element, true).await?;
            let before = self.content(&field).await?.value;
            Ok((field, keys, before))
        };
        let (field, keys, before) = self.until(prepare).await?;
        let wanted = match DATES.iter().find(|(sort, _)| *sort == field.sort) {
            Some((sort, example)) => {
                let date: Option<String> = self.run("asDate", json!([sort, value])).await?;
                let date = date.ok_or_else(|| {
                    Fault::new(format!(
                        "the field takes a real {sort} written as {example}"
                    ))
                })?;
                self.run::<()>("set", json!([field.element, date])).await?;
                date
            }
            None => {
                self.strike(keys.chunks(1).collect()).await?;
                let kept = if clear_first { "" } else { &before };
                format!("{kept}{}", value.replace("\r\n", "\n"))
            }
        };
        let note = self.read_back(&field, &wanted).await?;
        if press_enter {
            self.strike(vec![&[ENTER]]).await?;
            return Ok(self.objection(&field.element, false).await.or(note));
        }
        Ok(note)
    }

    async fn content(&self, field: &Field) -> Result<Content, Fault> {
        self.run("content", json!([field.element])).await
    }

    /// Fails if the field holds something else than `wanted`. The note is for what cannot be judged.
    pub(super) async fn read_back(
        &self,
        field: &Field,
        wanted: &str,
    ) -> Result<Option<String>, Fault> {
        let Content { value, focused } = match self.content(field).await {
            Err(fault) if fault.weight == Weight::Passing => {
                let note = "the field left the page, so its value could not be read back";
                return Ok(Some(note.to_owned()));
            }
            content => content?,
        };
        // An editor makes its own paragraphs of line ends.
        let same_words = || value.split_whitespace().eq(wanted.split_whitespace());
        if value == wanted || (field.sort == "editable" && same_words()) {
            return Ok(None);
        }
        if field.sort == "password" {
            return Err(Fault::new("the password field did not take what was typed"));
        }
        if is_formatted(&value, wanted) {
            return Ok(Some(format!("the page formatted the value as `{value}`")));
        }
        // A code with a box for each digit.
        if !focused && !value.is_empty() && wanted.starts_with(&value) {
            return Ok(Some(format!(
                "the page moved the focus on after `{value}`, so the rest was typed elsewhere"
            )));
        }
        Err(Fault::new(format!(
            "the field did not take the value, and holds `{value}`"
        )))
    }
}

/// Whether `shown` is `typed` in another case, or with separators added. A point or a comma is
/// none, since it would change an amount.
fn is_formatted(shown: &str, typed: &str) -> bool {
    let (shown, typed) = (shown.to_lowercase(), typed.to_lowercase());
    let mut left = typed.trim().chars().peekable();
    let fits = |c: char| left.next_if_eq(&c).is_some() || " \u{A0}-()/".contains(c);
    shown.chars().all(fits) && left.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::is_formatted;

    #[test]
    fn formatting_adds_separators_and_changes_no_amount() {
        assert!(is_formatted("(555) 123-4567", "5551234567"));
        assert!(is_formatted("SW1A 1AA", "sw1a1aa "));
        for (shown, typed) in [("15.00", "1500"), ("15", "1.5"), ("12", "123"), ("", "a")] {
            assert!(!is_formatted(shown, typed), "{typed} as {shown}");
        }
    }
}
