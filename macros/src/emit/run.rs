//! The function that decodes a call's arguments, calls the tool and converts what it returns.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Path, Type};

use super::{local, placed_on};
use crate::errors::near;
use crate::model::types::{self, Passing};
use crate::model::{Argument, DefaultValue, Receiver, Source, Tool, ungroup};

pub(super) fn run(tool: &Tool, owner: &TokenStream, private: &Path) -> TokenStream {
    if !tool.is_callable {
        return quote!(#private::Run::BROKEN);
    }
    let [this, arguments, context] = ["this", "arguments", "context"].map(local);

    let mut decoding = Vec::new();
    let mut passed = Vec::new();
    match tool.receiver {
        Receiver::None => {}
        Receiver::Borrowed => passed.push(quote!(#this)),
        Receiver::Shared => passed.push(quote!(::std::sync::Arc::clone(#this))),
    }
    for (position, parameter) in tool.parameters.iter().enumerate() {
        let ty = &parameter.ty;
        passed.push(match &parameter.source {
            Source::Model(argument) => {
                // Located on the parameter, which is where a value that is not `Send` is shown.
                let span = Span::mixed_site().located_at(argument.field.span());
                let value = format_ident!("__tooldef_{position}", span = span);
                let decoded = decode(tool, argument, ty, private);
                // A `match` compiles quicker than `?`, and there is one for every parameter.
                let outcome = local("outcome");
                decoding.push(quote! {
                    let #value = match #decoded {
                        ::core::result::Result::Ok(#outcome) => #outcome,
                        ::core::result::Result::Err(#outcome) => return ::core::result::Result::Err(#outcome),
                    };
                });
                lend(&value, argument.passing, private)
            }
            Source::Context => {
                let ty = with_inferred_lifetime(ty);
                quote!(<#ty as #private::FromContext>::get(#context))
            }
            _ => {
                let state = state_type(ty);
                match types::referent(ty) {
                    Some(_) => quote!(#context.state::<#state>()?),
                    None => quote!(#private::cloned_state::<#state>(#context)?),
                }
            }
        });
    }

    let function = &tool.ident;
    let wait = tool.is_async.then(|| quote!(.await));
    let output = local("output");
    // `identity` gives the receiver a first and a last token, to underline the return type with.
    let probe = quote!(::core::convert::identity(&&&&&#private::Probe::of(&#output)));
    let probe = placed_on(&tool.output, probe);
    let convert = Ident::new("convert", near(&tool.output));
    let call = quote! {
        let #output = #owner #function(#(#passed),*) #wait;
        #probe.#convert(#output)
    };

    // A future or closure that is not `Send` is reported on the function's name.
    let span = near(function);
    if tool.is_async {
        let body =
            quote_spanned!(span=> ::std::boxed::Box::new(async move { #(#decoding)* #call }));
        quote!(#private::Run::Async(|#this, #arguments, #context| #body))
    } else {
        let job = quote_spanned!(span=> ::std::boxed::Box::new(move |#this, #context| { #call }));
        quote!(#private::Run::Blocking(|#arguments| { #(#decoding)* ::core::result::Result::Ok(#job) }))
    }
}

fn decode(tool: &Tool, argument: &Argument, written: &Type, private: &Path) -> TokenStream {
    let arguments = local("arguments");
    let name = &argument.name.0;
    let ty = types::owned(written, private);
    if argument.rules.flatten {
        let named = tool.arguments().filter(|(other, _)| !other.rules.flatten);
        let names: Vec<_> = named.map(|(other, _)| &other.name.0).collect();
        let function = match tool.arguments().count() - names.len() {
            1 => quote!(flattened),
            _ => quote!(flattened_share),
        };
        return quote!(#private::#function::<#ty>(#arguments, &[#(#names),*]));
    }

    // Work on the blocking pool outlives the argument text, so it cannot borrow.
    let borrows = argument.passing == Passing::Text && tool.is_async;
    let Some(default) = &argument.rules.default else {
        let function = match borrows {
            true => quote!(#private::text),
            false if resembles_context(argument, &ty) => {
                quote!(<#ty as #private::NotContext>::value)
            }
            false => quote!(#private::value::<#ty>),
        };
        // Placed like the table's entry, so that an error which both cause shows once.
        let function = placed_on(written, function);
        return quote!(#function(#arguments, #name));
    };
    let default = default_value(default, argument, &ty, private);
    match borrows {
        true => quote!(#private::text_or(#arguments, #name, || #default)),
        false => quote!(#private::value_or::<#ty>(#arguments, #name, || #default)),
    }
}

/// Whether this is most likely the call's context, with its marker forgotten.
pub(super) fn resembles_context(argument: &Argument, ty: &Type) -> bool {
    types::is_named(ty, "Context") && argument.rules.keys.is_empty()
}

/// An expression of the owned type `ty`.
pub(super) fn default_value(
    default: &DefaultValue,
    argument: &Argument,
    ty: &Type,
    private: &Path,
) -> TokenStream {
    let (DefaultValue::Constant(value) | DefaultValue::Computed(value)) = default else {
        return quote!(#private::type_default::<#ty>());
    };
    // A call such as `"x".into()` needs to be told its type, so it cannot be converted as well.
    let has_own_type = match ungroup(value) {
        Expr::Call(_) | Expr::MethodCall(_) => {
            argument.passing == Passing::Text && !is_inferred(value)
        }
        Expr::Lit(_) | Expr::Path(_) | Expr::Unary(_) | Expr::Reference(_) | Expr::Array(_) => true,
        _ => false,
    };
    match has_own_type {
        true => {
            let function = placed_on(value, quote!(#private::default_of));
            let given = match is_empty_list(value) {
                true => placed_on(value, quote!(#private::NoItems)),
                false => quote!(#value),
            };
            quote_spanned!(near(value)=> #function::<#ty, _>(#given))
        }
        // This is written twice. With the type beside it, a mismatch reads the same, and shows once.
        false => {
            let typed = local("default");
            quote!({ let #typed: #ty = #value; #typed })
        }
    }
}

/// Whether this is a call whose type comes from where it is used.
fn is_inferred(value: &Expr) -> bool {
    match ungroup(value) {
        Expr::MethodCall(call) => call.method == "into",
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(callee) if callee.path.segments.iter().any(|it| it.ident == "Default"))
        }
        _ => false,
    }
}

fn is_empty_list(value: &Expr) -> bool {
    match ungroup(value) {
        Expr::Reference(inner) => is_empty_list(&inner.expr),
        Expr::Array(array) => array.elems.is_empty(),
        _ => false,
    }
}

fn lend(value: &Ident, passing: Passing, private: &Path) -> TokenStream {
    match passing {
        Passing::Owned => quote!(#value),
        Passing::Text | Passing::Reference => quote!(&#value),
        Passing::Optional => quote!(#private::lend_optional(&#value)),
        Passing::Each {
            optional: false,
            slice,
        } => {
            let borrow = slice.then(|| quote!(&));
            quote!(#borrow #private::lend_each(&#value))
        }
        Passing::Each {
            optional: true,
            slice,
        } => {
            let borrow = slice.then(|| quote!(.as_deref()));
            quote!(#value.as_deref().map(#private::lend_each) #borrow)
        }
    }
}

/// The type that `.state(..)` must have been given for this parameter.
pub(super) fn state_type(ty: &Type) -> Type {
    types::with_static_lifetimes(types::referent(ty).unwrap_or(ty))
}

fn with_inferred_lifetime(ty: &Type) -> Type {
    let mut ty = types::peel(ty).clone();
    if let Type::Reference(reference) = &mut ty {
        reference.lifetime = None;
    }
    ty
}
