//! Rows as a compact text table.

use std::fmt::{self, Display, Formatter, Write};

use super::{Cell, Rows};

impl Display for Rows {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        line(f, self.columns.iter().map(|name| Plain(name)))?;
        for row in &self.rows {
            line(f, row)?;
        }
        let count = self.rows.len();
        let noun = if count == 1 { "row" } else { "rows" };
        match self.advice() {
            Some(advice) => write!(f, "(Cut after {count} {noun}. {advice})"),
            None => write!(f, "({count} {noun})"),
        }
    }
}

fn line(f: &mut Formatter<'_>, cells: impl IntoIterator<Item = impl Display>) -> fmt::Result {
    for (position, cell) in cells.into_iter().enumerate() {
        write!(f, "{}{cell}", if position == 0 { "" } else { " | " })?;
    }
    f.write_char('\n')
}

impl Display for Cell {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(text) => Plain(text).fmt(f),
            Self::Json(json) => Plain(json.get()).fmt(f),
            Self::Blob { hex } => write!(f, "x'{hex}'"),
            Self::Cut { start, bytes } => {
                write!(f, "{}… (cut; {bytes} bytes in all)", Plain(start))
            }
        }
    }
}

/// Text as it is, or as a JSON string where it could be taken for something else.
struct Plain<'a>(&'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = self.0;
        let ambiguous = matches!(text, "" | "NULL")
            || text.trim() != text
            || text.starts_with(['"', '('])
            || text.starts_with("x'")
            || text.contains(|c: char| c == '|' || c.is_control());
        if ambiguous {
            return serde_json::Value::from(text).fmt(f);
        }
        f.write_str(text)
    }
}
