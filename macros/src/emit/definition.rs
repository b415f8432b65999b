//! The constant table that describes a tool.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Path, Type};

use super::{local, placed_on, run, stages};
use crate::model::{
    Argument, DefaultValue, Delivery, Name, Setting, Source, Tool, number_literal, types,
};

/// `owner` is what goes before the function's name in a call of it.
pub(super) fn definition(tool: &Tool, owner: &TokenStream, private: &Path) -> TokenStream {
    let name = match &tool.name {
        Name::Known(name, _) => quote!(#name),
        Name::Constant(name) => placed_on(name, quote!(#private::tool_name(#name))),
    };
    let docs = &tool.docs.0;
    let settings = settings(tool, private);
    let parameters = tool
        .arguments()
        .map(|(argument, ty)| parameter(argument, ty, private));
    let output = types::owned(&tool.output, private);
    let output = match types::has_impl_trait(&tool.output) {
        true => quote!(),
        false => quote!(#private::Probe::<#output>::OK_SCHEMA, #private::Probe::<#output>::SCHEMA),
    };
    let function = tool.ident.to_string();
    let run = if tool.is_callable {
        stages::staged(tool, run::run(tool, owner, private), private)
    } else {
        quote!(#private::Run::BROKEN)
    };
    // With the function's own span, so that each method of a toolset gets its own line.
    let line = quote_spanned!(tool.ident.span()=> ::core::line!());
    quote! {
        #private::Definition {
            name: #name,
            docs: &[#(#docs),*],
            origin: (::core::module_path!(), #function, ::core::file!(), #line),
            settings: &[#(#private::Setting::#settings),*],
            parameters: &[#(#parameters),*],
            output: &[#output],
            run: #run,
        }
    }
}

fn settings(tool: &Tool, private: &Path) -> Vec<TokenStream> {
    let options = &tool.options;
    let variant = |name| Ident::new(name, Span::call_site());
    let written = options.settings.iter().map(|setting| match setting {
        Setting::Flag(name) => {
            let name = variant(name);
            quote!(#name)
        }
        Setting::Value(name, value) => {
            let name = variant(name);
            quote!(#name(#value))
        }
        Setting::Constant(function, value) => {
            let (function, spec) = (variant(function), local("spec"));
            let function = placed_on(value, quote!(#private::#function));
            quote!(With(|#spec| #function(#spec, #value)))
        }
        Setting::Timeout(None) => quote!(NoTimeout),
        Setting::Timeout(Some(limit)) => {
            let (seconds, nanoseconds) = (limit.as_secs(), limit.subsec_nanos());
            quote!(Timeout(#seconds, #nanoseconds))
        }
    });
    let aliases = options.aliases.iter().map(|alias| quote!(Alias(#alias)));
    let question = tool.stages.confirmation.iter().map(|template| {
        let text = &template.text;
        quote!(Question(#text))
    });
    let shown = tool.stages.shown.iter();
    let shown = shown.map(|(position, path)| stages::check_fields(tool, *position, path, private));
    let injected = tool
        .parameters
        .iter()
        .filter_map(|parameter| match parameter.source {
            Source::Context => Some(quote!(Context)),
            Source::State => {
                let ty = run::state_type(&parameter.ty);
                Some(quote!(State(#private::state_id::<#ty>)))
            }
            Source::Value if types::argument_of(&parameter.ty, "Option").is_some() => {
                Some(quote!(Context))
            }
            Source::Value => {
                let ty = run::state_type(&parameter.ty);
                Some(quote!(Value(#private::require_value::<#ty>)))
            }
            _ => None,
        });
    // Partial outputs go through the context.
    let streams = (tool.delivery != Delivery::Whole).then(|| quote!(Context));
    written
        .chain(streams)
        .chain(aliases)
        .chain(question)
        .chain(shown)
        .chain(injected)
        .collect()
}

fn parameter(argument: &Argument, written: &Type, private: &Path) -> TokenStream {
    let name = &argument.name.0;
    let docs = &argument.docs.0;
    let ty = types::owned(written, private);
    let erased = match run::resembles_context(argument, &ty) {
        true => quote!(<#ty as #private::NotContext>::TYPE),
        false => quote!(<#ty as #private::Argument>::TYPE),
    };
    let erased = placed_on(written, erased);
    let rules = rules(argument, &ty, private);
    quote! {
        #private::Parameter {
            name: #name,
            docs: &[#(#docs),*],
            ty: #erased,
            rules: &[#(#rules),*],
        }
    }
}

fn rules(argument: &Argument, ty: &Type, private: &Path) -> Vec<TokenStream> {
    let given = &argument.rules;
    let mut rules = Vec::new();
    // The rule's constructor asks for a kind of type, and a mismatch shows on the key.
    let mut checked = |rule: &str, value: TokenStream| {
        let key = given.keys.iter().find(|key| key.is_ident(rule));
        let rule = Ident::new(rule, Span::call_site());
        let kind = placed_on(&key, quote!(#private::Probe::<#ty>::KIND));
        let function = placed_on(&key, quote!(#private::#rule));
        rules.push(quote!(#function(#kind, #value)));
    };
    for (rule, bound) in [("min", &given.min), ("max", &given.max)] {
        if let Some(bound) = bound {
            checked(rule, limit(bound, private));
        }
    }
    for (rule, value) in [
        ("min_len", &given.min_len),
        ("max_len", &given.max_len),
        ("pattern", &given.pattern),
    ] {
        if let Some(value) = value {
            checked(rule, quote!(#value));
        }
    }
    if given.flatten {
        checked("flatten", quote!());
    }

    if let Some(default) = &given.default {
        let variant = match default {
            DefaultValue::OfType => quote!(TypeDefault),
            DefaultValue::Constant(_) => quote!(ConstantDefault),
            DefaultValue::Computed(_) => quote!(ComputedDefault),
        };
        let value = run::default_value(default, argument, ty, private);
        rules.push(quote! {
            #private::Rule::#variant(|| #private::default_json::<#ty>(#value, #private::Probe::<#ty>::TO_JSON))
        });
    }
    if given.rename.is_some() {
        let name = argument.field.unraw().to_string();
        rules.push(quote!(#private::Rule::RustName(#name)));
    }
    if !given.aliases.is_empty() {
        let aliases = &given.aliases;
        rules.push(quote!(#private::Rule::Aliases(&[#(#aliases),*])));
    }
    rules
}

fn limit(bound: &Expr, private: &Path) -> TokenStream {
    match number_literal(bound) {
        Some(number) => quote!(#private::Limit::Literal(#number)),
        None => quote!(#private::Limit::Constant(|| #private::number(#bound))),
    }
}
