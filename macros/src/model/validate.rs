//! Mistakes that show only when the parts of a tool are compared.

use proc_macro2::Span;
use syn::LitStr;
use syn::ext::IdentExt;

use super::{Name, Source, Tool};
use crate::errors::{Errors, suggest};

/// The longest name that every provider accepts.
const MAX_NAME: usize = 64;

pub(super) fn check(tool: &Tool, errors: &mut Errors) {
    for (name, span) in names(tool) {
        check_name(&name, span, span_is_ident(tool, &name), errors);
    }
    check_keys(tool, errors);
    check_docs(tool, errors);
}

/// No two of these tools, nor one tool twice, may answer to the same name.
pub(crate) fn check_unique_names(tools: &[Tool], errors: &mut Errors) {
    for (name, span) in repeats(tools.iter().flat_map(names)) {
        errors.at(
            span,
            format!("the tool name `{name}` is used twice; choose another"),
        );
    }
}

/// The names that can be read here. A constant is checked by rustc, and compared at set-up.
fn names(tool: &Tool) -> impl Iterator<Item = (String, Span)> {
    let name = match &tool.name {
        Name::Known(name, span) => Some((name.clone(), *span)),
        Name::Constant(_) => None,
    };
    with_aliases(name, &tool.options.aliases)
}

fn span_is_ident(tool: &Tool, name: &str) -> bool {
    tool.options.name.is_none() && tool.ident.unraw() == name
}

fn with_aliases(
    name: Option<(String, Span)>,
    aliases: &[LitStr],
) -> impl Iterator<Item = (String, Span)> {
    let aliases = aliases.iter().map(|alias| (alias.value(), alias.span()));
    name.into_iter().chain(aliases)
}

fn repeats(names: impl Iterator<Item = (String, Span)>) -> impl Iterator<Item = (String, Span)> {
    let mut seen = std::collections::HashSet::new();
    names.filter(move |(name, _)| !seen.insert(name.clone()))
}

fn check_name(name: &str, span: Span, from_function: bool, errors: &mut Errors) {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let problem = match name.chars().find(|c| !allowed(*c)) {
        Some(c) => format!("cannot contain {c:?}"),
        None if name.is_empty() => "cannot be empty".to_owned(),
        None if name.len() > MAX_NAME => format!("cannot be {} characters long", name.len()),
        None if name.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
            "must start with a letter or `_`".to_owned()
        }
        None => return,
    };
    let advice = if from_function {
        r#"; choose another with `#[tool(name = "..")]`"#
    } else {
        ""
    };
    let message = format!(
        "a tool's name {problem}: providers accept up to {MAX_NAME} ASCII letters, digits, `_` and `-`{advice}"
    );
    errors.at(span, message);
}

/// Every key that a model may send, aliases included.
fn keys(tool: &Tool) -> impl Iterator<Item = (String, Span)> {
    tool.arguments()
        .filter(|(argument, _)| !argument.rules.flatten)
        .flat_map(|(argument, _)| {
            with_aliases(Some(argument.name.clone()), &argument.rules.aliases)
        })
}

fn check_keys(tool: &Tool, errors: &mut Errors) {
    for (_, span) in keys(tool).filter(|(key, _)| key.is_empty()) {
        errors.at(span, "a parameter's name cannot be empty");
    }
    // Questions show plans and answers by name, beside the arguments.
    let inputs = tool
        .parameters
        .iter()
        .filter_map(|parameter| match &parameter.source {
            Source::Input(input) => Some((input.name.clone(), parameter.ident.as_ref()?.span())),
            _ => None,
        });
    for (key, span) in repeats(keys(tool).chain(inputs)) {
        errors.at(
            span,
            format!("the parameter name `{key}` is used twice; choose another"),
        );
    }
}

fn check_docs(tool: &Tool, errors: &mut Errors) {
    let outline = tool.docs.outline();
    if !outline.has_description && !tool.options.described {
        let advice = match tool.docs.0.is_empty() {
            true => "write a `///` comment above the function",
            false => {
                "start its docs with a sentence, since doctests, headings and parameter lists do not count"
            }
        };
        let message = format!(
            "`{}` needs a description, which is how a model knows when to call it; {advice}",
            tool.ident.unraw()
        );
        errors.on(&tool.ident, message);
    }

    let idents = tool
        .parameters
        .iter()
        .filter_map(|parameter| parameter.ident.as_ref());
    let known: Vec<String> = idents.map(|ident| ident.unraw().to_string()).collect();
    for (name, span) in &outline.parameters {
        let exists =
            name == "self" || known.contains(name) || keys(tool).any(|(key, _)| key == *name);
        if !exists && !tool.has_unseen_keys() {
            let advice = suggest(name, &known, "parameters");
            errors.at(
                *span,
                format!("the docs describe `{name}`, which is not a parameter; {advice}"),
            );
        }
    }
    for (name, span) in repeats(outline.parameters.into_iter()) {
        errors.at(
            span,
            format!("the docs describe `{name}` twice; remove one"),
        );
    }
}
