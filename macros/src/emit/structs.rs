//! The two structs that stand beside a function, and the one that a method may ask for.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{ItemImpl, Path, Type, parse_quote};

use crate::errors::{Errors, near};
use crate::item::{Function, mentions, replace};
use crate::model::{Docs, Name, Receiver, Tool, types};

pub(crate) struct Structs {
    pub(super) tool: Ident,
    pub(super) args: Option<Args>,
}

pub(super) enum Args {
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
        Self {
            tool: named(&tool.options.tool_struct, "Tool"),
            args: Args::of(named(&tool.options.args_struct, "Args"), tool, errors),
        }
    }

    pub(super) fn declare(&self, tool: &Tool, function: &Function, private: &Path) -> TokenStream {
        let (docs, vis, name) = (struct_docs(tool, function), &function.vis, &self.tool);
        let args = self
            .args
            .as_ref()
            .map(|args| args.declare(tool, function, private));
        quote!(#docs #vis struct #name; #args)
    }
}

/// The struct for typed calls of a method, if it asks for one. No name is taken unasked, since an
/// `impl` block stands among the user's own types.
pub(crate) fn method_args(
    tool: &Tool,
    method: &Function,
    header: &ItemImpl,
    runtime: &Path,
    errors: &mut Errors,
) -> Option<TokenStream> {
    let name = tool.options.args_struct.clone()?;
    let args = Args::of(name.clone(), tool, errors)?;
    let declaration = args.declare(tool, method, &parse_quote!(#runtime::__private));
    let typed_call = args.typed_call(tool, runtime);
    let items = quote! {
        #declaration
        const _: () = {
            use #runtime::__private::fallbacks::*;
            #typed_call
        };
    };
    let items = replace_self_type(items, &header.self_ty);

    let generics = &header.generics;
    let mut parameters = (generics.type_params().map(|it| &it.ident))
        .chain(generics.const_params().map(|it| &it.ident));
    if let Some(generic) = parameters.find(|it| mentions(items.clone(), &|ident| ident == *it)) {
        let message = format!(
            "this struct cannot be generic, but the method's arguments or result depend on `{generic}`; remove `args_struct`, or write concrete types"
        );
        errors.on(name, message);
        return None;
    }
    Some(items)
}

/// Writes out `Self`, for use away from its `impl` block.
fn replace_self_type(tokens: TokenStream, ty: &Type) -> TokenStream {
    replace(tokens, "Self", &|_, starts_path| {
        if starts_path {
            quote!(<#ty>)
        } else {
            quote!(#ty)
        }
    })
}

impl Args {
    fn of(args: Ident, tool: &Tool, errors: &mut Errors) -> Option<Self> {
        let arguments: Vec<_> = tool.arguments().collect();
        let is_bare =
            |ty: &Type| matches!(types::peel(ty), Type::Path(ty) if ty.path.is_ident(&args));
        let bare = |ty: &Type| is_bare(types::referent(ty).unwrap_or(ty));
        match arguments[..] {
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
        }
    }

    fn declare(&self, tool: &Tool, function: &Function, private: &Path) -> Option<TokenStream> {
        let Self::Generated(args) = self else {
            return None;
        };
        let (docs, vis) = (struct_docs(tool, function), &function.vis);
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
        Some(quote!(#docs #allow #vis struct #args { #(#fields),* }))
    }

    /// The bounds are higher-ranked so that rustc accepts false ones: a tool whose parameters are
    /// not `Serialize` still compiles, and only a typed call of it does not.
    pub(super) fn typed_call(&self, tool: &Tool, runtime: &Path) -> TokenStream {
        let private: &Path = &parse_quote!(#runtime::__private);
        let (args, bounds, values): (_, Vec<_>, Vec<_>) = match self {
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
        let name = match &tool.name {
            Name::Known(name, _) => quote!(#name),
            Name::Constant(name) => quote!(#name),
        };
        let output = output(tool, private);
        quote! {
            impl #runtime::TypedCall<#output> for #args
            where
                #(for<'__tooldef> #bounds: #private::Sendable,)*
            {
                fn into_call(self) -> #private::TypedResult {
                    #private::typed_call(#name, &mut [#(#values),*])
                }
            }
        }
    }
}

/// The function's return type, owned, and without its `Result`, whatever that is called, or its summary.
fn output(tool: &Tool, private: &Path) -> TokenStream {
    let mut output = types::owned(&tool.output, private).into_token_stream();
    let borrows = tool.receiver != Receiver::None
        || tool.parameters.iter().any(|parameter| {
            let tokens = parameter.ty.to_token_stream();
            tokens.to_string().contains(['&', '\'']) || mentions(tokens, &|ident| ident == "Cow")
        });
    if borrows {
        // The type may hide a lifetime, which is allowed here and not in an `impl` header.
        output = quote!(<fn(&'static ()) -> #output as #private::Returns>::Output);
    }
    let unwrapped = |ty, question| quote!(<#ty as #private::Yields<{ #private::Probe::<#ty>::#question }>>::Output);
    if !is_no_result(&tool.output) {
        output = unwrapped(output, quote!(IS_RESULT));
    }
    // Asked only where the name appears, so that other tools have no second constant to evaluate.
    if mentions(tool.output.to_token_stream(), &|name| name == "Summarized") {
        output = unwrapped(output, quote!(IS_SUMMARIZED));
    }
    output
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

fn struct_docs(tool: &Tool, function: &Function) -> TokenStream {
    let mut docs = copy_docs(&tool.docs, &format!("The `{}` tool.", tool.ident.unraw()));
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
    docs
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
