//! Borrowed types, and the owned types that stand in for them.
//!
//! This is the only place that goes by how a type is spelled, since nothing else can see a `&`.

use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, Ident, Lifetime, Path, PathArguments, PathSegment, Type, TypeParamBound,
    TypePath, parse_quote, parse_quote_spanned,
};

use crate::errors::{Errors, near};

/// How the decoded value becomes what the function takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Passing {
    Owned,
    /// `&str`, which can borrow from the argument text.
    Text,
    /// `&T` or `&[T]`.
    Reference,
    /// `Option<&T>`.
    Optional,
    /// `Vec<&T>`, or `&[&T]` when `slice`; either perhaps in an `Option`.
    Each {
        optional: bool,
        slice: bool,
    },
}

impl Passing {
    /// `None`, with an error, if a model's arguments cannot fill the type.
    pub(crate) fn of(ty: &Type, errors: &mut Errors) -> Option<Self> {
        let mut survey = Survey {
            references: 0,
            errors,
        };
        let before = survey.errors.len();
        survey.visit_type_mut(&mut ty.clone());
        let references = survey.references;
        if errors.len() > before {
            return None;
        }

        let inner = argument_of(ty, "Option");
        let (optional, inner) = (inner.is_some(), inner.unwrap_or(ty));
        let element = match referent(inner) {
            Some(Type::Slice(slice)) => Some(&*slice.elem),
            _ => argument_of(inner, "Vec"),
        };
        let slice = referent(inner).is_some();
        match referent(inner) {
            _ if references == 0 => Some(Self::Owned),
            Some(_) if references == 1 && optional => Some(Self::Optional),
            Some(target) if references == 1 && is_named(target, "str") => Some(Self::Text),
            Some(_) if references == 1 => Some(Self::Reference),
            _ if element.and_then(referent).is_some() && references == 1 + usize::from(slice) => {
                Some(Self::Each { optional, slice })
            }
            _ => {
                errors.on(ty, "a tool cannot borrow inside this type; use owned types in it, such as `String` for `&str`");
                None
            }
        }
    }
}

/// Counts references, and reports what can never be an argument.
struct Survey<'a> {
    references: usize,
    errors: &'a mut Errors,
}

impl VisitMut for Survey<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match &*ty {
            Type::ImplTrait(_) => {
                let message = "a tool's parameter cannot be `impl Trait`, since its schema comes from its type; write a concrete type, such as `String`";
                return self.errors.on(ty, message);
            }
            Type::Reference(reference) => {
                self.references += 1;
                if let Some(mutability) = reference.mutability {
                    let message = "a tool cannot take `&mut`, since nobody would see the change; take the value, as in `mut name: String`";
                    self.errors.on(mutability, message);
                } else if let Some(lifetime) = &reference.lifetime
                    && lifetime.ident == "static"
                {
                    let message = "arguments last only as long as the call; remove `'static`, or take an owned type";
                    self.errors.on(lifetime, message);
                } else if let Type::TraitObject(_) = peel(&reference.elem) {
                    let message = "a model cannot supply a trait object; write a concrete type, or mark a shared value `#[state]`";
                    self.errors.on(&reference.elem, message);
                }
            }
            _ => {}
        }
        visit_mut::visit_type_mut(self, ty);
    }
}

/// The type with nothing borrowed: `&str` becomes `String`, and `impl Trait` any JSON value.
pub(crate) fn owned(ty: &Type, private: &Path) -> Type {
    let mut ty = ty.clone();
    MakeOwned { private }.visit_type_mut(&mut ty);
    with_static_lifetimes(&ty)
}

struct MakeOwned<'a> {
    private: &'a Path,
}

