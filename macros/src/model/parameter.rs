//! One parameter of a tool's function.

use proc_macro2::Span;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident, LitStr, Meta, Pat, PatType, Token, Type};

use super::docs::Docs;
use super::expression::Expression;
use super::keys::string_literal;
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
    /// The conversation's value of the parameter's type.
    Value,
    Input(Box<Input>),
    /// Nowhere: a mistake has been reported.
    Broken,
}

/// A value that is made before the body starts, and kept as JSON.
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) passing: Passing,
    pub(super) maker: Maker,
}

impl Input {
    pub(crate) fn is_plan(&self) -> bool {
        matches!(self.maker, Maker::Plan(_))
    }
}

pub(super) enum Maker {
    Plan(Expression),
    Question(LitStr),
}

/// The attributes that say a parameter is not the model's.
const MARKERS: [&str; 5] = ["context", "state", "value", "plan", "ask"];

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
        let mut marked: Option<(&Attribute, String)> = None;
        let helpers = take_helpers(&mut input.attrs);
        for attr in &helpers {
            let name = darling::util::path_to_string(attr.path());
            match (&*name, &attr.meta) {
                ("doc", _) | ("arg", Meta::Path(_)) => {}
                ("arg", Meta::List(list)) => lists.push(list.tokens.clone()),
                ("arg", _) => errors.on(attr, "write the keys in brackets, as in `#[arg(default = 1)]`"),
                (marker, _) if MARKERS.contains(&marker) => match &marked {
                    Some((_, first)) => errors.on(attr, format!("a parameter's value has one source, and this one has `#[{first}]` already; remove one")),
                    None => marked = Some((attr, name)),
                },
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
        let source = match marked {
            Some((attr, marker)) => {
                for attr in helpers.iter().filter(|attr| attr.path().is_ident("arg")) {
                    let message = match &*marker {
                        "ask" => "`#[arg]` has no effect on an answer; take an `Option`, or a type of your own with serde or schemars attributes".to_owned(),
                        _ => format!("the model never sees a `#[{marker}]` parameter, so `#[arg]` has no effect on it; remove one"),
                    };
                    errors.on(attr, message);
                }
                match &*marker {
                    "plan" | "ask" => made_input(attr, &marker, ident.as_ref(), input, errors),
                    _ => injected(attr, &marker, &input.ty, errors),
                }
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

    /// What a question calls it.
    pub(crate) fn key(&self) -> Option<&str> {
        match &self.source {
            Source::Model(argument) if !argument.rules.flatten => Some(&argument.name.0),
            Source::Input(input) => Some(&input.name),
            _ => None,
        }
    }
}

/// Removes and returns the attributes that are ours, or that someone may have meant for us.
pub(crate) fn take_helpers(attrs: &mut Vec<Attribute>) -> Vec<Attribute> {
    let others = ["doc", "arg", "serde", "schemars", "validate", "tool"];
    let is_ours = |attr: &mut Attribute| {
        MARKERS
            .iter()
            .chain(&others)
            .any(|name| attr.path().is_ident(name))
    };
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

fn made_input(
    attr: &Attribute,
    marker: &str,
    ident: Option<&Ident>,
    parameter: &PatType,
    errors: &mut Errors,
) -> Option<Source> {
    let maker = match (marker, attr.parse_args_with(only_expression)) {
        ("plan", Ok(plan)) => Some(Maker::Plan(Expression(plan))),
        (_, Ok(text)) => string_literal(&text)
            .filter(|it| !it.value().trim().is_empty())
            .cloned()
            .map(Maker::Question),
        (_, Err(_)) => None,
    };
    if maker.is_none() {
        let usage = match marker {
            "plan" => "`#[plan]` takes one expression, as in `#[plan(shop.quote(order).await?)]`",
            _ => {
                r#"`#[ask]` takes the question as a string literal, as in `#[ask("Where should order {order} go?")]`"#
            }
        };
        errors.on(&attr.meta, usage);
    }
    if ident.is_none() {
        errors.on(&parameter.pat, format!("a `#[{marker}]` parameter is stored under its name; write `name: Type`, and take it apart in the body"));
    }
    let passing = Passing::of(&parameter.ty, errors);
    Some(Source::Input(Box::new(Input {
        name: ident?.unraw().to_string(),
        passing: passing?,
        maker: maker?,
    })))
}

fn only_expression(input: ParseStream<'_>) -> syn::Result<Expr> {
    let expression = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(expression)
}

/// A parameter that is found by its type.
fn injected(attr: &Attribute, marker: &str, ty: &Type, errors: &mut Errors) -> Option<Source> {
    if !matches!(attr.meta, Meta::Path(_)) {
        errors.on(
            &attr.meta,
            format!("`#[{marker}]` takes no keys; write it by itself"),
        );
    }
    let (source, ty, setter) = match marker {
        "context" => (Source::Context, ty, None),
        "state" => (Source::State, ty, Some("state")),
        _ => (
            Source::Value,
            types::argument_of(ty, "Option").unwrap_or(ty),
            Some("with_value"),
        ),
    };
    let sized = match types::referent(ty) {
        Some(Type::TraitObject(_)) => Some("&Arc<dyn Trait>"),
        Some(Type::Slice(_)) => Some("&Vec<T>"),
        Some(target) if types::is_named(target, "str") => Some("&String"),
        _ => None,
    };
    if let Type::Reference(reference) = types::peel(ty)
        && let Some(mutability) = reference.mutability
    {
        let advice = match source {
            Source::Context => "take `&Context`",
            _ => "take `&T`, and keep what changes in a `Mutex` or an atomic",
        };
        errors.on(
            mutability,
            format!("`#[{marker}]` is shared, so it cannot be `&mut`; {advice}"),
        );
    } else if types::has_impl_trait(ty) {
        errors.on(ty, format!("`#[{marker}]` finds its value by type, so it cannot be `impl Trait`; write the type"));
    } else if let (Some(setter), Some(example)) = (setter, sized) {
        errors.on(ty, format!("`#[{marker}]` finds its value by the type given to `.{setter}(..)`; write that type, such as `{example}`"));
    } else {
        return Some(source);
    }
    None
}
