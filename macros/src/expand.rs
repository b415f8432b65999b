//! Takes an annotated item through the stages. The item itself always comes out again.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{ImplItem, Meta};

use crate::errors::Errors;
use crate::item::{Block, Function, Member, is_tool, mentions};
use crate::model::{self, BlockOptions, Options, Receiver, Tool, types};
use crate::{conditions, emit};

pub(crate) fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Ok(mut function) = syn::parse2::<Function>(item.clone()) else {
        return not_a_function(item);
    };
    let options = Options::parse(keys.clone(), None, &mut errors);
    let runtime = options
        .runtime
        .clone()
        .unwrap_or_else(model::default_runtime);
    if let Some(copies) = conditions::split(&mut function, &quote!(#[#runtime::tool(#keys)])) {
        return copies;
    }

    let tool = Tool::take(&mut function, options, &mut errors);
    let tools = std::slice::from_ref(&tool);
    model::check_unique_names(tools, &mut errors);
    let signature = function.sig.to_token_stream();
    if tool.receiver != Receiver::None || mentions(signature, &|ident| ident == "Self") {
        let message =
            "a method is a tool only inside a toolset; put `#[toolset]` on its `impl` block";
        match function.sig.receiver() {
            Some(receiver) => errors.on(receiver.self_token, message),
            None => errors.on(&tool.ident, message),
        }
        return quote!(#function #errors);
    }
    if !function.has_body() {
        errors.on(
            &tool.ident,
            "a tool needs a body; put `#[tool]` on the implementation",
        );
        return quote!(#function #errors);
    }
    let structs = emit::Structs::of(&tool, &mut errors);
    let generated = emit::function_tool(&tool, &function, &structs, &runtime);
    quote!(#function #generated #errors)
}

fn not_a_function(item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if syn::parse2::<Block>(item.clone()).is_ok() {
        errors.at(Span::call_site(), "`#[tool]` goes on a function; write `#[toolset]` on an `impl` block, and `#[tool]` on its methods");
        let item = toolset(TokenStream::new(), item);
        return quote!(#item #errors);
    }
    errors.at(Span::call_site(), "`#[tool]` goes on a function; to make a tool of a type, implement `Tool` for it or use `#[toolset]`");
    quote!(#item #errors)
}

pub(crate) fn toolset(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let block_options = BlockOptions::parse(keys.clone(), &mut errors);
    let runtime = block_options
        .runtime
        .clone()
        .unwrap_or_else(model::default_runtime);
    let Ok(mut block) = syn::parse2::<Block>(item.clone()) else {
        errors.at(
            Span::call_site(),
            "`#[toolset]` goes on an `impl` block; for a single function write `#[tool]`",
        );
        return match syn::parse2::<Function>(item.clone()) {
            Ok(mut function) => {
                function
                    .parameter_attrs()
                    .for_each(|attrs| _ = model::take_helpers(attrs));
                quote!(#function #errors)
            }
            Err(_) => quote!(#item #errors),
        };
    };
    // A `cfg` may remove every tool, so only the block as written can be judged to have none.
    let is_copy = block
        .header
        .attrs
        .extract_if(.., |attr| attr.path().is_ident("__settled"))
        .count()
        > 0;
    let uses = emit::use_markers(&block);
    let again = quote!(#[#runtime::toolset(#keys)] #[__settled]);
    if let Some(copies) = conditions::split(&mut block, &again) {
        return quote!(#copies #uses);
    }

    let mut tools = Vec::new();
    for member in &mut block.members {
        let Member::Function(method) = member else {
            continue;
        };
        let Some(position) = method.attrs.iter().position(|attr| is_tool(attr.path())) else {
            refuse_helpers(method, &mut errors);
            continue;
        };
        let marker = method.attrs.remove(position);
        let keys = match &marker.meta {
            Meta::Path(_) => TokenStream::new(),
            Meta::List(list) => list.tokens.clone(),
            Meta::NameValue(pair) => {
                errors.on(
                    pair,
                    r#"write the keys in brackets, as in `#[tool(name = "..")]`"#,
                );
                TokenStream::new()
            }
        };
        let options = Options::parse(keys, Some(&block_options), &mut errors);
        tools.push(Tool::take(method, options, &mut errors));
    }
    model::check_unique_names(&tools, &mut errors);
    if tools.is_empty() && block_options.parts.is_empty() && errors.len() == 0 && !is_copy {
        errors.at(
            Span::call_site(),
            "this toolset has no tools; put `#[tool]` on the methods that a model may call",
        );
    }
    let mut header = block.header.clone();
    if let Some(lifetime) = types::borrow_in(&block.header.self_ty) {
        errors.on(lifetime, "a manager keeps its tools, so a toolset cannot borrow; own the data, or share it with an `Arc`");
        tools.clear();
        *header.self_ty = types::with_static_lifetimes(&header.self_ty);
    }
    qualify_associated_types(&mut tools, &block);
    let mut generated = emit::toolset(&tools, &header, &block_options, &runtime);
    for member in &block.members {
        if let Member::Function(method) = member
            && let Some(tool) = tools.iter().find(|tool| tool.ident == method.sig.ident)
        {
            generated.extend(emit::method_args(
                tool,
                method,
                &header,
                &runtime,
                &mut errors,
            ));
        }
    }
    quote!(#block #generated #uses #errors)
}

/// The tools of a trait's `impl` are described outside it, where its associated types have no short name.
fn qualify_associated_types(tools: &mut [Tool], block: &Block) {
    let Some((of_trait, _)) = &block.header.trait_ else {
        return;
    };
    let names = block.members.iter().filter_map(|member| match member {
        Member::Other(item) if let ImplItem::Type(item) = &**item => Some(&item.ident),
        _ => None,
    });
    let names: Vec<_> = names.collect();
    for tool in tools {
        let parameters = tool
            .parameters
            .iter_mut()
            .map(|parameter| &mut parameter.ty);
        for ty in parameters.chain([&mut tool.output]) {
            types::qualify(ty, of_trait, &names);
        }
    }
}

/// Reports parameter attributes on a method that was not marked as a tool.
fn refuse_helpers(method: &mut Function, errors: &mut Errors) {
    let helpers: Vec<_> = method
        .parameter_attrs()
        .flat_map(model::take_helpers)
        .collect();
    if !helpers.is_empty() {
        let message =
            "this method's parameters are annotated, but it is not a tool; put `#[tool]` on it";
        errors.on(&method.sig.ident, message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pretty(expansion: TokenStream) -> String {
        prettyplease::unparse(&syn::parse2(expansion).unwrap())
    }

    #[test]
    fn async_function() {
        let item = quote! {
            /// Get the forecast.
            pub async fn get_weather(
                /// Where.
                city: &str,
                #[arg(default = 1, max = 16)] days: u8,
            ) -> io::Result<Forecast> {
                forecast(city, days).await
            }
        };
        insta::assert_snapshot!(pretty(tool(quote!(read_only, timeout = "10s"), item)));
    }

    #[test]
    fn generic_toolset() {
        let item = quote! {
            impl<S: Shelves> Library<S> {
                /// Lend a book.
                #[tool(confirm)]
                fn lend(&self, isbn: Isbn, #[context] ctx: &Context, #[state] pool: &Pool) {}
            }
        };
        insta::assert_snapshot!(pretty(toolset(quote!(crate = tools), item)));
    }

    #[test]
    fn a_mistake_leaves_the_function_and_its_structs() {
        let item = quote! {
            /// Search.
            async fn search(#[arg(max_len = 9)] query: &mut String) {}
        };
        insta::assert_snapshot!(pretty(tool(quote!(register = false), item)));
    }
}