impl VisitMut for MakeOwned<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let private = self.private;
        if let Type::ImplTrait(_) = ty {
            *ty = parse_quote!(#private::Value);
            return;
        }
        if let Some(target) = referent(ty) {
            *ty = match target {
                Type::TraitObject(_) => parse_quote!(::std::boxed::Box<#target>),
                Type::Slice(syn::TypeSlice { elem, .. }) => {
                    parse_quote_spanned!(near(elem)=> ::std::vec::Vec<#elem>)
                }
                _ if is_named(target, "str") => {
                    parse_quote_spanned!(near(target)=> ::std::string::String)
                }
                _ if is_named(target, "Path") => parse_quote!(<#target as #private::Lent>::Owned),
                _ => target.clone(),
            };
            return self.visit_type_mut(ty);
        }
        visit_mut::visit_type_mut(self, ty);
    }
}

/// The type as it can be written away from the function, where its lifetimes have no names.
pub(crate) fn with_static_lifetimes(ty: &Type) -> Type {
    struct MakeStatic;

    impl VisitMut for MakeStatic {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = parse_quote!('static);
        }

        fn visit_path_segment_mut(&mut self, segment: &mut PathSegment) {
            // `Cow<str>` hides its lifetime, which a struct's field may not.
            if let PathArguments::AngleBracketed(list) = &mut segment.arguments
                && segment.ident == "Cow"
                && list.args.len() == 1
            {
                list.args.insert(0, parse_quote!('static));
            }
            visit_mut::visit_path_segment_mut(self, segment);
        }
    }

    let mut ty = ty.clone();
    MakeStatic.visit_type_mut(&mut ty);
    ty
}

/// The type as a local variable's, away from the function that names its lifetimes.
pub(crate) fn with_inferred_lifetimes(ty: &Type) -> Type {
    struct Infer;

    impl VisitMut for Infer {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident != "static" {
                *lifetime = parse_quote!('_);
            }
        }

        // These bind their own lifetimes.
        fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}
        fn visit_trait_bound_mut(&mut self, _: &mut syn::TraitBound) {}
    }

    let mut ty = ty.clone();
    Infer.visit_type_mut(&mut ty);
    ty
}

/// Writes `Self::Name` as `<Self as Trait>::Name`, which means the same outside the trait's `impl`.
pub(crate) fn qualify(ty: &mut Type, of_trait: &Path, names: &[&Ident]) {
    struct Qualify<'a>(&'a Path, &'a [&'a Ident]);

    impl VisitMut for Qualify<'_> {
        fn visit_type_path_mut(&mut self, ty: &mut TypePath) {
            visit_mut::visit_type_path_mut(self, ty);
            let Self(of_trait, names) = self;
            if let [first, name] = ty.path.segments.iter().collect::<Vec<_>>()[..]
                && first.ident == "Self"
                && names.contains(&&name.ident)
            {
                *ty = parse_quote!(<#first as #of_trait>::#name);
            }
        }
    }

    Qualify(of_trait, names).visit_type_mut(ty);
}

/// The first lifetime in the type that is not `'static`.
pub(crate) fn borrow_in(ty: &Type) -> Option<Lifetime> {
    struct Find(Option<Lifetime>);

    impl VisitMut for Find {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident != "static" {
                self.0.get_or_insert_with(|| lifetime.clone());
            }
        }

        // These bind their own lifetimes.
        fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}
        fn visit_trait_bound_mut(&mut self, _: &mut syn::TraitBound) {}
    }

    let mut found = Find(None);
    found.visit_type_mut(&mut ty.clone());
    found.0
}

/// What a function that is not `async` but returns a future gives in the end.
pub(crate) fn future_output(ty: &Type) -> Option<&Type> {
    associated(ty, "Future").or_else(|| argument_of(ty, "BoxFuture"))
}

/// What a stream gives, one after another.
pub(crate) fn stream_item(ty: &Type) -> Option<&Type> {
    associated(ty, "Stream").or_else(|| argument_of(ty, "BoxStream"))
}

/// Whether this is an `impl` or a pinned `dyn` of the trait.
pub(crate) fn implements(ty: &Type, name: &str) -> bool {
    bounds(ty).any(|bound| bound.ident == name)
}

/// The `T` of `impl Name<Item = T>`.
fn associated<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    let mut written = bounds(ty).flat_map(|bound| arguments(bound, name));
    written.find_map(|argument| match argument {
        GenericArgument::AssocType(associated) => Some(&associated.ty),
        _ => None,
    })
}

fn bounds(ty: &Type) -> impl Iterator<Item = &PathSegment> {
    let boxed = argument_of(ty, "Pin").and_then(|pinned| argument_of(pinned, "Box"));
    let bounds = match peel(boxed.unwrap_or(ty)) {
        Type::ImplTrait(opaque) => Some(&opaque.bounds),
        Type::TraitObject(object) => Some(&object.bounds),
        _ => None,
    };
    let bounds = bounds.into_iter().flatten();
    bounds.filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    })
}

/// The first type argument of a `Result`, or of an alias such as `ApiResult`.
pub(crate) fn ok_type(ty: &Type) -> Option<&Type> {
    let name = last_segment(ty)?.ident.to_string();
    argument_of(ty, &name).filter(|_| name.ends_with("Result"))
}

pub(crate) fn has_impl_trait(ty: &Type) -> bool {
    crate::item::mentions(ty.to_token_stream(), &|ident| ident == "impl")
}

/// Looks through brackets, and the invisible ones that `macro_rules!` puts round a fragment.
pub(crate) fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        _ => ty,
    }
}

/// The `T` of `&T`.
pub(crate) fn referent(ty: &Type) -> Option<&Type> {
    match peel(ty) {
        Type::Reference(reference) => Some(peel(&reference.elem)),
        _ => None,
    }
}

pub(crate) fn is_named(ty: &Type, name: &str) -> bool {
    last_segment(ty).is_some_and(|segment| segment.ident == name)
}

/// The `T` of `Name<T>`.
pub(crate) fn argument_of<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    arguments(last_segment(ty)?, name).find_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(peel(ty)),
        _ => None,
    })
}

fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match peel(ty) {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

fn arguments<'a>(
    segment: &'a PathSegment,
    name: &str,
) -> impl Iterator<Item = &'a GenericArgument> + use<'a> {
    let list = match &segment.arguments {
        PathArguments::AngleBracketed(list) if segment.ident == name => Some(&list.args),
        _ => None,
    };
    list.into_iter().flatten()
}
