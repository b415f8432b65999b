//! What a model is told.
//!
//! A union of the actions would repeat their shared fields in every branch. So a step is one open
//! object with the common fields of all, the description says which go together, and
//! [`Action`](super::Action) has the last word. What the settings rule out is left out.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::MAX_ITEMS;
use crate::browser::Browser;

struct Offer {
    action: &'static str,
    /// The fields that a model hears of. An optional one ends in `?`.
    fields: &'static str,
    note: &'static str,
}

fn offers(browser: &Browser) -> Vec<Offer> {
    let files = browser.folder.is_some() && browser.is_confined();
    let person = browser.has_window();
    let login = match browser.credentials.is_empty() {
        true => {
            "username password method? url? username_selector? password_selector? submit_selector? enter_on_username?"
        }
        false => {
            "credential method? url? username_selector? password_selector? submit_selector? enter_on_username?"
        }
    };
    #[rustfmt::skip]
    let all = [
        (true, "navigate", "url", ""),
        (true, "back", "", ""),
        (true, "refresh", "", ""),
        (true, "click", "selector click_type?", ""),
        (true, "fill", "selector value press_enter?", ""),
        (true, "select", "selector value", "an option's value or text"),
        (true, "hover", "selector", ""),
        (true, "press_key", "keys selector?", "such as Enter or Control+a"),
        (true, "scroll", "direction? amount? selector?", ""),
        (true, "get_text", "selector? multiple? extract_name?", ""),
        (true, "get_html", "selector? multiple? extract_name?", ""),
        (true, "get_cookies", "", ""),
        (true, "set_cookies", "cookies", "for the open page"),
        (true, "screenshot", "selector? full_page?", ""),
        (true, "authenticate", login, ""),
        (files, "upload_file", "selector file_paths", ""),
        (files, "wait_for_download", "filename_pattern? move_to?", "saves it"),
        (true, "wait", "condition_type condition? duration?", "simple takes a duration"),
        (person, "await_human", "message condition_type? condition?", ""),
        (person, "await_keypress", "message expected_key?", ""),
        (person, "await_browser_event", "message wait_condition?", ""),
        (browser.evaluate, "evaluate", "script args? extract_name?", "a JavaScript function body"),
        (true, "loop", "actions iterations? values? break_on_error?", "fills in {i} (from 0), {i+1}, {value}"),
    ];
    let offered = all.into_iter().filter(|(offered, ..)| *offered);
    offered
        .map(|(_, action, fields, note)| Offer {
            action,
            fields,
            note,
        })
        .collect()
}

/// The part of the tool's description that lists the actions.
pub(in crate::browser) fn describe(browser: &Browser) -> String {
    let mut text = "Any step may have description, timeout, selector_type, dialog and wait_for (a \
                    selector to await). Times are in seconds. A selector may be an outline's @ref. Actions:"
        .to_owned();
    for offer in offers(browser) {
        _ = write!(text, "\n{}({})", offer.action, offer.fields);
        if !offer.note.is_empty() {
            _ = write!(text, ": {}", offer.note);
        }
    }
    for (name, credential) in &browser.credentials {
        if let Ok(site) = credential.site() {
            let origin = site.origin().ascii_serialization();
            _ = write!(text, "\nCredential {name} is for {origin}");
        }
    }
    text
}

pub(in crate::browser) fn schema(browser: &Browser) -> Value {
    let offers = offers(browser);
    let actions: Vec<_> = offers.iter().map(|offer| offer.action).collect();
    let own = offers.iter().flat_map(|o| o.fields.split_whitespace());
    let common = [
        "description",
        "timeout",
        "selector_type",
        "dialog",
        "wait_for",
    ];
    let mut step = Map::from_iter([("action".to_owned(), one_of(&actions))]);
    for name in common.into_iter().chain(own) {
        let name = name.trim_end_matches('?');
        step.insert(name.to_owned(), field(name, browser));
    }
    let selector = [
        "name",
        "selector",
        "selector_type",
        "extract_type",
        "attribute",
        "multiple",
    ];
    json!({
        "type": "object",
        "properties": {
            "steps": field("actions", browser),
            "selectors": list(object(&selector, 2, browser)),
        },
        "required": ["steps"],
        "additionalProperties": false,
        "$defs": {
            "step": {
                "type": "object",
                "properties": step,
                "required": ["action"],
                // This also keeps the tool from being strict, where each step would have to spell out
                // a null for every field.
                "additionalProperties": true,
            },
        },
    })
}

fn field(name: &str, browser: &Browser) -> Value {
    let of = |kind: &str| json!({ "type": kind });
    match name {
        "actions" => list(json!({"$ref": "#/$defs/step"})),
        "amount" | "iterations" => of("integer"),
        "duration" | "timeout" => of("number"),
        "break_on_error"
        | "enter_on_username"
        | "full_page"
        | "multiple"
        | "press_enter"
        | "show_overlay_button" => of("boolean"),
        "file_paths" | "keys" | "values" => list(of("string")),
        "args" => list(json!({})),
        "cookies" => list(object(&["name", "value", "domain", "path"], 2, browser)),
        "wait_condition" => {
            let signals = [
                "key_combo",
                "show_overlay_button",
                "local_storage_key",
                "custom_event_name",
            ];
            object(&signals, 0, browser)
        }
        "click_type" => one_of(&["single", "double", "right"]),
        "condition_type" => {
            let mut sorts = vec![
                "selector",
                "url_is",
                "url_contains",
                "title_contains",
                "simple",
            ];
            sorts.extend(browser.evaluate.then_some("custom"));
            sorts.extend(browser.has_window().then_some("manual"));
            one_of(&sorts)
        }
        "credential" => one_of(&Vec::from_iter(
            browser.credentials.keys().map(String::as_str),
        )),
        "dialog" => one_of(&["accept", "dismiss"]),
        "direction" => one_of(&["up", "down", "top", "bottom"]),
        "extract_type" => one_of(&["text", "html", "attribute"]),
        "method" => one_of(&["form", "basic"]),
        "selector_type" => one_of(&["css", "xpath", "text"]),
        _ => of("string"),
    }
}

/// An object with these fields and maybe more. The first `required` must be there.
fn object(names: &[&str], required: usize, browser: &Browser) -> Value {
    let property = |name: &&str| (name.to_string(), field(name, browser));
    let properties: Map<_, _> = names.iter().map(property).collect();
    let mut object =
        json!({"type": "object", "properties": properties, "additionalProperties": true});
    if required > 0 {
        object["required"] = names[..required].into();
    }
    object
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items, "maxItems": MAX_ITEMS})
}

fn one_of(names: &[&str]) -> Value {
    json!({"type": "string", "enum": names})
}
