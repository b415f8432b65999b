//! One parameter of a tool's function.

use proc_macro2::Span;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Ident, Meta, Pat, PatType, Type};

use super::docs::Docs;
use super::rules::Rules;
use super::types::{self, Passing};
use crate::errors::Errors;

pub(crate) struct Parameter {
    /// The name in the signature, unless it is a pattern.
    pub(crate) ident: Option<Ident>,
    pub(crate) ty: Type,
    pub(crate) source: Source,
}

/// Where a parameter's value comes from.
pub(crate) enum Source {
    Model(Box<Argument>),
    Context,
    State,
    /// Nowhere: a mistake has been reported.
    Broken,
}

/// A parameter that the model fills in.
pub(crate) struct Argument {
    /// Its field in the `Args` struct.
    pub(crate) field: Ident,
    /// Its key in the JSON, and where that was written.
    pub(crate) name: (String, Span),
    pub(crate) docs: Docs,
    pub(crate) rules: Rules,
    pub(crate) passing: Passing,
}

impl Parameter {
    /// Reads the parameter, and takes from it the attributes that rustc would refuse.
    pub(crate) fn take(input: &mut PatType, position: usize, errors: &mut Errors) -> Self {
        let docs = Docs::of(&input.attrs);
        let mut lists = Vec::new();
        let mut injected: Option<(Source, &str)> = None;
        let helpers = take_helpers(&mut input.attrs);
        for attr in &helpers {
            let name = darling::util::path_to_string(attr.path());
            match (&*name, &attr.meta) {
                ("doc", _) | ("arg", Meta::Path(_)) => {}
                ("arg", Meta::List(list)) => lists.push(list.tokens.clone()),
                ("arg", _) => errors.on(attr, "write the keys in brackets, as in `#[arg(default = 1)]`"),
                ("context" | "state", _) if injected.is_some() => {
                    errors.on(attr, "a parameter takes one of `#[context]` and `#[state]`, once; remove this");
                }
                ("context" | "state", meta) => {
                    if !matches!(meta, Meta::Path(_)) {
                        errors.on(meta, format!("`#[{name}]` takes no keys; write it by itself"));
                    }
                    injected = Some(match &*name {
                        "context" => (Source::Context, "context"),
                        _ => (Source::State, "state"),
                    });
                }
                _ => errors.on(
                    attr.path(),
                    format!("`#[{name}]` has no effect on a parameter; use `#[arg(..)]`, or put it on a field of your own type"),
                ),
            }
        }

        let ident = match &*input.pat {
            Pat::Ident(binding) if binding.subpat.is_none() => Some(binding.ident.clone()),
            _ => None,
        };
        let source = match injected {
            Some((source, marker)) => {
                for attr in helpers.iter().filter(|attr| attr.path().is_ident("arg")) {
                    let message = format!(
                        "the model never sees a `#[{marker}]` parameter, so `#[arg]` has no effect on it; remove one"
                    );
                    errors.on(attr, message);
                }
                check_injected(&input.ty, marker, errors).map(|()| source)
            }
            None => {
                let rules = Rules::parse(lists, errors);
                let field = ident
                    .clone()
                    .or_else(|| field_for_pattern(&input.pat, &rules, position, errors));
                let passing = Passing::of(&input.ty, errors);
                field.zip(passing).map(|(field, passing)| {
                    let name = match &rules.rename {
                        Some(name) => (name.value(), name.span()),
                        None => (field.unraw().to_string(), field.span()),
                    };
                    Source::Model(Box::new(Argument {
                        field,
                        name,
                        docs,
                        rules,
                        passing,
                    }))
                })
            }
        };
        Self {
            ident,
            ty: (*input.ty).clone(),
            source: source.unwrap_or(Source::Broken),
        }
    }
}

/// Removes and returns the attributes that are ours, or that someone may have meant for us.
pub(crate) fn take_helpers(attrs: &mut Vec<Attribute>) -> Vec<Attribute> {
    let ours = [
        "doc", "arg", "context", "state", "serde", "schemars", "validate", "tool",
    ];
    let is_ours = |attr: &mut Attribute| ours.iter().any(|name| attr.path().is_ident(name));
    attrs.extract_if(.., is_ours).collect()
}

fn field_for_pattern(
    pat: &Pat,
    rules: &Rules,
    position: usize,
    errors: &mut Errors,
) -> Option<Ident> {
    if rules.flatten {
        return Some(format_ident!("argument_{position}", span = pat.span()));
    }
    let message = match pat {
        Pat::Struct(_) => {
            "a tool's parameter needs a name for the model to use; write `name: Type`, or add `#[arg(flatten)]` to make the struct's fields the arguments"
        }
        _ => {
            "a tool's parameter needs a name for the model to use; write `name: Type`, and take it apart in the body"
        }
    };
    errors.on(pat, message);
    None
}

fn check_injected(ty: &Type, marker: &str, errors: &mut Errors) -> Option<()> {
    match types::peel(ty) {
        Type::Reference(syn::TypeReference {
            mutability: Some(mutability),
            ..
        }) => {
            let advice = match marker {
                "state" => "take `&T`, and keep what changes in a `Mutex` or an atomic",
                _ => "take `&Context`",
            };
            errors.on(
                mutability,
                format!("`#[{marker}]` is shared, so it cannot be `&mut`; {advice}"),
            );
        }
        _ if types::has_impl_trait(ty) => {
            errors.on(ty, format!("`#[{marker}]` finds its value by type, so it cannot be `impl Trait`; write the type"));
        }
        _ if marker == "state" => {
            let example = match types::referent(ty) {
                Some(Type::TraitObject(_)) => "&Arc<dyn Trait>",
                Some(Type::Slice(_)) => "&Vec<T>",
                Some(target) if types::is_named(target, "str") => "&String",
                _ => return Some(()),
            };
            errors.on(ty, format!("`#[state]` finds its value by the type given to `.state(..)`; write that type, such as `{example}`"));
        }
        _ => return Some(()),
    }
    None
}
