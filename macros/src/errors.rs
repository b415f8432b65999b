//! Collects mistakes, so that one compile reports them all.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    /// Reports a mistake that underlines all of `tokens`.
    pub(crate) fn on(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub(crate) fn at(&mut self, span: Span, message: impl Display) {
        self.0.push(syn::Error::new(span, message));
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// What to say after an unknown word: the closest known one, or else all of them.
pub(crate) fn suggest(word: &str, known: &[impl AsRef<str>], plural: &str) -> String {
    let known = || known.iter().map(AsRef::as_ref);
    let closest = known()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let all: Vec<_> = known().map(|word| format!("`{word}`")).collect();
    match closest {
        Some((_, candidate)) => format!("did you mean `{candidate}`?"),
        None if all.is_empty() => format!("there are no {plural}"),
        None => format!("the {plural} are {}", all.join(", ")),
    }
}

/// A span for generated code: rustc's errors point at `tokens`, but lints know it for a macro's.
pub(crate) fn near(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}
