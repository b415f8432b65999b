//! Plans, questions and conditions: the user's expressions, with the parameters declared around them.

use std::cell::OnceCell;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Path, Token};

use super::run::{Preamble, as_input};
use super::{local, placed_on};
use crate::errors::near;
use crate::item::replace;
use crate::model::{Placeholder, Receiver, Scoped, Step, Tool, types};

/// The body's `Run`, with the steps before it if there are any.
pub(super) fn staged(tool: &Tool, run: TokenStream, private: &Path) -> TokenStream {
    if tool.stages.steps.is_empty() {
        return run;
    }
    let steps = tool.stages.steps.iter().map(|it| step(tool, it, private));
    quote!(#private::Run::Staged(&[#(#private::Step::#steps),*], &#run))
}

fn step(tool: &Tool, step: &Step, private: &Path) -> TokenStream {
    let [this, arguments, context, value] = ["this", "arguments", "context", "value"].map(local);
    let condition = |scoped: &Scoped| {
        let boolean = placed_on(&scoped.expression.0, quote!(::core::primitive::bool));
        let mut preamble = Preamble::new(true);
        let evaluation = evaluate(tool, scoped, &boolean, &mut preamble, private);
        let statements = preamble.into_statements();
        quote!({ #statements #evaluation ::core::result::Result::Ok(#value) })
    };
    match step {
        Step::VisibleIf(scoped) => {
            let condition = condition(scoped);
            quote!(VisibleIf(|#this, #context| #condition))
        }
        Step::ConfirmIf(scoped) => {
            let condition = condition(scoped);
            quote!(ConfirmIf(|#this, #arguments, #context| #condition))
        }
        Step::Plan(position, plan) => {
            let parameter = &tool.parameters[*position];
            // A sync function's plan is likely to block, as its body is.
            let mut preamble = Preamble::new(tool.is_async || plan.expression.may_wait());
            let ty = types::owned(&parameter.ty, private).into_token_stream();
            let evaluation = evaluate(tool, plan, &ty, &mut preamble, private);
            let (name, write) = (parameter.key(), as_input(parameter, quote!(write), private));
            let body = quote!(#evaluation #write(&#value));
            let run = preamble.into_run(&body, near(&parameter.ident), private);
            quote!(Plan(#name, #run))
        }
        Step::Ask(position, question) => {
            let parameter = &tool.parameters[*position];
            let (name, text) = (parameter.key(), &question.text);
            let ask = as_input(parameter, quote!(ask), private);
            quote!(Ask(#name, #text, #ask))
        }
    }
}

/// Statements that leave the expression's result in the local `value`.
fn evaluate(
    tool: &Tool,
    scoped: &Scoped,
    ty: &TokenStream,
    preamble: &mut Preamble,
    private: &Path,
) -> TokenStream {
    // Values first, since a parameter's name would hide a function that a later default calls.
    let values: Vec<_> = scoped
        .parameters
        .iter()
        .map(|&at| preamble.value(tool, at, private))
        .collect();
    let parameters = || scoped.parameters.iter().map(|&at| &tool.parameters[at]);
    let names = parameters().map(|parameter| &parameter.ident);
    let types = parameters().map(|parameter| types::with_inferred_lifetimes(&parameter.ty));

    // These are only for rustc to suggest, after a misspelt name.
    let unused = scoped.unused.iter().map(|&at| &tool.parameters[at].ident);

    let mut expression = scoped.expression.0.clone();
    ConvertErrors { private }.visit_expr_mut(&mut expression);
    let (receiver, expression) = rename_self(tool.receiver, expression.into_token_stream());
    let value = local("value");
    quote! {
        #[allow(unused_imports)]
        use #private::ConvertError as _;
        #receiver
        #(#[allow(unused_variables)] let #names: #types = #values;)*
        #(#[allow(unused_variables)] let #unused: ();)*
        let #value: #ty = #expression;
    }
}

/// A local to stand for `self`, which a closure cannot declare, and the expression that uses it.
fn rename_self(receiver: Receiver, expression: TokenStream) -> (Option<TokenStream>, TokenStream) {
    let name = OnceCell::new();
    let expression = replace(expression, "self", &|word, starts_path| {
        if starts_path {
            return quote!(#word);
        }
        let renamed = Ident::new("__tooldef_self", word.span());
        name.get_or_init(|| renamed.clone());
        quote!(#renamed)
    });
    let this = local("this");
    let declaration = name.get().map(|name| match receiver {
        Receiver::Borrowed => quote!(let #name: &Self = #this;),
        Receiver::Shared => quote!(let #name = ::std::sync::Arc::clone(#this);),
        Receiver::BorrowedArc | Receiver::None => quote!(let #name = #this;),
    });
    (declaration, expression)
}

/// Rewrites `?` to convert an error as a returned one is, which `From` cannot do.
struct ConvertErrors<'a> {
    private: &'a Path,
}

impl VisitMut for ConvertErrors<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // A `?` in these is their own.
        if matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
            return;
        }
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Try(attempt) = expr else {
            return;
        };
        let (private, tried, mark) = (self.private, &attempt.expr, &attempt.question_token);
        let span = near(mark);
        let outcome = Ident::new("__tooldef_outcome", Span::mixed_site().located_at(span));
        // The brackets keep a statement that starts with this from ending at the brace.
        *expr = Expr::Verbatim(quote_spanned! {span=>
            (match (#private::Tried { result: #tried }).result {
                ::core::result::Result::Ok(#outcome) => #outcome,
                ::core::result::Result::Err(#outcome) => {
                    return ::core::result::Result::Err((&&&&&#private::Probe::of(&#outcome)).to_error(#outcome));
                }
            })
        });
    }

    /// Most macros that take a `?` take a list of expressions, as `vec!` and `format!` do.
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if call.tokens.to_string().contains('?')
            && let Ok(mut list) =
                call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            list.iter_mut().for_each(|expr| self.visit_expr_mut(expr));
            call.tokens = list.into_token_stream();
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// A setting that has rustc check a placeholder's fields, and the set-up check their JSON keys.
pub(super) fn check_fields(
    tool: &Tool,
    position: usize,
    placeholder: &Placeholder,
    private: &Path,
) -> TokenStream {
    let [spec, shown, value] = ["spec", "shown", "value"].map(local);
    let ty = types::owned(&tool.parameters[position].ty, private);
    let written = &placeholder.written;
    let steps = placeholder.fields.iter().map(|field| {
        let key = field.unraw().to_string();
        quote! {
            let #shown = #shown.unwrapped();
            let #spec = #private::check_key(#spec, #written, #key, #shown.keys());
            let #shown = #shown.field(|#value| &#value.#field);
        }
    });
    quote!(With(|#spec| { #[allow(unused_imports)] use #private::ShownFallback as _; let #shown = #private::Shown::<#ty>::ROOT; #(#steps)* #spec }))
}
