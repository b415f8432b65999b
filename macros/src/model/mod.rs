//! What an annotated function says, read into the form that `emit` takes.
//!
//! Reading never stops at a mistake. The broken part is left out, so the rest is still checked.

mod docs;
mod expression;
mod keys;
mod options;
mod parameter;
mod rules;
mod stages;
mod template;
pub(crate) mod types;
mod validate;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, FnArg, GenericParam, Ident, ReceiverKind, ReturnType, Type, parse_quote};

pub(crate) use docs::Docs;
pub(crate) use keys::{number_literal, ungroup};
pub(crate) use options::{BlockOptions, Options, Setting, default_runtime};
pub(crate) use parameter::{Argument, Parameter, Source, take_helpers};
pub(crate) use rules::DefaultValue;
pub(crate) use stages::{Scoped, Stages, Step};
pub(crate) use template::Placeholder;
pub(crate) use validate::check_unique_names;

use crate::errors::Errors;
use crate::item::{Function, is_tool, mentions};

pub(crate) struct Tool {
    pub(crate) ident: Ident,
    pub(crate) name: Name,
    pub(crate) docs: Docs,
    pub(crate) options: Options,
    pub(crate) receiver: Receiver,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) stages: Stages,
    /// What the function gives, once awaited; or each item, if that is a stream.
    pub(crate) output: Type,
    pub(crate) delivery: Delivery,
    pub(crate) is_async: bool,
    pub(crate) is_deprecated: bool,
    /// False when a call of the function would only repeat a mistake that has been reported.
    pub(crate) is_callable: bool,
}

/// The name that the model uses.
pub(crate) enum Name {
    /// With where it was written.
    Known(String, Span),
    Constant(Box<Expr>),
}

/// How a function gives its output.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Delivery {
    Whole,
    Stream,
    /// A `Result` that holds the stream.
    StreamOrError,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Receiver {
    None,
    /// `&self`.
    Borrowed,
    /// `self: &Arc<Self>`.
    BorrowedArc,
    /// `self: Arc<Self>`.
    Shared,
}

