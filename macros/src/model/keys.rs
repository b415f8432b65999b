//! Reads the `key`, `key = value` and `key(values)` entries of an attribute.

use darling::FromMeta;
use darling::ast::NestedMeta;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Lit, LitStr, Meta, Token};

use crate::errors::{Errors, suggest};

/// What an attribute accepts.
pub(crate) struct Grammar {
    pub(crate) attribute: &'static str,
    /// Each key, with an example of its use, in lists that attributes can share.
    pub(crate) keys: &'static [&'static [(&'static str, &'static str)]],
    pub(crate) repeatable: &'static [&'static str],
    /// Advice for keys that other libraries have, or that belong elsewhere.
    pub(crate) advice: &'static [(&'static [&'static str], &'static str)],
}

/// One known key, as written.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) key: &'static str,
    pub(crate) meta: Meta,
    example: &'static str,
}

impl Grammar {
    pub(crate) fn read(
        &self,
        lists: impl IntoIterator<Item = TokenStream>,
        errors: &mut Errors,
    ) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        for list in lists {
            for item in self.items(list, errors) {
                let Some(entry) = self.entry(item, errors) else {
                    continue;
                };
                let key = entry.key;
                if entries.iter().any(|seen| seen.key == key) && !self.repeatable.contains(&key) {
                    errors.on(
                        entry.meta.path(),
                        format!("`{key}` is given twice; remove one"),
                    );
                } else {
                    entries.push(entry);
                }
            }
        }
        entries
    }

    fn keys(&self) -> impl Iterator<Item = &(&'static str, &'static str)> {
        self.keys.iter().copied().flatten()
    }

    /// The items between the commas. One that cannot be read does not hide the rest.
    fn items(&self, list: TokenStream, errors: &mut Errors) -> Vec<NestedMeta> {
        let mut items = Vec::new();
        let is_key = |word: Ident| self.keys().any(|(key, _)| word == key);
        let read = |input: ParseStream<'_>| {
            while !input.is_empty() {
                let (start, ahead) = (input.span(), input.fork());
                if let Ok(item) = ahead.parse() {
                    input.advance_to(&ahead);
                    if input.fork().call(Ident::parse_any).is_ok_and(is_key) {
                        errors.at(input.span(), "write a comma before this key");
                        items.push(item);
                        continue;
                    } else if input.is_empty() || input.peek(Token![,]) {
                        items.push(item);
                    } else {
                        errors.at(input.span(), self.usage());
                    }
                } else {
                    errors.at(start, self.usage());
                }
                while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                    input.parse::<TokenTree>()?;
                }
            }
            Ok(())
        };
        // What is left unread inside an item's brackets shows only here.
        if let Err(error) = read.parse2(list) {
            errors.at(error.span(), self.usage());
        }
        items
    }

    fn entry(&self, item: NestedMeta, errors: &mut Errors) -> Option<Entry> {
        let NestedMeta::Meta(meta) = item else {
            errors.on(item, self.usage());
            return None;
        };
        let word = darling::util::path_to_string(meta.path());
        if let Some(&(key, example)) = self.keys().find(|(key, _)| *key == word) {
            return Some(Entry { key, meta, example });
        }
        let advice = match self
            .advice
            .iter()
            .find(|(words, _)| words.contains(&&*word))
        {
            Some((_, advice)) => (*advice).to_owned(),
            None => {
                let keys: Vec<_> = self.keys().map(|(key, _)| key).collect();
                suggest(&word, &keys, "keys")
            }
        };
        let message = format!("`#[{}]` has no key `{word}`; {advice}", self.attribute);
        errors.on(meta.path(), message);
        None
    }

    fn usage(&self) -> String {
        let (attribute, example) = (self.attribute, self.keys[0][0].1);
        format!(
            "`#[{attribute}]` takes keys separated by commas, as in `#[{attribute}({example})]`"
        )
    }
}

impl Entry {
    /// Reports that the value is not `wanted`, with an example of one that is.
    pub(crate) fn expected<T>(&self, wanted: &str, errors: &mut Errors) -> Option<T> {
        let message = format!("`{}` takes {wanted}, as in `{}`", self.key, self.example);
        match &self.meta {
            Meta::NameValue(pair) => errors.on(&pair.value, message),
            meta => errors.on(meta, message),
        }
        None
    }

    /// `key`, `key = true` or `key = false`.
    pub(crate) fn flag(&self, errors: &mut Errors) -> Option<bool> {
        let flag = bool::from_meta(&self.meta).ok();
        flag.or_else(|| self.expected("`true`, `false` or no value", errors))
    }

