//! Parameter names that a provider refuses.

use std::collections::{HashMap, HashSet};

use super::{ChangeKind, Misfit, Work, node};
use crate::json::{Json, Object};

const MAX_LENGTH: usize = 64;

/// The real name behind each parameter name that was changed for the wire.
#[derive(Debug, Default)]
pub(crate) struct Renames(HashMap<String, String>);

impl Renames {
    /// Renames the root's properties. Providers do not restrict the names of nested ones.
    pub(super) fn apply(root: &mut Object, work: &mut Work) -> Result<Self, Misfit> {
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
                return Err(Misfit::new(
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

    /// The arguments under their real names, if any differ.
    pub(crate) fn restore(&self, arguments: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let mut arguments = Json::parse(arguments).ok()?;
        for (name, _) in &mut arguments.as_object_mut()?.0 {
            if let Some(real) = self.0.get(name) {
                name.clone_from(real);
            }
        }
        Some(arguments.to_string())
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
