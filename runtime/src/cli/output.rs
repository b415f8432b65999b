//! What is printed, and how the program ends.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;

use crate::printable::Printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Success = 0,
    /// The command worked, and its answer is no.
    Negative = 1,
    Usage = 2,
    Setup = 3,
    /// The tools differ from their contract, and nothing breaks.
    Outdated = 4,
    Interrupted = 130,
}

impl Exit {
    pub(super) fn negative_if(negative: bool) -> Self {
        if negative {
            Self::Negative
        } else {
            Self::Success
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

pub(super) struct Failure(pub(super) Exit, pub(super) String);

impl Failure {
    pub(super) fn usage(cause: impl Display) -> Self {
        Self(Exit::Usage, cause.to_string())
    }

    pub(super) fn setup(cause: impl Display) -> Self {
        Self(Exit::Setup, cause.to_string())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub(super) json: bool,
}

impl Output {
    /// A pipe gets the text as it is, and a terminal with its control characters escaped.
    pub(super) fn text(self, text: &str) -> Result<(), Failure> {
        let mut stdout = io::stdout().lock();
        let escaped = stdout.is_terminal().then(|| printable(text));
        let text = escaped.as_deref().unwrap_or(text);
        let end = if text.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        match write!(stdout, "{text}{end}").and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::setup(
                format_args!("cannot write the output: {error}"),
            )),
            _ => Ok(()),
        }
    }

    /// One line with `--json`, and indented without.
    pub(super) fn value(self, value: &impl Serialize) -> Result<(), Failure> {
        let text = match self.json {
            true => serde_json::to_string(value),
            false => serde_json::to_string_pretty(value),
        };
        self.text(&text.map_err(Failure::setup)?)
    }

    /// Columns, with those from `numbers` on set flush right.
    pub(super) fn table(self, rows: &[Vec<String>], numbers: usize) -> Result<(), Failure> {
        let escape =
            |row: &Vec<String>| row.iter().map(|cell| Printable(cell).to_string()).collect();
        let rows: Vec<Vec<String>> = rows.iter().map(escape).collect();
        let width = |column: usize| {
            rows.iter()
                .filter_map(|row| Some(row.get(column)?.chars().count()))
                .max()
        };
        let widths: Vec<_> = (0..).map_while(width).collect();
        let mut text = String::new();
        for row in &rows {
            let cells = row
                .iter()
                .zip(&widths)
                .enumerate()
                .map(|(column, (cell, width))| {
                    let gap = " ".repeat(width - cell.chars().count());
                    if column < numbers {
                        format!("{cell}{gap}")
                    } else {
                        gap + cell
                    }
                });
            text.extend([cells.collect::<Vec<_>>().join("  ").trim_end(), "\n"]);
        }
        self.text(&text)
    }

    pub(super) fn fail(self, Failure(exit, cause): Failure) -> Exit {
        match self.json {
            true => _ = writeln!(io::stderr(), "{}", json!({"error": cause})),
            false => note(format_args!("error: {cause}")),
        }
        exit
    }
}

/// A line on standard error.
pub(super) fn note(text: impl Display) {
    _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

/// Keeps line breaks and tabs.
fn printable(text: &str) -> String {
    let line = |line: &str| {
        let cells: Vec<_> = line
            .split('\t')
            .map(|cell| Printable(cell).to_string())
            .collect();
        cells.join("\t")
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_terminal_gets_lines_and_tabs_but_no_commands() {
        assert_eq!(
            super::printable("a\tb\r\n\x1b[2Jc\rd"),
            "a\tb\n\\u{1b}[2Jc\\rd"
        );
    }
}
