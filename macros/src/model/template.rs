//! The text of a question, with placeholders such as `{path}` and `{quote.cents}`.

use proc_macro2::Span;
use syn::{Ident, LitStr};

use crate::errors::Errors;

#[derive(Clone)]
pub(crate) struct Template {
    /// As the run-time crate reads it: every step of a path follows a dot.
    pub(crate) text: String,
    pub(crate) span: Span,
    pub(crate) placeholders: Vec<Placeholder>,
}

#[derive(Clone)]
pub(crate) struct Placeholder {
    /// What stands between the braces.
    pub(crate) written: String,
    pub(crate) root: String,
    /// The first steps of the path, as far as they are written like Rust fields.
    pub(crate) fields: Vec<Ident>,
    is_well_formed: bool,
}

impl Template {
    /// `is_name` tells the arguments whose own name has dots or brackets.
    pub(super) fn parse(
        literal: &LitStr,
        is_name: impl Fn(&str) -> bool,
        errors: &mut Errors,
    ) -> Option<Self> {
        let (written, span) = (literal.value(), literal.span());
        let (mut text, mut placeholders, mut rest) = (String::new(), Vec::new(), &*written);
        while let Some(start) = rest.find(['{', '}']) {
            let (plain, marked) = rest.split_at(start);
            text += plain;
            if marked.starts_with("{{") || marked.starts_with("}}") {
                text += &marked[..2];
                rest = &marked[2..];
                continue;
            }
            let Some((path, after)) = marked.strip_prefix('{').and_then(|it| it.split_once('}'))
            else {
                errors.at(span, "this question has an unmatched brace; write `{name}` for an argument, and `{{` or `}}` for a brace");
                return None;
            };
            let (placeholder, dotted) = if is_name(path) {
                (Placeholder::whole(path), path.to_owned())
            } else {
                Placeholder::path(path, span)
            };
            if !placeholder.is_well_formed {
                errors.at(span, format!("`{{{path}}}` is not a path; write `{{name}}`, `{{name.field}}` or `{{name[key]}}`, with no calls or formatting"));
                return None;
            }
            text += &format!("{{{dotted}}}");
            placeholders.push(placeholder);
            rest = after;
        }
        text += rest;
        Some(Self {
            text,
            span,
            placeholders,
        })
    }
}

impl Placeholder {
    fn whole(name: &str) -> Self {
        Self {
            written: name.to_owned(),
            root: name.to_owned(),
            fields: Vec::new(),
            is_well_formed: true,
        }
    }

    /// Reads `root.field[key]`, and gives it again with dots alone.
    fn path(written: &str, span: Span) -> (Self, String) {
        let end_of_word = |text: &str| text.find(['.', '[']).unwrap_or(text.len());
        let (root, mut rest) = written.split_at(end_of_word(written));
        let mut placeholder = Self {
            root: root.to_owned(),
            ..Self::whole(written)
        };
        let (mut dotted, mut is_rust) = (root.to_owned(), true);
        while !rest.is_empty() {
            let step = if let Some(after) = rest.strip_prefix('.') {
                let (word, after) = after.split_at(end_of_word(after));
                word.chars()
                    .all(|c| c.is_alphanumeric() || "_-".contains(c))
                    .then_some((word, after))
            } else {
                is_rust = false;
                rest.strip_prefix('[')
                    .and_then(|after| after.split_once(']'))
            };
            let Some((key, after)) = step.filter(|(key, _)| !key.is_empty() && !key.contains('.'))
            else {
                placeholder.is_well_formed = false;
                break;
            };
            match rust_field(key, span) {
                Some(field) if is_rust => placeholder.fields.push(field),
                _ => is_rust = false,
            }
            dotted += &format!(".{key}");
            rest = after;
        }
        (placeholder, dotted)
    }
}

/// A key such as `totalCents` or `0` can only be JSON's.
fn rust_field(key: &str, span: Span) -> Option<Ident> {
    if key.contains(char::is_uppercase) {
        return None;
    }
    let mut field: Ident = syn::parse_str(key)
        .or_else(|_| syn::parse_str(&format!("r#{key}")))
        .ok()?;
    field.set_span(Span::call_site().located_at(span));
    Some(field)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<(String, Vec<String>)> {
        let literal = LitStr::new(text, Span::call_site());
        let template = Template::parse(&literal, |name| name == "a.b[]", &mut Errors::default())?;
        let fields = template.placeholders.iter().flat_map(|it| &it.fields);
        Some((
            template.text.clone(),
            fields.map(Ident::to_string).collect(),
        ))
    }

    #[test]
    fn only_rust_fields_are_left_for_rustc_to_check() {
        let cases: [(&str, &str, &[&str]); 6] = [
            (
                "{{x}} {q.to.type}!",
                "{{x}} {q.to.type}!",
                &["to", "r#type"],
            ),
            ("{q.to[post code].x}", "{q.to.post code.x}", &["to"]),
            ("{q.totalCents.x}", "{q.totalCents.x}", &[]),
            ("{q.lines.0.x}", "{q.lines.0.x}", &["lines"]),
            ("{q.self}", "{q.self}", &[]),
            ("{a.b[]}", "{a.b[]}", &[]),
        ];
        for (written, text, fields) in cases {
            let found = read(written).unwrap();
            assert_eq!(found.0, text);
            assert_eq!(found.1, fields);
        }
        for written in [
            "{",
            "}",
            "{q.}",
            "{q..x}",
            "{q[x}",
            "{q[x]y}",
            "{q[a.b]}",
            "{q.len()}",
            "{q.x:?}",
        ] {
            assert_eq!(read(written), None, "{written}");
        }
    }
}
