//! The annotated items, parsed only as far as signatures.
//!
//! Bodies stay raw tokens: that is faster, and an editor keeps working while one is half typed.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt};
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, ImplItem, ItemImpl, Signature, Visibility};

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: Signature,
    /// A block, or the `;` of a declaration.
    pub(crate) body: TokenTree,
}

impl Function {
    pub(crate) fn has_body(&self) -> bool {
        matches!(self.body, TokenTree::Group(_))
    }

    /// The attribute list of each parameter, `self` included.
    pub(crate) fn parameter_attrs(&mut self) -> impl Iterator<Item = &mut Vec<Attribute>> {
        self.sig.inputs.iter_mut().map(|input| match input {
            FnArg::Receiver(receiver) => &mut receiver.attrs,
            FnArg::Typed(typed) => &mut typed.attrs,
        })
    }
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Ok(Self {
            attrs: input.call(Attribute::parse_outer)?,
            vis: input.parse()?,
            sig: input.parse()?,
            body: input.parse()?,
        })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.append_all(&self.attrs);
        self.vis.to_tokens(tokens);
        self.sig.to_tokens(tokens);
        self.body.to_tokens(tokens);
    }
}

/// An `impl` block.
#[derive(Clone)]
pub(crate) struct Block {
    /// The block without its items.
    pub(crate) header: ItemImpl,
    pub(crate) members: Vec<Member>,
}

#[derive(Clone)]
pub(crate) enum Member {
    Function(Box<Function>),
    Other(Box<ImplItem>),
}

impl Parse for Block {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut tokens: Vec<TokenTree> = input.parse::<TokenStream>()?.into_iter().collect();
        let Some(TokenTree::Group(body)) = tokens.pop() else {
            return Err(input.error("expected an `impl` block"));
        };
        let mut empty = Group::new(Delimiter::Brace, TokenStream::new());
        empty.set_span(body.span());
        tokens.push(empty.into());
        let mut header: ItemImpl = syn::parse2(tokens.into_iter().collect())?;

        let mut members = Vec::new();
        let parse_body = |input: ParseStream<'_>| {
            header.attrs.extend(input.call(Attribute::parse_inner)?);
            while !input.is_empty() {
                let ahead = input.fork();
                members.push(match ahead.parse() {
                    Ok(function) => {
                        input.advance_to(&ahead);
                        Member::Function(function)
                    }
                    Err(_) => Member::Other(input.parse()?),
                });
            }
            Ok(())
        };
        syn::parse::Parser::parse2(parse_body, body.stream())?;
        Ok(Self { header, members })
    }
}

impl ToTokens for Block {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let mut header: Vec<TokenTree> = self.header.to_token_stream().into_iter().collect();
        let Some(TokenTree::Group(inner_attrs)) = header.pop() else {
            return;
        };
        tokens.extend(header);
        self.header.brace_token.surround(tokens, |tokens| {
            tokens.extend(inner_attrs.stream());
            for member in &self.members {
                match member {
                    Member::Function(function) => function.to_tokens(tokens),
                    Member::Other(item) => item.to_tokens(tokens),
                }
            }
        });
    }
}

/// Whether this is `#[tool]`, under any path.
pub(crate) fn is_tool(path: &syn::Path) -> bool {
    path.segments
        .last()
        .is_some_and(|last| last.ident == "tool")
}

/// Whether any identifier in `tokens`, at any depth, satisfies `wanted`.
pub(crate) fn mentions(tokens: TokenStream, wanted: &dyn Fn(&syn::Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => wanted(&ident),
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => false,
    })
}

/// Replaces each `word`, at any depth. `with` is told whether `::` follows it.
pub(crate) fn replace(
    tokens: TokenStream,
    word: &str,
    with: &dyn Fn(&syn::Ident, bool) -> TokenStream,
) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let replaced = tokens.iter().enumerate().map(|(index, token)| match token {
        TokenTree::Ident(ident) if ident == word => {
            with(ident, starts_with(&tokens[index + 1..], "::"))
        }
        TokenTree::Group(group) => {
            let mut copy = Group::new(group.delimiter(), replace(group.stream(), word, with));
            copy.set_span(group.span());
            copy.into_token_stream()
        }
        token => token.to_token_stream(),
    });
    replaced.collect()
}

/// Whether the first tokens are this punctuation.
pub(crate) fn starts_with(tokens: &[TokenTree], punctuation: &str) -> bool {
    punctuation.chars().enumerate().all(|(index, wanted)| {
        matches!(tokens.get(index), Some(TokenTree::Punct(found)) if found.as_char() == wanted)
    })
}
