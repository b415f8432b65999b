//! Tables of data as Markdown tables, and those that only lay a page out as plain blocks.

use super::Page;
use super::writer::{Gap, STRUCK, Writer};
use crate::html::{self, Element, Node};

const MAX_COLSPAN: usize = 100;

/// Its cells, and whether it is struck out.
type Row<'a> = (Vec<&'a Element>, bool);

impl Page<'_> {
    pub(super) fn table(&mut self, table: &Element) {
        let rows: Vec<Row> = parts(table, |name| name == "tr")
            .map(|row| {
                (
                    parts(row, |name| matches!(name, "td" | "th")).collect(),
                    row.is_struck,
                )
            })
            .filter(|(cells, _): &Row| !cells.is_empty())
            .collect();
        if is_layout(table, &rows) {
            return self.block(table, Gap::Paragraph);
        }
        for caption in parts(table, |name| name == "caption") {
            self.block(caption, Gap::Paragraph);
        }
        let grid = self.grid(&rows);
        let width = grid.iter().map(Vec::len).max().unwrap_or_default();
        self.out.gap(Gap::Paragraph);
        for (index, mut cells) in grid.into_iter().enumerate() {
            if !self.out.is_markdown() {
                self.out.line(&cells.join("\t"));
            } else if index == 0 {
                // Markdown has no table without a heading, and drops cells that lie beyond it.
                cells.resize(width, String::new());
                self.out.line(&format!("| {} |", cells.join(" | ")));
                self.out.line(&("|---".repeat(width) + "|"));
            } else {
                self.out.line(&format!("| {} |", cells.join(" | ")));
            }
        }
        self.out.gap(Gap::Paragraph);
    }

    /// Each cell's text in its own column. A cell that spans others is followed by empty ones.
    fn grid(&mut self, rows: &[Row]) -> Vec<Vec<String>> {
        // For each column, the first row that no cell above reaches.
        let mut free_from: Vec<usize> = Vec::new();
        let mut grid = Vec::new();
        for (row, (cells, is_struck)) in rows.iter().enumerate() {
            let mut line = Vec::new();
            for cell in cells {
                let before = line.len();
                while free_from.get(line.len()).is_some_and(|free| *free > row) {
                    line.push(String::new());
                }
                let start = line.len();
                let end = start + span(cell, "colspan").min(MAX_COLSPAN);
                free_from.resize(free_from.len().max(end), 0);
                free_from[start..end].fill(row.saturating_add(span(cell, "rowspan")));
                let text = self.cell(cell, *is_struck);
                let cost = text.len() + (end - before) * " | ".len();
                line.push(text);
                line.resize(end, String::new());
                self.out.spend(cost);
                if self.out.is_full() {
                    return grid;
                }
            }
            if line.iter().any(|text| !text.is_empty()) {
                grid.push(line);
            }
        }
        grid
    }

    fn cell(&self, cell: &Element, in_struck_row: bool) -> String {
        let mut inner = Page {
            base: self.base,
            out: Writer::new(self.out.is_markdown(), self.out.room()),
        };
        inner.out.keep_to_one_line(true);
        if cell.is_struck || in_struck_row || self.out.is_struck() {
            inner.out.mark(STRUCK, STRUCK.to_owned());
        }
        inner.children(cell);
        inner.out.unmark();
        let text = inner.out.finish();
        if self.out.is_markdown() {
            text.replace('|', "\\|")
        } else {
            text
        }
    }
}

/// The visible rows of a table or cells of a row, whatever wraps them.
fn parts(whole: &Element, wanted: fn(&str) -> bool) -> impl Iterator<Item = &Element> {
    let wraps = |inner: &Element| {
        !inner.is_hidden() && !matches!(&*inner.name, "caption" | "tr" | "td" | "th")
    };
    (whole.descendants(wraps)).filter(move |part| wanted(&part.name) && !part.is_hidden())
}

fn is_layout(table: &Element, rows: &[Row]) -> bool {
    let needs_lines = |inner: &Element| {
        matches!(&*inner.name, "table" | "pre") || html::heading_level(&inner.name).is_some()
    };
    matches!(table.attribute("role"), Some("presentation" | "none"))
        || rows.iter().all(|(cells, _)| cells.len() < 2)
        || table.descendants(|_| true).any(needs_lines)
        || has_strays(table)
}

/// Whether a table has text outside its cells, which a grid has no place for.
fn has_strays(part: &Element) -> bool {
    part.children.iter().any(|child| match child {
        Node::Text(text) => !text.trim().is_empty(),
        Node::Element(inner) if inner.is_hidden() => false,
        Node::Element(inner) => match (&*part.name, &*inner.name) {
            ("tr", "td" | "th") | ("table", "caption") => false,
            _ => has_strays(inner),
        },
    })
}

fn span(cell: &Element, name: &str) -> usize {
    let span = cell.attribute(name).and_then(|n| n.trim().parse().ok());
    span.unwrap_or(1).max(1)
}
