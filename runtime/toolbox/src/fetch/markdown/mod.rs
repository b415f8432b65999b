//! HTML to Markdown, or to plain text with the same lines.

mod math;
mod table;
mod writer;

use url::Url;

use super::content::{Document, Extent};
use super::{Format, article};
use crate::html::{self, Element, Node};
use crate::http;
use writer::{Gap, STRUCK, Writer};

/// A longer link is no use to a model, and only its text is kept.
const MAX_LINK: usize = 2048;

pub(super) fn convert(source: &str, url: &Url, format: Format, main_content: bool) -> Document {
    let root = html::parse(source);
    let all = || root.descendants(|element| !element.is_hidden());
    let title = all().find(|element| element.name == "title");
    let base = all()
        .filter(|element| element.name == "base")
        .find_map(|base| url.join(base.attribute("href")?).ok())
        .filter(|base| base.as_str().len() <= MAX_LINK);
    // Absolute links and indentation make text longer than its source, but not without end.
    let limit = source.len().saturating_mul(4).saturating_add(1 << 20);
    let mut page = Page {
        base: base.as_ref().unwrap_or(url),
        out: Writer::new(format == Format::Markdown, limit),
    };
    let article = main_content.then(|| article::of(&root)).flatten();
    page.children(article.as_ref().unwrap_or(&root));
    let is_cut = page.out.is_full();
    let mut text = page.out.finish();
    if is_cut {
        text += "\n\n(The rest is left out, since the text grew far larger than the page.)";
    }
    Document {
        title: http::line(&title.map(Element::text).unwrap_or_default(), 300),
        text,
        extent: match article {
            Some(_) => Extent::Main,
            None if main_content => Extent::NoMainFound,
            None => Extent::Whole,
        },
        is_cut,
    }
}

struct Page<'a> {
    base: &'a Url,
    out: Writer,
}

