#![deny(warnings)]
#![allow(mismatched_lifetime_syntaxes)]

use std::borrow::Cow;

use tooldef::{TypedCall, tool};

#[derive(tooldef::serde::Serialize)]
#[serde(crate = "tooldef::serde")]
struct Quote<'a>(&'a str);

/// Trim.
#[tool]
async fn trim(text: &str) -> &str {
    text.trim()
}

/// Split.
#[tool]
fn split<'a>(text: &'a str) -> Result<Vec<&'a str>, &'static str> {
    Ok(text.split(' ').collect())
}

/// Keep.
#[tool]
fn keep(text: Cow<str>) -> Cow<str> {
    text
}

/// Quote.
#[tool]
fn quote(text: &str) -> Quote {
    Quote(text)
}

fn gives<O, A: TypedCall<O>>() {}

fn main() {
    gives::<String, TrimArgs>();
    gives::<Vec<String>, SplitArgs>();
    gives::<Cow<'static, str>, KeepArgs>();
}
