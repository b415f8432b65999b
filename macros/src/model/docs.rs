//! Doc comments.
//!
//! The text is assembled at run time, where `include_str!` has been expanded. Here it is read only
//! to catch mistakes.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Meta};

use super::keys::string_literal;

/// The value of each `#[doc = ..]`, in order.
#[derive(Default)]
pub(crate) struct Docs(pub(crate) Vec<Expr>);

/// What the literal part of a function's docs holds.
#[derive(Default)]
pub(crate) struct Outline {
    /// Whether anything is left for a model once parameter lists and doctests are gone.
    pub(crate) has_description: bool,
    /// The names in the list of parameters, each with the place of its line.
    pub(crate) parameters: Vec<(String, Span)>,
}

impl Docs {
    pub(crate) fn of(attrs: &[Attribute]) -> Self {
        let values = attrs.iter().filter_map(|attr| match &attr.meta {
            Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(pair.value.clone()),
            _ => None,
        });
        Self(values.collect())
    }

    pub(crate) fn may_have_doctests(&self) -> bool {
        self.0.iter().any(|doc| {
            string_literal(doc).is_none_or(|text| {
                let text = text.value();
                ["```", "~~~", "    "]
                    .iter()
                    .any(|mark| text.contains(mark))
            })
        })
    }

    pub(crate) fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        let mut fenced = false;
        // Inside a list of parameters: the indent of its entries, once one has been seen.
        let mut list: Option<Option<usize>> = None;
        for doc in &self.0 {
            let Some(text) = string_literal(doc) else {
                outline.has_description = true;
                continue;
            };
            for line in text.value().lines().filter(|line| !line.trim().is_empty()) {
                let content = line.trim();
                let indent = line.len() - line.trim_start().len();
                if content.starts_with("```") || content.starts_with("~~~") {
                    fenced = !fenced;
                } else if fenced {
                } else if opens_list(content) {
                    list = Some(None);
                } else if list.flatten().is_some_and(|entries| indent > entries) {
                } else if let (Some(entries), Some(name)) = (list, entry_name(content))
                    && entries.is_none_or(|entries| indent == entries)
                {
                    list = Some(Some(indent));
                    outline.parameters.push((name.to_owned(), doc.span()));
                } else if content.starts_with('#') {
                    list = None;
                } else {
                    // Another section, such as "Returns:".
                    if content.ends_with(':') && list.flatten().is_some() {
                        list = None;
                    }
                    outline.has_description = true;
                }
            }
        }
        outline
    }
}

fn opens_list(line: &str) -> bool {
    let title = match line.strip_prefix('#') {
        Some(heading) => heading.trim_start_matches('#').trim().trim_end_matches(':'),
        None => line.strip_suffix(':').unwrap_or_default(),
    };
    ["arguments", "args", "parameters", "params"].contains(&&*title.to_lowercase())
}

/// The name in ``* `name` - text``, `- name: text` or `name (type): text`.
// Keep in step with `entry` in the runtime's `tool/private/docs.rs`.
fn entry_name(line: &str) -> Option<&str> {
    let bulleted = ["* ", "- ", "+ "]
        .iter()
        .find_map(|bullet| line.strip_prefix(bullet));
    let item = bulleted.unwrap_or(line).trim_start();
    let start = item.trim_start_matches(['`', '*']);
    let marked = start.len() < item.len();
    let start = start.strip_prefix("r#").unwrap_or(start);
    let end = start.find(|c: char| !c.is_alphanumeric() && c != '_');
    let (name, rest) = start.split_at(end.unwrap_or(start.len()));
    let rest = rest.trim_start_matches(['`', '*']);
    let separated = [":", " -", " –", " —", " (", " :"]
        .iter()
        .any(|mark| rest.starts_with(mark));
    // A bare capitalised word is prose, such as "Returns:" or "Note:".
    let named = marked || name.starts_with(|c: char| c.is_lowercase() || c == '_');
    let spaced = marked && bulleted.is_some() && rest.starts_with(' ');
    (!name.is_empty() && named && (separated || spaced)).then_some(name)
}
