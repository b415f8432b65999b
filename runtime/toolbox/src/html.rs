//! HTML as a tree of bounded depth and size, so that it can be walked by recursion.
//!
//! The standard's tree construction takes quadratic time on deep nesting. This follows only its
//! rules for end tags that may be left out, over a standard tokenizer.

use std::collections::HashSet;
use std::{iter, mem};

use html5gum::{StartTag, State, Token, Tokenizer};

/// Deeper elements become siblings.
const MAX_DEPTH: usize = 128;
/// Later tags are dropped, and their text is kept.
const MAX_ELEMENTS: usize = 300_000;

const ATTRIBUTES: [&str; 17] = [
    "alt",
    "charset",
    "class",
    "colspan",
    "content",
    "data-struck",
    "hidden",
    "href",
    "http-equiv",
    "id",
    "linethickness",
    "role",
    "rowspan",
    "src",
    "start",
    "style",
    "value",
];

/// The classes that frameworks and shops strike text out with, from style sheets that are not fetched.
const STRUCK_CLASSES: [&str; 5] = [
    "a-text-strike",
    "line-through",
    "strike-through",
    "strikethrough",
    "text-decoration-line-through",
];

pub(crate) enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default)]
pub(crate) struct Element {
    pub(crate) name: String,
    attributes: Vec<(&'static str, String)>,
    pub(crate) children: Vec<Node>,
    /// Whether its tag or its style draws a line through it.
    pub(crate) is_struck: bool,
}

impl Element {
    /// Only those in [`ATTRIBUTES`] are kept.
    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        debug_assert!(ATTRIBUTES.contains(&name));
        let found = self.attributes.iter().find(|(own, _)| *own == name);
        found.map(|(_, value)| &**value)
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = &str> {
        (self.attribute("class").unwrap_or_default()).split_ascii_whitespace()
    }

    /// The elements under this one in document order, but none under one that `enter` turns down.
    pub(crate) fn descendants(&self, enter: fn(&Self) -> bool) -> impl Iterator<Item = &Self> {
        let mut levels = vec![self.children.iter()];
        iter::from_fn(move || {
            loop {
                match levels.last_mut()?.next() {
                    Some(Node::Element(element)) => {
                        levels.extend(enter(element).then(|| element.children.iter()));
                        return Some(element);
                    }
                    Some(Node::Text(_)) => {}
                    None => drop(levels.pop()),
                }
            }
        })
    }

    /// All the text inside, with a line end for each `br` and after each block.
    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        self.gather(&mut text);
        text
    }

    fn gather(&self, text: &mut String) {
        for child in &self.children {
            match child {
                Node::Text(own) => text.push_str(own),
                Node::Element(element) if element.is_hidden() => {}
                Node::Element(element) => {
                    element.gather(text);
                    if element.name == "br" || (is_block(&element.name) && !text.ends_with('\n')) {
                        text.push('\n');
                    }
                }
            }
        }
    }

    /// What a reader would see of its content, as HTML again.
    #[cfg(feature = "fetch")]
    pub(crate) fn to_html(&self) -> String {
        let mut html = String::new();
        self.write_children(&mut html, false);
        html
    }

    #[cfg(feature = "fetch")]
    fn write_children(&self, html: &mut String, is_struck: bool) {
        let escaped = |text: &str| {
            text.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('"', "&quot;")
        };
        for child in &self.children {
            match child {
                // A reader may replace or unwrap the element that is struck out, so its text is marked too.
                Node::Text(text) if is_struck && !text.trim().is_empty() => {
                    html.extend(["<s>", &escaped(text), "</s>"]);
                }
                Node::Text(text) => *html += &escaped(text),
                Node::Element(element) if element.is_hidden() => {}
                Node::Element(element) => {
                    html.extend(["<", &element.name]);
                    // Styles and style sheets will be lost.
                    html.extend(element.is_struck.then_some(" data-struck"));
                    for (name, value) in element
                        .attributes
                        .iter()
                        .filter(|(name, _)| *name != "hidden")
                    {
                        html.extend([" ", name, "=\"", &escaped(value), "\""]);
                    }
                    html.push('>');
                    element.write_children(html, is_struck || element.is_struck);
                    if !is_void(&element.name) {
                        html.extend(["</", &element.name, ">"]);
                    }
                }
            }
        }
    }

