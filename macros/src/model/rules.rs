//! The keys of `#[arg(..)]`.

use proc_macro2::TokenStream;
use syn::punctuated::Punctuated;
use syn::{Expr, LitStr, Meta, Path, Token};

use super::keys::{Entry, Grammar, number_literal, string_literal, ungroup};
use crate::errors::Errors;

const ARG: Grammar = Grammar {
    attribute: "arg",
    keys: &[&[
        ("default", "default = 10"),
        ("min", "min = 1"),
        ("max", "max = 100"),
        ("min_len", "min_len = 1"),
        ("max_len", "max_len = 80"),
        ("pattern", r#"pattern = "^[a-z]+$""#),
        ("rename", r#"rename = "maxResults""#),
        ("alias", r#"alias = "limit""#),
        ("flatten", "flatten"),
    ]],
    repeatable: &["alias"],
    advice: &[
        (
            &["description", "desc", "doc", "help"],
            "describe the parameter with a `///` comment above it",
        ),
        (
            &["optional", "required"],
            "a parameter is required unless it is an `Option` or has a `default`",
        ),
        (&["name"], "did you mean `rename`?"),
        (&["regex"], "did you mean `pattern`?"),
        (&["range"], "write `min = .., max = ..`"),
        (&["length", "len"], "write `min_len = .., max_len = ..`"),
        (&["context"], "write `#[context]` by itself"),
        (&["state"], "write `#[state]` by itself"),
        (&["value"], "write `#[value]` by itself"),
        (&["plan"], "write `#[plan(expression)]` by itself"),
        (&["ask"], r#"write `#[ask("Question?")]` by itself"#),
    ],
};

#[derive(Default)]
pub(crate) struct Rules {
    pub(crate) default: Option<DefaultValue>,
    pub(crate) min: Option<Expr>,
    pub(crate) max: Option<Expr>,
    pub(crate) min_len: Option<Expr>,
    pub(crate) max_len: Option<Expr>,
    pub(crate) pattern: Option<Expr>,
    pub(crate) rename: Option<LitStr>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) flatten: bool,
    /// The keys as written, for errors to point at.
    pub(crate) keys: Vec<Path>,
}

pub(crate) enum DefaultValue {
    /// `Default::default()`.
    OfType,
    Constant(Expr),
    Computed(Expr),
}

impl Rules {
    pub(crate) fn parse(lists: Vec<TokenStream>, errors: &mut Errors) -> Self {
        let entries = ARG.read(lists, errors);
        let mut rules = Self {
            keys: entries
                .iter()
                .map(|entry| entry.meta.path().clone())
                .collect(),
            ..Self::default()
        };
        if let Some(entry) = entries.iter().find(|entry| entry.key == "flatten") {
            rules.flatten = entry.flag(errors).unwrap_or(true);
        }
        for entry in entries.iter().filter(|entry| entry.key != "flatten") {
            if rules.flatten {
                let message = format!(
                    "`{}` has no effect with `flatten`; put a serde or schemars attribute on the struct's field instead",
                    entry.key
                );
                errors.on(entry, message);
            } else {
                rules.apply(entry, errors);
            }
        }
        rules.check_ranges(errors);
        rules
    }

    fn apply(&mut self, entry: &Entry, errors: &mut Errors) {
        match entry.key {
            "default" => {
                self.default = match (&entry.meta, entry.value().cloned()) {
                    (Meta::Path(_), _) => Some(DefaultValue::OfType),
                    (_, Some(value)) if is_constant(&value) => Some(DefaultValue::Constant(value)),
                    (_, Some(value)) => Some(DefaultValue::Computed(value)),
                    (_, None) => entry.expected("an expression or no value", errors),
                };
            }
            "min" => self.min = number(entry, errors),
            "max" => self.max = number(entry, errors),
            "min_len" => self.min_len = entry.count(0, errors),
            "max_len" => self.max_len = entry.count(0, errors),
            "pattern" => self.pattern = entry.text(errors),
            "rename" => self.rename = entry.literal(errors),
            _ => self.aliases.extend(entry.literals(errors)),
        }
    }

    /// Compares literals. What constants hide is compared when the manager is built.
    fn check_ranges(&self, errors: &mut Errors) {
        let default = match &self.default {
            Some(DefaultValue::Constant(value)) => Some(value),
            _ => None,
        };
        let size = default
            .and_then(string_literal)
            .map(|text| text.value().chars().count() as f64);
        let ranges = [
            (
                "min",
                &self.min,
                "max",
                &self.max,
                default.and_then(magnitude),
            ),
            ("min_len", &self.min_len, "max_len", &self.max_len, size),
        ];
        for (low_key, low, high_key, high, measured) in ranges {
            let floor = low
                .as_ref()
                .and_then(magnitude)
                .unwrap_or(f64::NEG_INFINITY);
            let ceiling = high.as_ref().and_then(magnitude).unwrap_or(f64::INFINITY);
            let broken = match measured {
                _ if floor > ceiling => {
                    let message = format!(
                        "`{low_key}` ({floor}) is above `{high_key}` ({ceiling}), so no value fits; swap them"
                    );
                    errors.on(low, message);
                    continue;
                }
                Some(measured) if measured < floor => format!("{low_key} = {floor}"),
                Some(measured) if measured > ceiling => format!("{high_key} = {ceiling}"),
                _ => continue,
            };
            errors.on(
                default,
                format!("this default breaks `{broken}`; change one of them"),
            );
        }
    }
}

fn number(entry: &Entry, errors: &mut Errors) -> Option<Expr> {
    let fits = |value: &&Expr| number_literal(value).is_some() || !matches!(value, Expr::Lit(_));
    let number = entry.value().filter(fits).cloned();
    number.or_else(|| entry.expected("a number", errors))
}

fn magnitude(expr: &Expr) -> Option<f64> {
    number_literal(expr)?.parse().ok()
}

/// Whether the expression gives the same value every time, judging by its form alone.
fn is_constant(expr: &Expr) -> bool {
    match ungroup(expr) {
        Expr::Lit(_) | Expr::Path(_) | Expr::Const(_) => true,
        Expr::Paren(inner) => is_constant(&inner.expr),
        Expr::Reference(inner) => is_constant(&inner.expr),
        Expr::Cast(inner) => is_constant(&inner.expr),
        // Dereferencing reads a lazy static, whose value may differ from run to run.
        Expr::Unary(inner) => !matches!(inner.op, syn::UnOp::Deref(_)) && is_constant(&inner.expr),
        Expr::Binary(pair) => is_constant(&pair.left) && is_constant(&pair.right),
        Expr::Array(array) => array.elems.iter().all(is_constant),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_constant),
        Expr::Struct(value) => {
            value.rest.is_none() && value.fields.iter().all(|field| is_constant(&field.expr))
        }
        Expr::Call(call) => is_constructor(&call.func) && call.args.iter().all(is_constant),
        Expr::MethodCall(call) => {
            ["into", "to_owned", "to_string"]
                .iter()
                .any(|name| call.method == name)
                && string_literal(&call.receiver).is_some()
        }
        Expr::Macro(call) if call.mac.path.is_ident("vec") => call
            .mac
            .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
            .is_ok_and(|items| items.iter().all(is_constant)),
        _ => false,
    }
}

/// A tuple struct or variant, such as `Some`, or `String::from`.
fn is_constructor(callee: &Expr) -> bool {
    let Expr::Path(callee) = callee else {
        return false;
    };
    let path = darling::util::path_to_string(&callee.path);
    let name = path.rsplit("::").next().unwrap_or_default();
    name.starts_with(char::is_uppercase) || path == "String::from"
}