impl Page<'_> {
    fn children(&mut self, parent: &Element) {
        parent.children.iter().for_each(|child| self.node(child));
    }

    fn node(&mut self, node: &Node) {
        match node {
            _ if self.out.is_full() => {}
            Node::Text(text) => self.out.text(text),
            Node::Element(element) if element.is_hidden() => {}
            Node::Element(element) => self.styled(element, |page| page.element(element)),
        }
    }

    fn styled(&mut self, element: &Element, write: impl FnOnce(&mut Self)) {
        if !element.is_struck {
            return write(self);
        }
        self.out.mark(STRUCK, STRUCK.to_owned());
        write(self);
        self.out.unmark();
    }

    fn element(&mut self, element: &Element) {
        match &*element.name {
            "br" => self.out.line_break(),
            "hr" => self.out.rule(),
            "b" | "strong" => self.marked(element, "**"),
            "i" | "em" => self.marked(element, "*"),
            "sup" => self.raised(element),
            "sub" => self.lowered(element),
            "math" | "mfrac" | "msup" | "msub" | "msqrt" | "mroot" => {
                self.out.text(&math::linear(element))
            }
            "code" | "kbd" | "samp" | "tt" => self.code(element),
            "a" => self.link(element),
            "img" => self.image(element),
            "pre" => self.out.code_block(&element.text(), language(element)),
            "blockquote" => self.indented(element, Gap::Paragraph, "> ", "> "),
            "li" => self.indented(element, Gap::Line, "- ", "  "),
            "table" => self.table(element),
            "p" | "dl" | "figure" => self.block(element, Gap::Paragraph),
            "button" | "label" => self.block(element, Gap::Space),
            name if html::is_list(name) => self.list(element),
            name => match html::heading_level(name) {
                Some(level) => self.heading(element, level),
                None if html::is_block(name) => self.block(element, Gap::Line),
                None => self.children(element),
            },
        }
    }

    fn block(&mut self, element: &Element, gap: Gap) {
        self.out.gap(gap);
        self.children(element);
        self.out.gap(gap);
    }

    fn indented(&mut self, element: &Element, gap: Gap, first: &str, rest: &str) {
        self.out.gap(gap);
        self.out.indent(first, rest);
        self.children(element);
        self.out.outdent();
        self.out.gap(gap);
    }

    fn heading(&mut self, element: &Element, level: usize) {
        let marker = if self.out.is_markdown() {
            "#".repeat(level) + " "
        } else {
            String::new()
        };
        self.out.gap(Gap::Paragraph);
        self.out.indent(&marker, "");
        let before = self.out.keep_to_one_line(true);
        self.children(element);
        self.out.keep_to_one_line(before);
        self.out.outdent();
        self.out.gap(Gap::Paragraph);
    }

    fn list(&mut self, list: &Element) {
        let number_in = |element: &Element, name| element.attribute(name)?.trim().parse().ok();
        let gap = if self.out.is_indented() {
            Gap::Line
        } else {
            Gap::Paragraph
        };
        let mut number: u32 = number_in(list, "start").unwrap_or(1);
        self.out.gap(gap);
        for child in &list.children {
            match child {
                Node::Element(item) if item.is_hidden() => {}
                Node::Element(item) if list.name == "ol" && item.name == "li" => {
                    number = number_in(item, "value").unwrap_or(number);
                    let marker = format!("{number}. ");
                    let rest = " ".repeat(marker.len());
                    self.styled(item, |page| page.indented(item, Gap::Line, &marker, &rest));
                    number = number.saturating_add(1);
                }
                // Invalid, but common: a list that belongs to the item before it.
                Node::Element(inner) if html::is_list(&inner.name) => {
                    let width = if list.name == "ol" { "   " } else { "  " };
                    self.out.indent(width, width);
                    self.list(inner);
                    self.out.outdent();
                }
                other => self.node(other),
            }
        }
        self.out.gap(gap);
    }

    fn marked(&mut self, element: &Element, mark: &'static str) {
        self.enclosed(element, mark, mark.to_owned());
    }

    fn enclosed(&mut self, element: &Element, open: &'static str, close: String) {
        self.out.mark(open, close);
        self.children(element);
        self.out.unmark();
    }

    /// Without the caret, ten to the sixth would read as 106, and two to the n as 2n.
    fn raised(&mut self, element: &Element) {
        let text = match &*element.children {
            [Node::Text(text), ..] => text.clone(),
            [Node::Element(inner), ..] if matches!(&*inner.name, "i" | "em" | "var") => {
                element.text()
            }
            _ => String::new(),
        };
        let is_sum = text.chars().skip(1).any(|c| "+-−/*×".contains(c));
        // One letter may also end an ordinal, as in French or Spanish.
        let is_letter =
            text.len() == 1 && !"aeo".contains(&text) && text.starts_with(char::is_alphabetic);
        let is_number = text.starts_with(|c: char| c.is_ascii_digit() || "-−+".contains(c));
        if is_sum {
            self.out.text("^(");
        } else if is_letter || is_number {
            self.out.text("^");
        }
        self.children(element);
        if is_sum {
            self.out.text(")");
        }
    }

    /// Without the underscore, 101 in base 2 would read as 1012.
    fn lowered(&mut self, element: &Element) {
        if self.out.ends_in_digit() {
            self.out.text("_");
        }
        self.children(element);
    }

    fn code(&mut self, element: &Element) {
        // A code span can hold none of these.
        let holds_more = |inner: &Element| inner.is_struck || matches!(&*inner.name, "pre" | "a");
        if element.descendants(|_| true).any(holds_more) {
            self.children(element);
        } else {
            self.out.code(&element.text());
        }
    }

    fn link(&mut self, element: &Element) {
        // One to a place on the same page leads to nothing new.
        let href = element.attribute("href").map(str::trim);
        match self.target(href.filter(|href| !href.starts_with('#'))) {
            Some(target) => self.enclosed(element, "[", format!("]({target})")),
            None => self.children(element),
        }
    }

    /// One with no description is taken for decoration.
    fn image(&mut self, element: &Element) {
        let description = element.attribute("alt").unwrap_or_default();
        let target = self.target(element.attribute("src"));
        match target.filter(|_| !self.out.is_in_link()) {
            Some(target) => {
                self.out.mark("![", format!("]({target})"));
                self.out.text(description);
                self.out.unmark();
            }
            None => self.out.text(description),
        }
    }

    fn target(&self, reference: Option<&str>) -> Option<String> {
        let reference = reference.filter(|text| self.out.is_markdown() && !text.is_empty())?;
        let url = self.base.join(reference).ok()?;
        let usable = matches!(url.scheme(), "http" | "https" | "mailto" | "tel" | "ftp");
        let url = (usable && url.as_str().len() <= MAX_LINK).then_some(url)?;
        let url = url.as_str().replace(' ', "%20");
        let depth = url.bytes().try_fold(0_usize, |depth, byte| match byte {
            b'(' => Some(depth + 1),
            b')' => depth.checked_sub(1),
            _ => Some(depth),
        });
        Some(match depth {
            Some(0) => url,
            _ => url.replace('(', "%28").replace(')', "%29"),
        })
    }
}

/// By the class that highlighters put on the block or the code in it.
fn language(pre: &Element) -> &str {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '#' | '-');
    (pre.descendants(|_| false).take(2).chain([pre]))
        .flat_map(Element::classes)
        .filter_map(|class| (class.strip_prefix("language-")).or(class.strip_prefix("lang-")))
        .find(|name| name.chars().all(plain))
        .unwrap_or_default()
}