    /// Whether a reader would not see it as part of the page's text.
    pub(crate) fn is_hidden(&self) -> bool {
        let unseen = matches!(
            &*self.name,
            "title"
                | "template"
                | "svg"
                | "select"
                | "datalist"
                | "audio"
                | "video"
                | "annotation"
                | "annotation-xml"
        );
        // React streams a page's content in hidden blocks, which a script then moves into place.
        let streamed = || self.attribute("id").is_some_and(|id| id.starts_with("S:"));
        let marked = |value: &str| value != "until-found" && !streamed();
        let styled = |style: &str| {
            let style = style.to_ascii_lowercase().replace(' ', "");
            style.split(';').any(|rule| {
                rule.starts_with("display:none") || rule.starts_with("visibility:hidden")
            })
        };
        // KaTeX gives a formula twice: as MathML, and as glyphs in the order of their drawing.
        let is_drawing = self.classes().any(|class| class == "katex-html");
        unseen
            || is_drawing
            || self.attribute("hidden").is_some_and(marked)
            || self.attribute("style").is_some_and(styled)
    }
}

/// The root has no name. Scripts, styles and comments are left out, as are the tags `html`, `head` and `body`.
pub(crate) fn parse(html: &str) -> Element {
    let mut tree = Tree::default();
    let mut tokens = Tokenizer::new(html);
    let (mut in_code, mut in_style) = (false, false);
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) => {
                let state = content_state(&tag.name).filter(|_| !tag.self_closing);
                in_code = matches!(state, Some(State::ScriptData | State::RawText));
                in_style = in_code && *tag.name == b"style";
                if let Some(state) = state {
                    tokens.set_state(state);
                }
                if !in_code {
                    tree.start(&tag);
                }
            }
            Token::EndTag(_) if in_code => in_code = false,
            Token::EndTag(tag) => tree.end(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) if !in_code => tree.text(&String::from_utf8_lossy(&text)),
            Token::String(text) if in_style => tree.style_sheet(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    tree.close_to(0);
    tree.current
}

fn content_state(name: &[u8]) -> Option<State> {
    match name {
        b"script" => Some(State::ScriptData),
        b"style" | b"iframe" | b"noembed" | b"noframes" => Some(State::RawText),
        b"title" | b"textarea" => Some(State::RcData),
        _ => None,
    }
}

#[derive(Default)]
struct Tree {
    current: Element,
    /// The ancestors of `current`, from the root.
    above: Vec<Element>,
    elements: usize,
    /// The classes that the page's own style sheets strike out.
    struck: HashSet<String>,
}

impl Tree {
    fn start(&mut self, tag: &StartTag<()>) {
        let name = String::from_utf8_lossy(&tag.name).into_owned();
        if matches!(&*name, "html" | "head" | "body") {
            return;
        }
        self.close_implied(&name);
        if self.elements == MAX_ELEMENTS {
            return self.text(" ");
        }
        self.elements += 1;
        let kept = tag.attributes.iter().filter_map(|(name, value)| {
            let name = ATTRIBUTES.iter().find(|kept| kept.as_bytes() == &***name)?;
            Some((*name, String::from_utf8_lossy(value).into_owned()))
        });
        let empty = tag.self_closing || is_void(&name);
        let mut element = Element {
            name,
            attributes: kept.collect(),
            ..Element::default()
        };
        let strikes_out = |class| STRUCK_CLASSES.contains(&class) || self.struck.contains(class);
        element.is_struck = matches!(&*element.name, "s" | "del" | "strike")
            || element.attribute("data-struck") == Some("")
            || element.attribute("style").is_some_and(strikes)
            || element.classes().any(strikes_out);
        if empty {
            self.current.children.push(Node::Element(element));
        } else {
            self.close_to(MAX_DEPTH - 1);
            self.above.push(mem::replace(&mut self.current, element));
        }
    }

    /// Heeds the rules whose selector is one class. Any other might not apply.
    fn style_sheet(&mut self, sheet: &str) {
        for rule in sheet
            .split('}')
            .filter(|rule| rule.contains("line-through"))
        {
            let mut parts = rule.rsplit('{');
            if let (Some(declarations), Some(selectors)) = (parts.next(), parts.next())
                && strikes(declarations)
            {
                let selectors = selectors.rsplit("*/").next().unwrap_or_default().split(',');
                let classes = selectors.filter_map(|selector| selector.trim().strip_prefix('.'));
                self.struck.extend(classes.map(str::to_owned));
            }
        }
    }

