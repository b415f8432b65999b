//! What a key tells a full memory store: whose the entry is, and whether it may be dropped.

/// How readily an entry is dropped to make room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// The original of a cut result, or the note of what became of a ticket. Dropped first.
    Recoverable,
    /// A key of the application's own.
    Foreign,
    /// A ticket, a grant or the like. Never dropped.
    Protected,
}

/// A key's class, and the group that it counts towards: its owner or, with none, its namespace.
pub(super) fn classify(key: &str) -> (Class, &str) {
    let (namespace, rest) = key.split_once(':').unwrap_or(("", key));
    match (namespace, owner(rest)) {
        ("result" | "fate", owner) => (Class::Recoverable, owner.unwrap_or(namespace)),
        // `mcp-approval:HANDLE:CALLER`
        ("mcp-answer" | "mcp-approval" | "mcp-task", _) => (
            Class::Protected,
            rest.split_once(':').map_or("", |(_, caller)| caller),
        ),
        (_, Some(owner)) => (Class::Protected, owner),
        ("grant" | "journal" | "paused" | "rate", None) => (Class::Protected, namespace),
        (_, None) => (Class::Foreign, namespace),
    }
}

/// The name in `c3:ada:…`, or an anonymous conversation's id in `a2:42:…`.
fn owner(text: &str) -> Option<&str> {
    let (length, rest) = text.strip_prefix(['c', 'a'])?.split_once(':')?;
    let (name, rest) = rest.split_at_checked(length.parse().ok()?)?;
    rest.starts_with(':').then_some(name)
}
