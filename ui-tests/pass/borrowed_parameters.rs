#![deny(warnings)]

use std::borrow::Cow;
use std::path::Path;

use tooldef::tool;

#[derive(tooldef::serde::Deserialize, tooldef::schemars::JsonSchema)]
#[serde(crate = "tooldef::serde")]
#[schemars(crate = "tooldef::schemars")]
struct Filter {}

/// Borrow in every way.
#[tool]
async fn borrow<'a>(
    _text: &'a str,
    _maybe: Option<&str>,
    _numbers: &[u8],
    _maybe_numbers: Option<&[u8]>,
    _words: &[&str],
    _listed: Vec<&'a str>,
    _maybe_words: Option<&[&str]>,
    _maybe_listed: Option<Vec<&str>>,
    _filter: &Filter,
    _maybe_filter: Option<&Filter>,
    _path: &Path,
    _maybe_path: Option<&Path>,
    _cow: Cow<'_, str>,
) {
}

fn main() {
    let _ = |args: BorrowArgs| -> (String, Option<Vec<String>>, std::path::PathBuf) { (args._text, args._maybe_words, args._path) };
}