    pub(crate) fn value(&self) -> Option<&Expr> {
        match &self.meta {
            Meta::NameValue(pair) => Some(ungroup(&pair.value)),
            _ => None,
        }
    }

    pub(crate) fn literal(&self, errors: &mut Errors) -> Option<LitStr> {
        let literal = self.value().and_then(string_literal).cloned();
        literal.or_else(|| self.expected("a string literal", errors))
    }

    /// A string literal, or any other constant expression for rustc to check.
    pub(crate) fn text(&self, errors: &mut Errors) -> Option<Expr> {
        let text = self.value().filter(|value| may_be_text(value)).cloned();
        text.or_else(|| self.expected("a string that is not empty", errors))
    }

    /// `key = a`, `key = [a, b]` or `key(a, b)`, if `read` accepts each value.
    pub(crate) fn list<T>(
        &self,
        wanted: &str,
        read: impl Fn(&Expr) -> Option<T>,
        errors: &mut Errors,
    ) -> Vec<T> {
        let values = match (&self.meta, self.value()) {
            (Meta::List(list), _) => list
                .parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)
                .ok(),
            (_, Some(Expr::Array(array))) => Some(array.elems.clone()),
            (_, value) => value.map(|value| [value.clone()].into_iter().collect()),
        };
        values
            .and_then(|values| values.iter().map(read).collect())
            .or_else(|| self.expected(wanted, errors))
            .unwrap_or_default()
    }

    pub(crate) fn literals(&self, errors: &mut Errors) -> Vec<LitStr> {
        let read = |value: &Expr| string_literal(value).cloned();
        self.list("one or more string literals", read, errors)
    }

    /// A whole number of at least `least`, or a constant expression for rustc to check.
    pub(crate) fn count(&self, least: u8, errors: &mut Errors) -> Option<Expr> {
        let fits = |value: &&Expr| match number_literal(value) {
            Some(number) => number.parse().is_ok_and(|n: u32| n >= least.into()),
            None => !matches!(value, Expr::Lit(_)),
        };
        let count = self.value().filter(fits).cloned();
        count.or_else(|| self.expected(&format!("a whole number from {least} up"), errors))
    }

    /// A name or path, bare or quoted as serde has it.
    pub(crate) fn path(&self, errors: &mut Errors) -> Option<syn::Path> {
        let path = self.value().and_then(|v| syn::Path::from_expr(v).ok());
        path.or_else(|| self.expected("a path", errors))
    }

    pub(crate) fn ident(&self, wanted: &str, errors: &mut Errors) -> Option<Ident> {
        let ident = self.value().and_then(|v| Ident::from_expr(v).ok());
        ident.or_else(|| self.expected(wanted, errors))
    }
}

impl ToTokens for Entry {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.meta.to_tokens(tokens);
    }
}

/// Looks through the invisible brackets that `macro_rules!` puts round a fragment.
pub(crate) fn ungroup(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

pub(crate) fn string_literal(expr: &Expr) -> Option<&LitStr> {
    match ungroup(expr) {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text),
        _ => None,
    }
}

/// Whether this is for rustc to evaluate. A lone word in lower case is a string without its quotes.
pub(crate) fn may_be_constant(expr: &Expr) -> bool {
    match ungroup(expr) {
        Expr::Lit(_) => false,
        Expr::Path(path) => path
            .path
            .get_ident()
            .is_none_or(|word| !word.to_string().starts_with(char::is_lowercase)),
        _ => true,
    }
}

fn may_be_text(expr: &Expr) -> bool {
    match string_literal(expr) {
        Some(text) => !text.value().trim().is_empty(),
        None => !matches!(expr, Expr::Lit(_) | Expr::Block(_)),
    }
}

/// A number literal, perhaps negative, as JSON spells it.
pub(crate) fn number_literal(expr: &Expr) -> Option<String> {
    let digits = match ungroup(expr) {
        Expr::Unary(syn::ExprUnary {
            op: syn::UnOp::Neg(_),
            expr,
            ..
        }) => {
            let number = number_literal(expr).filter(|number| !number.starts_with('-'))?;
            return Some(format!("-{number}"));
        }
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => return Some(number.base10_digits().to_owned()),
            Lit::Float(number) => number.base10_parse::<f64>().ok()?,
            _ => return None,
        },
        _ => return None,
    };
    digits.is_finite().then(|| format!("{digits:?}"))
}
