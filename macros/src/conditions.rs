//! `cfg` and `cfg_attr` on parameters and methods.
//!
//! rustc settles those on an item before a macro sees it, but not those inside it. So the item is
//! emitted twice, once for each answer to one condition and under that condition. rustc discards
//! one copy and expands the other, until no condition is left and the later stages can ignore them.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

use crate::item::{Block, Function, Member, is_tool, mentions};

/// An item with conditions inside it.
pub(crate) trait Conditional: Clone + ToTokens {
    fn first_condition(&mut self) -> Option<TokenStream>;
    fn settle(&mut self, condition: &str, holds: bool);
}

/// Both copies of `item` under `attribute`, or `None` when it has no condition left.
pub(crate) fn split(item: &mut impl Conditional, attribute: &TokenStream) -> Option<TokenStream> {
    let condition = item.first_condition()?;
    let [with, without] = [true, false].map(|holds| {
        let mut copy = item.clone();
        copy.settle(&condition.to_string(), holds);
        copy
    });
    Some(quote! {
        #[cfg(#condition)] #attribute #with
        #[cfg(not(#condition))] #attribute #without
    })
}

impl Conditional for Function {
    fn first_condition(&mut self) -> Option<TokenStream> {
        self.parameter_attrs().find_map(|attrs| first(attrs))
    }

    fn settle(&mut self, condition: &str, holds: bool) {
        let kept: Vec<bool> = self
            .parameter_attrs()
            .map(|attrs| settle(attrs, condition, holds))
            .collect();
        let inputs = std::mem::take(&mut self.sig.inputs).into_iter().zip(kept);
        self.sig.inputs = inputs
            .filter_map(|(input, kept)| kept.then_some(input))
            .collect();
    }
}

impl Conditional for Block {
    fn first_condition(&mut self) -> Option<TokenStream> {
        self.members.iter_mut().find_map(|member| match member {
            Member::Function(method) if may_be_tool(method) => {
                first(&method.attrs).or_else(|| method.first_condition())
            }
            _ => None,
        })
    }

    fn settle(&mut self, condition: &str, holds: bool) {
        self.members.retain_mut(|member| match member {
            Member::Function(method) if may_be_tool(method) => {
                method.settle(condition, holds);
                settle(&mut method.attrs, condition, holds)
            }
            _ => true,
        });
    }
}

fn may_be_tool(method: &Function) -> bool {
    method.attrs.iter().any(|attr| {
        is_tool(attr.path())
            || attr.path().is_ident("cfg_attr")
                && mentions(attr.to_token_stream(), &|ident| ident == "tool")
    })
}

fn first(attrs: &[Attribute]) -> Option<TokenStream> {
    attrs.iter().find_map(parse).map(|(condition, _)| condition)
}

/// Applies the answer to one attribute list, and tells whether its owner is still there.
fn settle(attrs: &mut Vec<Attribute>, condition: &str, holds: bool) -> bool {
    let mut kept = true;
    for attr in std::mem::take(attrs) {
        match parse(&attr).filter(|(found, _)| found.to_string() == condition) {
            None => attrs.push(attr),
            Some((_, None)) => kept &= holds,
            Some((_, Some(metas))) if holds => {
                attrs.extend(metas.into_iter().map(|meta| Attribute {
                    meta,
                    ..attr.clone()
                }));
            }
            Some(_) => {}
        }
    }
    kept
}

/// The condition of a `cfg` or `cfg_attr`, with the attributes that the latter applies.
fn parse(attr: &Attribute) -> Option<(TokenStream, Option<Vec<Meta>>)> {
    let applies = attr.path().is_ident("cfg_attr");
    if !applies && !attr.path().is_ident("cfg") {
        return None;
    }
    let arguments = |input: ParseStream<'_>| {
        let mut condition = TokenStream::new();
        while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
            condition.extend([input.parse::<proc_macro2::TokenTree>()?]);
        }
        let metas = Punctuated::<Meta, Token![,]>::parse_terminated(input)?;
        Ok((condition, applies.then(|| metas.into_iter().collect())))
    };
    attr.parse_args_with(arguments).ok()
}