    fn close_implied(&mut self, name: &str) {
        if is_block(name) {
            self.close(|open| open == "p", is_block);
        }
        let is_table = |open: &str| open == "table";
        match name {
            "li" => self.close(|open| open == "li", |open| is_list(open) || is_scope(open)),
            "dt" | "dd" => self.close(
                |open| matches!(open, "dt" | "dd"),
                |open| open == "dl" || is_scope(open),
            ),
            "td" | "th" => self.close(|open| matches!(open, "td" | "th"), is_table),
            "tr" => self.close(|open| matches!(open, "tr" | "caption"), is_table),
            "thead" | "tbody" | "tfoot" => {
                self.close(|open| matches!(open, "tr" | "caption"), is_table);
                self.close(|open| matches!(open, "thead" | "tbody" | "tfoot"), is_table);
            }
            "a" => self.close(|open| open == "a", is_block),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        let same = |open: &str| open == name;
        match name {
            "table" | "template" | "svg" => self.close(same, |_| false),
            "tr" | "thead" | "tbody" | "tfoot" => self.close(same, |open| open == "table"),
            "li" => self.close(same, |open| is_list(open) || is_scope(open)),
            _ if heading_level(name).is_some() => {
                self.close(|open| heading_level(open).is_some(), is_scope);
            }
            _ if is_block(name) => self.close(same, is_scope),
            _ => self.end_inline(name),
        }
    }

    /// In `<b><p>one</b> two</p>` the paragraph goes on, and what it has so far stays bold.
    fn end_inline(&mut self, name: &str) {
        let Some(depth) = self.find(|open| open == name, is_scope) else {
            return;
        };
        let mut inside = self
            .above
            .iter()
            .skip(depth + 1)
            .chain(iter::once(&self.current));
        if !inside.any(|open| is_block(&open.name)) {
            return self.close_to(depth);
        }
        let inline = self.above.remove(depth + 1);
        let twin = Element {
            name: inline.name.clone(),
            attributes: inline.attributes.clone(),
            children: mem::take(&mut self.current.children),
            is_struck: inline.is_struck,
        };
        self.current.children.push(Node::Element(twin));
        self.above[depth].children.push(Node::Element(inline));
    }

    fn close(&mut self, wanted: impl Fn(&str) -> bool, barrier: impl Fn(&str) -> bool) {
        if let Some(depth) = self.find(wanted, barrier) {
            self.close_to(depth);
        }
    }

    /// The depth of the parent of the innermost open element that is `wanted`, unless a `barrier` is open inside it.
    fn find(&self, wanted: impl Fn(&str) -> bool, barrier: impl Fn(&str) -> bool) -> Option<usize> {
        let open = iter::once(&self.current).chain(self.above.iter().rev());
        let (nearest, depth) = (open.zip((0..self.above.len()).rev()))
            .find(|(open, _)| wanted(&open.name) || barrier(&open.name))?;
        wanted(&nearest.name).then_some(depth)
    }

    fn close_to(&mut self, depth: usize) {
        while self.above.len() > depth
            && let Some(parent) = self.above.pop()
        {
            let mut closed = mem::replace(&mut self.current, parent);
            closed.children.shrink_to_fit();
            self.current.children.push(Node::Element(closed));
        }
    }

    fn text(&mut self, text: &str) {
        match self.current.children.last_mut() {
            Some(Node::Text(before)) => before.push_str(text),
            _ => self.current.children.push(Node::Text(text.to_owned())),
        }
    }
}

fn strikes(declarations: &str) -> bool {
    let declarations = declarations.to_ascii_lowercase();
    let mut each = declarations.split(';').map(str::trim_start);
    each.any(|one| one.starts_with("text-decoration") && one.contains("line-through"))
}

pub(crate) fn heading_level(name: &str) -> Option<usize> {
    match name.as_bytes() {
        [b'h', digit @ b'1'..=b'6'] => Some(usize::from(digit - b'0')),
        _ => None,
    }
}

#[rustfmt::skip]
pub(crate) fn is_block(name: &str) -> bool {
    is_list(name) || is_scope(name) || heading_level(name).is_some() || matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "center" | "dd" | "details" | "dialog"
            | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form"
            | "header" | "hgroup" | "hr" | "legend" | "li" | "main" | "nav" | "p" | "pre"
            | "search" | "section" | "summary" | "tr"
    )
}

pub(crate) fn is_list(name: &str) -> bool {
    matches!(name, "ul" | "ol" | "menu")
}

/// An end tag inside one of these closes nothing outside it.
fn is_scope(name: &str) -> bool {
    matches!(name, "table" | "td" | "th" | "caption" | "template")
}

#[rustfmt::skip]
fn is_void(name: &str) -> bool {
    matches!(
        name,
        "area" | "base" | "br" | "col" | "embed" | "frame" | "hr" | "img" | "input" | "link"
            | "meta" | "param" | "source" | "track" | "wbr"
    )
}
