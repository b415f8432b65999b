//! Writes the code for a tool that has been read. Nothing here can fail.
//!
//! A tool becomes one constant table and one function. Whatever can be is left to the run-time
//! crate, where it is compiled once, or once for each type.

mod definition;
mod run;
mod stages;
mod structs;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{ItemImpl, Path, parse_quote};

pub(crate) use structs::{Structs, method_args};

use crate::item::{Block, Function, Member};
use crate::model::{BlockOptions, Tool};

/// The structs of a free function, and its registration.
pub(crate) fn function_tool(
    tool: &Tool,
    function: &Function,
    structs: &Structs,
    runtime: &Path,
) -> TokenStream {
    let private: Path = parse_quote!(#runtime::__private);
    let declarations = structs.declare(tool, function, &private);
    let typed_call = structs
        .args
        .as_ref()
        .map(|args| args.typed_call(tool, runtime));
    let definition = definition::definition(tool, &TokenStream::new(), &private);
    let name = &structs.tool;
    let registration = (!tool.options.unregistered).then(|| {
        quote! {
            #private::submit! { #private::Registration(<#name as #private::Defined>::DEFINITION) }
        }
    });
    let deprecated = tool.is_deprecated.then(|| quote!(#[allow(deprecated)]));
    quote! {
        #declarations
        #deprecated
        const _: () = {
            use #private::fallbacks::*;
            impl #private::Defined for #name {
                const DEFINITION: &'static #private::Definition<()> = &#definition;
            }
            #typed_call
            #registration
        };
    }
}

/// The `Toolset` implementation for an `impl` block's type, or the method that gives a part's tools.
pub(crate) fn toolset(
    tools: &[Tool],
    header: &ItemImpl,
    options: &BlockOptions,
    runtime: &Path,
) -> TokenStream {
    let private: Path = parse_quote!(#runtime::__private);
    let owner = match &header.trait_ {
        Some((path, _)) => quote!(<Self as #path>::),
        None => quote!(Self::),
    };
    let definitions = tools
        .iter()
        .map(|tool| definition::definition(tool, &owner, &private));

    let ty = &header.self_ty;
    let mut generics = header.generics.clone();
    if !generics.params.is_empty() {
        let shareable = parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
        generics.make_where_clause().predicates.push(shareable);
    }
    let (parameters, _, bounds) = generics.split_for_impl();
    let deprecated = tools
        .iter()
        .any(|tool| tool.is_deprecated)
        .then(|| quote!(#[allow(deprecated)]));
    let table = quote!(&'static [#private::Definition<::std::sync::Arc<Self>>]);
    let tools = quote!(::std::vec::Vec<#runtime::AnyTool>);
    let implementation = if let Some(part) = &options.part {
        // Not `pub`, so that a part which is neither listed nor registered is reported as unused.
        quote! {
            impl #parameters #ty #bounds {
                /// The tools of this part of the toolset.
                pub(crate) fn #part(self: ::std::sync::Arc<Self>) -> #tools {
                    #private::methods::<Self>(const { &[#(#definitions),*] }, &self)
                }
            }
        }
    } else {
        let parts = &options.parts;
        let parts = (!parts.is_empty()).then(|| {
            quote!(const PARTS: &'static [fn(::std::sync::Arc<Self>) -> #tools] = &[#(Self::#parts),*];)
        });
        quote! {
            impl #parameters #private::Methods for #ty #bounds {
                const DEFINITIONS: #table = &[#(#definitions),*];
                #parts
            }
            impl #parameters #runtime::Toolset for #ty #bounds {
                fn into_tools(self) -> #tools {
                    #runtime::Toolset::into_tools(::std::sync::Arc::new(self))
                }
            }
        }
    };
    quote! {
        #deprecated
        const _: () = {
            use #private::fallbacks::*;
            #implementation
        };
    }
}

/// Counts as a use of the `tool` import, which rustc would not see once the markers are removed.
pub(crate) fn use_markers(block: &Block) -> Option<TokenStream> {
    let methods = block.members.iter().filter_map(|member| match member {
        Member::Function(method) => Some(&method.attrs),
        Member::Other(_) => None,
    });
    let is_marked = methods.flatten().any(|attr| attr.path().is_ident("tool"));
    // A `use` takes every namespace. The function lets it succeed where the macro is not imported.
    is_marked.then(|| {
        quote! {
            const _: () = {
                fn tool() {}
                use tool as _;
            };
        }
    })
}

/// The prefix keeps a local clear of the user's constants, which hygiene does not.
fn local(name: &str) -> Ident {
    format_ident!("__tooldef_{name}", span = Span::mixed_site())
}

/// The same expression, placed so that an error on the whole of it underlines all of `target`.
///
/// rustc joins the places of the first token and the last. Those between keep their own.
fn placed_on(target: &impl ToTokens, expression: TokenStream) -> TokenStream {
    let target: Vec<_> = target.to_token_stream().into_iter().collect();
    let mut tokens: Vec<_> = expression.into_iter().collect();
    let place = |token: Option<&mut TokenTree>, on: Option<&TokenTree>| {
        if let (Some(token), Some(on)) = (token, on) {
            token.set_span(token.span().located_at(on.span()));
        }
    };
    // `::` is two tokens here, and one to rustc.
    let joined = matches!(&tokens[..], [TokenTree::Punct(first), ..] if first.as_char() == ':');
    place(tokens.get_mut(usize::from(joined)), target.first());
    place(tokens.first_mut(), target.first());
    place(tokens.last_mut(), target.last());
    tokens.into_iter().collect()
}