impl Tool {
    /// Reads the function, and leaves it as rustc should see it.
    pub(crate) fn take(function: &mut Function, options: Options, errors: &mut Errors) -> Self {
        for repeated in function.attrs.extract_if(.., |attr| is_tool(attr.path())) {
            errors.on(
                repeated,
                "`#[tool]` is given twice; put all its keys in one",
            );
        }
        // `async` chooses where a tool runs, and its parameters are its interface.
        let allow = parse_quote!(#[allow(clippy::unused_async, clippy::too_many_arguments)]);
        function.attrs.push(allow);

        let before = errors.len();
        let sig = &mut function.sig;
        if let syn::Safety::Unsafe(keyword) = sig.safety {
            errors.on(keyword, "a tool cannot be `unsafe`, since a model upholds no contract; call it from a safe function");
        }
        let generics = refuse_generics(&sig.generics, errors);
        let is_generic =
            |ty: &Type| mentions(ty.to_token_stream(), &|name| generics.contains(name));
        let receiver = match sig.inputs.first_mut() {
            Some(FnArg::Receiver(receiver)) => take_receiver(receiver, errors),
            _ => Receiver::None,
        };
        let is_sound = errors.len() == before;

        let mut parameters = Vec::new();
        for input in &mut sig.inputs {
            if let FnArg::Typed(input) = input {
                let mut parameter = Parameter::take(input, parameters.len(), errors);
                if is_generic(&parameter.ty) {
                    parameter.source = Source::Broken;
                }
                parameters.push(parameter);
            }
        }

        let returned = match &sig.output {
            ReturnType::Type(_, ty) if !is_generic(ty) => (**ty).clone(),
            _ => parse_quote!(()),
        };
        let awaited = types::future_output(&returned).filter(|_| sig.asyncness.is_none());
        let (output, delivery) = read_output(awaited.unwrap_or(&returned), errors);
        let mut tool = Self {
            ident: sig.ident.clone(),
            name: match &options.name {
                Some(name) => match keys::string_literal(name) {
                    Some(name) => Name::Known(name.value(), name.span()),
                    None => Name::Constant(Box::new(name.clone())),
                },
                None => Name::Known(sig.ident.unraw().to_string(), sig.ident.span()),
            },
            docs: Docs::of(&function.attrs),
            options,
            receiver,
            is_callable: is_sound
                && output.is_some()
                && !parameters
                    .iter()
                    .any(|p| matches!(p.source, Source::Broken)),
            parameters,
            stages: Stages::default(),
            is_async: sig.asyncness.is_some() || awaited.is_some(),
            output: output.unwrap_or_else(|| parse_quote!(())),
            delivery,
            is_deprecated: function
                .attrs
                .iter()
                .any(|attr| attr.path().is_ident("deprecated")),
        };
        validate::check(&tool, errors);
        tool.stages = Stages::of(&tool, errors);
        let parameters = function
            .parameter_attrs()
            .skip(usize::from(receiver != Receiver::None));
        for (position, attrs) in parameters.enumerate() {
            if tool.stages.used.contains(&position) {
                attrs.push(parse_quote!(#[allow(unused_variables)]));
            }
        }
        tool
    }

    /// Whether it runs on the blocking pool. A stream is polled, so its function does not.
    pub(crate) fn is_blocking(&self) -> bool {
        !self.is_async && self.delivery == Delivery::Whole
    }

    /// Whether the tool may have parameters that cannot be seen from here.
    fn has_unseen_keys(&self) -> bool {
        self.parameters
            .iter()
            .any(|parameter| match &parameter.source {
                Source::Model(argument) => argument.rules.flatten,
                Source::Broken => parameter.ident.is_none(),
                _ => false,
            })
    }

    /// The parameters that the model fills in, each with its type as written.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&Argument, &Type)> {
        self.parameters
            .iter()
            .filter_map(|parameter| match &parameter.source {
                Source::Model(argument) => Some((&**argument, &parameter.ty)),
                _ => None,
            })
    }
}

/// The type of the output, unless it is a stream whose items have none.
fn read_output(returned: &Type, errors: &mut Errors) -> (Option<Type>, Delivery) {
    let (stream, delivery) = match types::ok_type(returned) {
        Some(inner) => (inner, Delivery::StreamOrError),
        None => (returned, Delivery::Stream),
    };
    if let Some(item) = types::stream_item(stream) {
        return (Some(item.clone()), delivery);
    }
    if types::implements(stream, "Stream") || types::implements(stream, "TryStream") {
        errors.on(stream, "a tool's stream must name the type of its items; write `impl Stream<Item = T>`, or `impl Stream<Item = Result<T, E>>`");
        return (None, Delivery::Whole);
    }
    (Some(returned.clone()), Delivery::Whole)
}

/// Reports type and const parameters, and returns their names. Lifetimes are fine.
fn refuse_generics(generics: &syn::Generics, errors: &mut Errors) -> Vec<Ident> {
    let names = generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(parameter.ident.clone()),
            GenericParam::Const(parameter) => Some(parameter.ident.clone()),
            GenericParam::Lifetime(_) => None,
        });
    let names: Vec<Ident> = names.collect();
    if let Some(name) = names.first() {
        let message = format!(
            "a tool cannot be generic, since it has one schema; replace `{name}` with a concrete type, or move it to the `impl` of a `#[toolset]`"
        );
        errors.on(name, message);
    }
    names
}

fn take_receiver(receiver: &mut syn::Receiver, errors: &mut Errors) -> Receiver {
    for attr in parameter::take_helpers(&mut receiver.attrs) {
        if !attr.path().is_ident("doc") {
            errors.on(attr, "this has no effect on `self`; remove it");
        }
    }
    let (mutable, borrowed) = match &receiver.kind {
        ReceiverKind::Reference(_, _, mutability) => (mutability.is_some(), true),
        ReceiverKind::Typed(_, ty) => match types::peel(ty) {
            Type::Reference(it) if it.mutability.is_none() && types::is_named(&it.elem, "Arc") => {
                return Receiver::BorrowedArc;
            }
            Type::Reference(reference) => (reference.mutability.is_some(), true),
            ty if types::is_named(ty, "Arc") => return Receiver::Shared,
            _ => (false, false),
        },
        _ => (false, false),
    };
    let mut written = TokenStream::new();
    syn::Receiver {
        attrs: Vec::new(),
        ..receiver.clone()
    }
    .to_tokens(&mut written);
    if mutable {
        errors.on(written, "calls may run side by side, so a tool cannot take `&mut self`; take `&self`, and keep what changes in a `Mutex` or an atomic");
    } else if !borrowed {
        errors.on(written, "a tool is called many times, so it cannot consume `self`; take `&self` or `self: Arc<Self>`");
    }
    Receiver::Borrowed
}
