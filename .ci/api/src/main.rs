//! Lists the public API in a rustdoc JSON file, so that a compatible change only adds lines.

use std::collections::BTreeSet;
use std::error::Error;

use public_api::PublicItem;
use public_api::tokens::Token;
use rustdoc_types::{Attribute, Crate, Id, Item, ItemEnum, StructKind, VariantKind};

/// Auto traits that stable Rust cannot name.
const UNSTABLE: [&str; 3] = ["Freeze", "StructuralPartialEq", "UnsafeUnpin"];

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: list-api FILE")?;
    let docs: Crate = serde_json::from_slice(&std::fs::read(&path)?)?;
    let api = public_api::Builder::from_rustdoc_json(path)
        .omit_blanket_impls(true)
        .build()?;

    let mut lines = BTreeSet::new();
    for public in api.items() {
        let item = &docs.index[&public.id()];
        if is_promise(item) {
            let parent = public.parent_id().and_then(|id| docs.index.get(&id));
            let in_module = parent.is_some_and(|it| matches!(it.inner, ItemEnum::Module(_)));
            let line = render(public, in_module);
            if let Some(members) = closed_members(&docs, item) {
                lines.insert(format!(
                    "{line} {{ {} }}",
                    Vec::from_iter(members).join(", ")
                ));
            } else {
                lines.insert(line);
            }
        }
    }
    lines.iter().for_each(|line| println!("{line}"));
    Ok(())
}

/// No program relies on a type's lack of a trait.
fn is_promise(item: &Item) -> bool {
    let ItemEnum::Impl(block) = &item.inner else {
        return true;
    };
    let name = (block.trait_.as_ref()).and_then(|it| it.path.rsplit("::").next());
    !block.is_negative && !name.is_some_and(|name| UNSTABLE.contains(&name))
}

/// Writes each type as `crate::Name`, since the modules between may be private. An item of a module
/// keeps its own path, which is what users import.
fn render(item: &PublicItem, in_module: bool) -> String {
    let tokens: Vec<_> = item.tokens().collect();
    let is_separator = |at: usize| tokens.get(at).is_some_and(|token| token.text() == "::");
    let (mut line, mut in_own_path, mut at) = (String::new(), in_module, 0);
    while let Some(token) = tokens.get(at) {
        let follows_separator = at > 0 && is_separator(at - 1);
        let is_module =
            matches!(token, Token::Identifier(_)) && follows_separator && is_separator(at + 1);
        if is_module && !in_own_path {
            at += 2;
            continue;
        }
        in_own_path &= !follows_separator || is_separator(at + 1);
        line += token.text();
        at += 1;
    }
    // No user can tell whether private fields have names.
    match line.strip_suffix("(_)") {
        Some(opaque) if opaque.contains("pub struct ") => opaque.to_owned(),
        _ => line,
    }
}

/// The members that users must name every one of, in a `match`, a literal or an `impl`. One more is a break.
fn closed_members<'a>(docs: &'a Crate, item: &Item) -> Option<BTreeSet<&'a str>> {
    if item.attrs.contains(&Attribute::NonExhaustive) {
        return None;
    }
    let ids: &[Id] = match &item.inner {
        ItemEnum::Enum(it) => &it.variants,
        ItemEnum::Trait(it) => &it.items,
        ItemEnum::Struct(it) => match &it.kind {
            StructKind::Plain {
                fields,
                has_stripped_fields: false,
            } => fields,
            _ => return None,
        },
        ItemEnum::Variant(it) => match &it.kind {
            VariantKind::Struct { fields, .. } => fields,
            _ => return None,
        },
        _ => return None,
    };
    let members = ids.iter().filter_map(|id| docs.index.get(id));
    let required = members.filter(|member| match &member.inner {
        ItemEnum::Function(function) => !function.has_body,
        ItemEnum::AssocConst { value, .. } => value.is_none(),
        _ => true,
    });
    Some(required.filter_map(|it| it.name.as_deref()).collect())
}
