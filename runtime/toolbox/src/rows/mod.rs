//! The result of a query: exact values, gathered within a budget.

#![allow(
    dead_code,
    reason = "each driver needs only a part, and there may be none"
)]

#[cfg(feature = "sqlite")]
mod text;

use std::fmt::Write;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use tooldef::ToolError;

/// One value of a row.
#[derive(Debug, serde::Serialize)]
#[serde(untagged)]
pub(crate) enum Cell {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    /// Also decimals and dates, whose digits no JSON reader can then round.
    Text(String),
    Json(Box<RawValue>),
    Blob {
        hex: String,
    },
    /// The beginning of a value that is too long, and its whole size.
    Cut {
        start: String,
        bytes: usize,
    },
}

impl Cell {
    /// The most bytes shown of one value.
    const LONGEST: usize = 16 * 1024;

    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    /// As much of the value as a model is shown.
    fn shortened(self) -> Self {
        let text = match &self {
            Self::Text(text) => text,
            Self::Json(json) => json.get(),
            _ => "",
        };
        match text.len() {
            ..=Self::LONGEST => self,
            bytes => Self::Cut {
                start: text[..text.floor_char_boundary(Self::LONGEST)].to_owned(),
                bytes,
            },
        }
    }

    /// Text if it is UTF-8. Replacing what is not would hide what the database holds.
    pub(crate) fn text_or_blob(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::blob(bytes), Self::text)
    }

    pub(crate) fn blob(bytes: &[u8]) -> Self {
        let mut hex = String::new();
        for byte in bytes.iter().take(Self::LONGEST / 2) {
            _ = write!(hex, "{byte:02x}");
        }
        Self::from_hex(&hex, bytes.len())
    }

    /// A blob of `bytes` bytes that begins with `hex`.
    pub(crate) fn from_hex(hex: &str, bytes: usize) -> Self {
        let hex = hex[..hex.floor_char_boundary(Self::LONGEST)].to_owned();
        if bytes > hex.len() / 2 {
            return Self::Cut { start: hex, bytes };
        }
        Self::Blob { hex }
    }

    /// JSON has no infinities, so those are text.
    pub(crate) fn float(number: f64) -> Self {
        match number {
            f64::INFINITY => Self::text("Infinity"),
            f64::NEG_INFINITY => Self::text("-Infinity"),
            _ if number.is_nan() => Self::text("NaN"),
            _ => Self::Float(number),
        }
    }

    /// By its shortest digits: widened, 0.1 would become 0.10000000149011612.
    pub(crate) fn single(number: f32) -> Self {
        Self::parse_float(&number.to_string())
    }

    pub(crate) fn parse_float(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::text(text), Self::float)
    }

    pub(crate) fn parse_integer(text: &str) -> Self {
        text.parse()
            .map_or_else(|_| Self::text(text), Self::Integer)
    }

    pub(crate) fn parse_json(text: &str) -> Self {
        serde_json::from_str(text).map_or_else(|_| Self::text(text), Self::Json)
    }
}

/// Why there are more rows than were kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cut {
    Rows,
    Size,
}

/// The first rows of a result.
#[derive(Debug)]
pub(crate) struct Rows {
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<Vec<Cell>>,
    /// How many rows a write changed.
    pub(crate) affected: Option<u64>,
    /// What the server says of a result that it may have cut or rounded.
    pub(crate) warnings: Vec<String>,
    max_rows: usize,
    bytes_left: usize,
    cut: Option<Cut>,
    /// Whether they are for a script, which gets no value in part.
    is_whole: bool,
}

impl Rows {
    /// Leaves room under the manager's limit on a result, which would cut JSON in the middle.
    pub(crate) const BUDGET: usize = 128 * 1024;

    /// The default limit on what a script gets.
    pub(crate) const SCRIPT_BUDGET: usize = 16 << 20;

    pub(crate) fn new(max_rows: usize, max_bytes: usize) -> Self {
        Self {
            columns: Vec::new(),
            rows: Vec::new(),
            affected: None,
            warnings: Vec::new(),
            max_rows,
            bytes_left: max_bytes,
            cut: None,
            is_whole: false,
        }
    }

    /// Room for all the rows that a script asks for. Pass the result through [`Self::complete`].
    pub(crate) fn whole(max_bytes: usize) -> Self {
        Self {
            is_whole: true,
            // Servers take the limit as a 32-bit number.
            ..Self::new(i32::MAX as usize - 1, max_bytes)
        }
    }

    pub(crate) fn at_most(mut self, rows: usize) -> Self {
        self.max_rows = self.max_rows.min(rows);
        self
    }

    /// Fails if a script would get only a part.
    pub(crate) fn complete(self) -> Result<Self, ToolError> {
        let cause = match self.cut.filter(|_| self.is_whole) {
            None => return Ok(self),
            Some(Cut::Rows) => {
                "There are more rows than `max_rows`, and a script gets all or none. Leave it out, or use LIMIT."
            }
            Some(Cut::Size) => {
                "The result is too large for a script, or has a blob over 8 KiB. Filter, aggregate, or select fewer columns."
            }
        };
        Err(ToolError::new(match self.affected {
            Some(rows) => format!(
                "The statement changed {rows} rows, so do not run it again. Only what it returned is lost: {cause}"
            ),
            None => cause.to_owned(),
        }))
    }

    /// Keeps the row if there is room, and says whether there was.
    pub(crate) fn push(&mut self, row: impl IntoIterator<Item = Cell>) -> bool {
        if self.rows.len() >= self.max_rows {
            self.cut.get_or_insert(Cut::Rows);
        }
        if self.is_cut() {
            return false;
        }
        let mut cells = Vec::with_capacity(self.columns.len());
        for cell in row {
            if self.is_whole && matches!(cell, Cell::Cut { .. }) {
                self.cut = Some(Cut::Size);
                return false;
            }
            let cell = if self.is_whole {
                cell
            } else {
                cell.shortened()
            };
            // With a comma, and the brackets of a row that has no other cell.
            let size = serde_json::to_vec(&cell).map_or(0, |json| json.len()) + 3;
            let Some(left) = self.bytes_left.checked_sub(size) else {
                self.cut = Some(Cut::Size);
                return false;
            };
            self.bytes_left = left;
            cells.push(cell);
        }
        self.rows.push(cells);
        true
    }

    /// How many rows must be read to fill this and to know whether there are more.
    pub(crate) fn wanted(&self) -> usize {
        self.max_rows.saturating_add(1)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.cut.is_some()
    }

    fn advice(&self) -> Option<&'static str> {
        self.cut.map(|cut| match cut {
            Cut::Rows => "There are more rows: filter, aggregate, or page through them.",
            Cut::Size => "The rest is too large: select fewer columns, or parts of long values.",
        })
    }
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(affected) = self.affected {
            map.serialize_entry("rows_affected", &affected)?;
        }
        if self.affected.is_none() || !self.columns.is_empty() {
            map.serialize_entry("columns", &self.columns)?;
            map.serialize_entry("rows", &self.rows)?;
            map.serialize_entry("row_count", &self.rows.len())?;
            map.serialize_entry("truncated", &self.is_cut())?;
        }
        if let Some(advice) = self.advice() {
            map.serialize_entry("note", advice)?;
        }
        if !self.warnings.is_empty() {
            map.serialize_entry("warnings", &self.warnings)?;
        }
        map.end()
    }
}
