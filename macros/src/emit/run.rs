//! The function that decodes a call's arguments, calls the tool and converts what it returns.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Path, Type};

use super::{local, placed_on};
use crate::errors::near;
use crate::model::types::{self, Passing};
use crate::model::{Argument, DefaultValue, Delivery, Parameter, Receiver, Source, Tool, ungroup};

pub(super) fn run(tool: &Tool, owner: &TokenStream, private: &Path) -> TokenStream {
    let this = local("this");
    let mut preamble = Preamble::new(!tool.is_blocking());
    let receiver = match tool.receiver {
        Receiver::None => None,
        Receiver::Borrowed | Receiver::BorrowedArc => Some(quote!(#this)),
        Receiver::Shared => Some(quote!(::std::sync::Arc::clone(#this))),
    };
    let values = (0..tool.parameters.len()).map(|position| preamble.value(tool, position, private));
    let passed: Vec<_> = receiver.into_iter().chain(values).collect();

    let function = &tool.ident;
    let wait = tool.is_async.then(|| quote!(.await));
    let output = local("output");
    // `identity` gives the receiver a first and a last token, to underline the return type with.
    let probe = quote!(::core::convert::identity(&&&&&#private::Probe::of(&#output)));
    let probe = placed_on(&tool.output, probe);
    let convert = Ident::new("convert", near(&tool.output));
    let converted = quote!(#probe.#convert(#output));
    let outcome = match tool.delivery {
        Delivery::Whole => converted,
        Delivery::Stream | Delivery::StreamOrError => drain(tool, &converted, private),
    };
    let call = quote! {
        let #output = #owner #function(#(#passed),*) #wait;
        #outcome
    };
    // A future or closure that is not `Send` is reported on the function's name.
    preamble.into_run(&call, near(function), private)
}

/// Reads the stream in `output` to its end. `converted` is the outcome of the item that then has that name.
///
/// A loop, since rustc cannot prove a future `Send` that holds a closure over borrowed items.
fn drain(tool: &Tool, converted: &TokenStream, private: &Path) -> TokenStream {
    let [output, items, context, error] = ["output", "items", "context", "error"].map(local);
    let opened = (tool.delivery == Delivery::StreamOrError).then(|| {
        let to_error = quote!((&&&&&#private::Probe::of(&#error)).to_error(#error));
        let to_error = placed_on(&tool.ident, to_error);
        quote! {
            use #private::ConvertError as _;
            let #output = match #output {
                ::core::result::Result::Ok(#output) => #output,
                ::core::result::Result::Err(#error) => return ::core::result::Result::Err(#to_error),
            };
        }
    });
    quote! {
        #opened
        let mut #items = #private::Items::new(#output);
        while let ::core::option::Option::Some(#output) = #items.next().await {
            #items.show(#converted?, #context);
        }
        #items.into_last()
    }
}

/// The statements that get the parameters' values.
pub(super) struct Preamble {
    /// False on the blocking pool, where work outlives the argument text.
    can_borrow: bool,
    /// Those that read the arguments.
    decoding: TokenStream,
    /// Those that read the context, or borrow from what was decoded.
    pub(super) locals: TokenStream,
}

impl Preamble {
    pub(super) fn new(can_borrow: bool) -> Self {
        Self {
            can_borrow,
            decoding: TokenStream::new(),
            locals: TokenStream::new(),
        }
    }

    /// Prepares a parameter, and gives the expression that the function is passed.
    pub(super) fn value(&mut self, tool: &Tool, position: usize, private: &Path) -> TokenStream {
        let (parameter, context) = (&tool.parameters[position], local("context"));
        let ty = &parameter.ty;
        // Located on the parameter, which is where a value that is not `Send` is shown.
        let named = |on: Span| {
            format_ident!(
                "__tooldef_{position}",
                span = Span::mixed_site().located_at(on)
            )
        };
        match &parameter.source {
            Source::Model(argument) => {
                let value = named(argument.field.span());
                let decoded = decode(tool, argument, ty, self.can_borrow, private);
                // A `match` compiles quicker than `?`, and there is one for every parameter.
                let outcome = local("outcome");
                self.decoding.extend(quote! {
                    let #value = match #decoded {
                        ::core::result::Result::Ok(#outcome) => #outcome,
                        ::core::result::Result::Err(#outcome) => return ::core::result::Result::Err(#outcome),
                    };
                });
                self.lend(&value, argument.passing, private)
            }
            Source::Input(input) => {
                let (value, name) = (named(parameter.ident.span()), &input.name);
                let get = as_input(parameter, quote!(get), private);
                self.locals
                    .extend(quote!(let #value = #get(#context, #name)?;));
                self.lend(&value, input.passing, private)
            }
            Source::Context => {
                let ty = with_inferred_lifetime(ty);
                quote!(<#ty as #private::FromContext>::get(#context))
            }
            Source::Value => {
                let optional = types::argument_of(ty, "Option");
                let written = optional.unwrap_or(ty);
                let shared = state_type(written);
                let find = match types::referent(written) {
                    Some(_) => quote!(borrowed_value),
                    None => quote!(cloned_value),
                };
                let found = quote!(#private::#find::<#shared>(#context));
                match optional {
                    Some(_) => found,
                    None => quote!(#private::present::<#shared, _>(#found)?),
                }
            }
            Source::State | Source::Broken => {
                let state = state_type(ty);
                match types::referent(ty) {
                    Some(_) => quote!(#context.state::<#state>()?),
                    None => quote!(#private::cloned_state::<#state>(#context)?),
                }
            }
        }
    }

    fn lend(&mut self, value: &Ident, passing: Passing, private: &Path) -> TokenStream {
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
                self.locals
                    .extend(quote!(let #value = #value.as_deref().map(#private::lend_each);));
                let borrow = slice.then(|| quote!(.as_deref()));
                quote!(#value #borrow)
            }
        }
    }

    /// A `Run` that ends with `body`, on the blocking pool unless it can borrow.
    pub(super) fn into_run(self, body: &TokenStream, span: Span, private: &Path) -> TokenStream {
        let [this, arguments, context] = ["this", "arguments", "context"].map(local);
        let Self {
            decoding, locals, ..
        } = &self;
        if self.can_borrow {
            let future = quote_spanned!(span=> ::std::boxed::Box::new(async move { #decoding #locals #body }));
            quote!(#private::Run::Async(|#this, #arguments, #context| #future))
        } else {
            let job = quote_spanned!(span=> ::std::boxed::Box::new(move |#this, #context| { #locals #body }));
            quote!(#private::Run::Blocking(|#arguments| { #decoding ::core::result::Result::Ok(#job) }))
        }
    }

    pub(super) fn into_statements(self) -> TokenStream {
        let Self {
            decoding, locals, ..
        } = self;
        quote!(#decoding #locals)
    }
}

/// An item of the trait that a plan's or an answer's type needs. Every use is placed alike, so that
/// a type which lacks the trait is reported once.
pub(super) fn as_input(parameter: &Parameter, item: TokenStream, private: &Path) -> TokenStream {
    let ty = types::owned(&parameter.ty, private);
    let needed = match &parameter.source {
        Source::Input(input) if input.is_plan() => quote!(Planned),
        _ => quote!(Answer),
    };
    placed_on(&parameter.ty, quote!(<#ty as #private::#needed>::#item))
}

fn decode(
    tool: &Tool,
    argument: &Argument,
    written: &Type,
    can_borrow: bool,
    private: &Path,
) -> TokenStream {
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

    let borrows = argument.passing == Passing::Text && can_borrow;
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

/// The type that `.state(..)` or `.with_value(..)` must have been given for this parameter.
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
