//! Parameter names that a provider refuses.

use std::collections::{HashMap, HashSet};

use super::{ChangeKind, Unsupported, Work, node};
use crate::format::text::{Container, unquote};
use crate::json::{Json, Object};

const MAX_LENGTH: usize = 64;

/// The real name behind each parameter name that was changed for the wire.
#[derive(Debug, Default)]
pub(crate) struct Renames(HashMap<String, String>);

impl Renames {
    /// Renames the root's properties. Providers do not restrict the names of nested ones.
    pub(super) fn apply(root: &mut Object, work: &mut Work) -> Result<Self, Unsupported> {
        let mut renames = HashMap::new();
        let mut taken: HashSet<_> = node::properties(root)
            .iter()
            .map(|(name, _)| name.clone())
            .collect();
        for (name, _) in node::properties_mut(root) {
            let Some(wire) = wire_name(name) else {
                continue;
            };
            if !taken.insert(wire.clone()) {
                return Err(Unsupported::new(
                    name,
                    format!("it would be sent as `{wire}`, another parameter's name"),
                ));
            }
            work.note(ChangeKind::Renamed, name, format!("sent as `{wire}`"));
            renames.insert(wire.clone(), std::mem::replace(name, wire));
        }
        if let Some(Json::Array(required)) = root.get_mut("required") {
            for name in required {
                if let Some(wire) = name
                    .as_str()
                    .and_then(wire_name)
                    .filter(|wire| renames.contains_key(wire))
                {
                    *name = wire.into();
                }
            }
        }
        Ok(Self(renames))
    }

    /// Gives real arguments their wire names.
    pub(super) fn disguise(&self, arguments: &mut Object) {
        for (name, _) in &mut arguments.0 {
            if let Some(wire) = wire_name(name).filter(|wire| self.0.contains_key(wire)) {
                *name = wire;
            }
        }
    }

    /// The arguments under their real names. Only keys change, since the text may yet need repair.
    pub(crate) fn restore(&self, arguments: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let (lead, mut rest) = arguments.split_at(arguments.find('{')?);
        let mut restored = lead.to_owned();
        for member in Container::read(rest).elements {
            let (before, after) = rest.split_once(member)?;
            let key = member.split(':').next().unwrap_or_default();
            restored += before;
            match self.0.get(unquote(key)) {
                Some(real) => restored += &Json::from(real.as_str()).to_string(),
                None => restored += key,
            }
            restored += &member[key.len()..];
            rest = after;
        }
        Some(restored + rest)
    }
}

/// A readable stem and a hash of the whole name, so that it depends on no other parameter.
fn wire_name(name: &str) -> Option<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    if (1..=MAX_LENGTH).contains(&name.len()) && name.chars().all(allowed) {
        return None;
    }
    // FNV-1a, which unlike the standard hasher is the same in every release.
    let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    });
    let stem: String = name
        .chars()
        .map(|c| if allowed(c) { c } else { '_' })
        .take(MAX_LENGTH - 9)
        .collect();
    Some(format!("{stem}_{hash:08x}"))
}
