//! Makes tool results smaller for a model to read.
//!
//! A manager applies a [`Level`] to every result by itself. [`columnar`] and [`expand`] are the
//! reversible step of [`Level::Normal`], for use on any JSON. [Compression](crate::guide::compression)
//! has the whole of it.

mod clip;
mod expand;
mod layout;
#[cfg(feature = "manifest")]
mod manifest;
mod path;
mod rules;
mod table;

use serde_json::Value;

use crate::json::Json;

pub(crate) use clip::{clip_json, clip_text};
pub use expand::ExpandError;
pub(crate) use path::select;
pub use rules::Level;
pub(crate) use rules::{Rule, Rules};

/// Rewrites lists of records as tables, at any depth, wherever that is shorter.
///
/// The result is plain JSON, and [`expand`] gives back exactly the same value. It is never longer
/// than the input, except that an object which already has both `$columns` and `$rows` gains a `$`
/// to tell it from a table.
///
/// ```
/// use serde_json::json;
/// use tooldef::compress::{columnar, expand};
///
/// let users = ["ada", "grace", "edsger"].map(|login| {
///     json!({"login": login, "role": "maintainer", "url": format!("https://example.com/{login}")})
/// });
/// let users = json!(users);
/// let table = columnar(&users);
/// assert_eq!(table, json!({
///     "$columns": ["login"],
///     "$derived": {"url": "https://example.com/${login}"},
///     "$every_row": {"role": "maintainer"},
///     "$rows": [["ada"], ["grace"], ["edsger"]],
/// }));
/// assert_eq!(expand(&table)?, users);
/// # Ok::<(), tooldef::compress::ExpandError>(())
/// ```
pub fn columnar(value: &Value) -> Value {
    tabulate(&value.into()).to_value()
}

/// Undoes [`columnar`]. JSON without tables comes back as it is.
///
/// As with any decompression, a small input can stand for a very large value.
///
/// # Errors
///
/// If an object has both `$columns` and `$rows` but is not a table that `columnar` could write.
pub fn expand(value: &Value) -> Result<Value, ExpandError> {
    expand::value(value)
}

/// [`columnar`] on the tree that keeps key order and every digit.
pub(crate) fn tabulate(json: &Json) -> Json {
    table::encode(json, 0)
}

/// What is left of a shortened result, beside the note about it.
pub(crate) const SHORTENED: &str = "$value";
const COLUMNS: &str = "$columns";
const ROWS: &str = "$rows";
/// Members that follow from a column, such as `"url": "https://example.com/${id}"`.
const DERIVED: &str = "$derived";
/// Members that are the same in all records.
const EVERY_ROW: &str = "$every_row";
/// What all the strings of a column start with.
const PREFIXES: &str = "$prefixes";
/// The cell of a record that lacks the column's key.
const ABSENT: &str = "$absent";

/// Whether the key is `$rows`, `$$rows` and so on. Beside `$columns`, data's own gain a `$`.
fn is_rows_marker(key: &str) -> bool {
    key.starts_with('$') && key.trim_start_matches('$') == "rows"
}
