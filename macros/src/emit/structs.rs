//! The two structs that stand beside a function.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Path, Type};

use crate::errors::{Errors, near};
use crate::item::{Function, mentions};
use crate::model::{Docs, Tool, types};

pub(crate) struct Structs {
    pub(super) tool: Ident,
    args: Option<Args>,
}

enum Args {
    Generated(Ident),
    /// The user's own struct has the name already, and holds all the arguments.
    Existing(Ident),
}

impl Structs {
    /// Chooses the names: `get_weather` gives `GetWeatherTool` and `GetWeatherArgs`.
    pub(crate) fn of(tool: &Tool, errors: &mut Errors) -> Self {
        let named = |chosen: &Option<Ident>, suffix| {
            chosen
                .clone()
                .unwrap_or_else(|| Ident::new(&pascal_case(&tool.ident, suffix), near(&tool.ident)))
        };
        let args = named(&tool.options.args_struct, "Args");
        let arguments: Vec<_> = tool.arguments().collect();
        let is_bare =
            |ty: &Type| matches!(types::peel(ty), Type::Path(ty) if ty.path.is_ident(&args));
        let bare = |ty: &Type| is_bare(types::referent(ty).unwrap_or(ty));
        let args = match arguments[..] {
            [(only, ty)] if only.rules.flatten && bare(ty) => Some(Args::Existing(args)),
            _ => match arguments.iter().find(|(_, ty)| bare(ty)) {
                Some((_, ty)) => {
                    let message = format!(
                        "`#[tool]` generates a struct named `{args}` too; add `#[arg(flatten)]` if this one holds all the arguments, or rename the other with `#[tool(args_struct = ..)]`"
                    );
                    errors.on(ty, message);
                    None
                }
                None => Some(Args::Generated(args)),
            },
        };
        Self {
            tool: named(&tool.options.tool_struct, "Tool"),
            args,
        }
    }

    pub(super) fn declare(&self, tool: &Tool, function: &Function, private: &Path) -> TokenStream {
        let (vis, name) = (&function.vis, &self.tool);
        let mut docs = copy_docs(&tool.docs, &format!("The `{}` tool.", tool.name.0));
        let is_hidden = |attr: &&syn::Attribute| {
            attr.path().is_ident("doc")
                && attr
                    .parse_args::<Ident>()
                    .is_ok_and(|word| word == "hidden")
        };
        docs.extend(
            function
                .attrs
                .iter()
                .filter(is_hidden)
                .map(ToTokens::to_token_stream),
        );

        let Some(Args::Generated(args)) = &self.args else {
            return quote!(#docs #vis struct #name;);
        };
        let fields = tool.arguments().map(|(argument, ty)| {
            let docs = copy_docs(
                &argument.docs,
                &format!("The `{}` argument.", argument.name.0),
            );
            let (field, ty) = (field(&argument.field), types::owned(ty, private));
            quote!(#docs pub #field: #ty)
        });
        // A parameter that the function ignores is still one that a typed call gives.
        let allow = tool
            .arguments()
            .any(|(argument, _)| argument.field.to_string().starts_with('_'))
            .then(|| quote!(#[allow(clippy::pub_underscore_fields)]));
        quote! {
            #docs #vis struct #name;
            #docs #allow #vis struct #args { #(#fields),* }
        }
    }

    /// The bounds are higher-ranked so that rustc accepts false ones: a tool whose parameters are
    /// not `Serialize` still compiles, and only a typed call of it does not.
    pub(super) fn typed_call(
        &self,
        tool: &Tool,
        runtime: &Path,
        private: &Path,
    ) -> Option<TokenStream> {
        let (args, bounds, values): (_, Vec<_>, Vec<_>) = match self.args.as_ref()? {
            Args::Existing(args) => (
                args,
                vec![quote!(#args)],
                vec![quote!(#private::members(&self))],
            ),
            Args::Generated(args) => {
                let (bounds, values) = tool
                    .arguments()
                    .map(|(argument, ty)| {
                        let (name, field) = (&argument.name.0, field(&argument.field));
                        let value = match argument.rules.flatten {
                            true => quote!(#private::members(&self.#field)),
                            false => quote!(#private::member(#name, &self.#field)),
                        };
                        (types::owned(ty, private).into_token_stream(), value)
                    })
                    .unzip();
                (args, bounds, values)
            }
        };
        let name = &tool.name.0;
        let output = output(tool, private);
        Some(quote! {
            impl #runtime::TypedCall<#output> for #args
            where
                #(for<'__tooldef> #bounds: #private::Sendable,)*
            {
                fn into_call(self) -> #private::TypedResult {
                    #private::typed_call(#name, &mut [#(#values),*])
                }
            }
        })
    }
}

/// The function's return type, owned, and without its `Result` whatever that is called.
fn output(tool: &Tool, private: &Path) -> TokenStream {
    let mut output = types::owned(&tool.output, private).into_token_stream();
    let borrows = tool.parameters.iter().any(|parameter| {
        let tokens = parameter.ty.to_token_stream();
        tokens.to_string().contains(['&', '\'']) || mentions(tokens, &|ident| ident == "Cow")
    });
    if borrows {
        // The type may hide a lifetime, which is allowed here and not in an `impl` header.
        output = quote!(<fn(&'static ()) -> #output as #private::Returns>::Output);
    }
    if is_no_result(&tool.output) {
        return output;
    }
    quote!(<#output as #private::Yields<{ #private::Probe::<#output>::IS_RESULT }>>::Output)
}

/// Whether the name alone shows that this is no `Result`, which spares rustc a constant to evaluate.
fn is_no_result(ty: &Type) -> bool {
    const NAMES: &str = "String Vec Option bool f32 f64 i32 i64 u32 u64 usize";
    matches!(ty, Type::Tuple(_)) || NAMES.split(' ').any(|name| types::is_named(ty, name))
}

fn field(parameter: &Ident) -> Ident {
    let mut field = parameter.clone();
    field.set_span(near(parameter));
    field
}

fn copy_docs(docs: &Docs, otherwise: &str) -> TokenStream {
    let lines = &docs.0;
    if lines.is_empty() {
        quote!(#[doc = #otherwise])
    } else if docs.may_have_doctests() {
        // The function's doctests should run once, not once for each copy.
        quote!(#[cfg_attr(not(doctest), #(doc = #lines),*)])
    } else {
        quote!(#(#[doc = #lines])*)
    }
}

fn pascal_case(function: &Ident, suffix: &str) -> String {
    let mut name = String::new();
    for word in function.unraw().to_string().split('_') {
        let mut letters = word.chars();
        name.extend(
            letters
                .next()
                .into_iter()
                .flat_map(char::to_uppercase)
                .chain(letters),
        );
    }
    let lead = if name.starts_with(char::is_alphabetic) {
        ""
    } else {
        "_"
    };
    format!("{lead}{name}{suffix}")
}
