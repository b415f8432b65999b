//! Confirmation messages, in which `{name}` stands for an argument and `{{` and `}}` for braces.

use super::CheckedCall;

enum Piece<'a> {
    Text(&'a str),
    Placeholder(&'a str),
}

/// Fills the template in, in one pass, so that braces in an argument stay text.
///
/// `{tool}` and `{arguments}` stand for the tool's name and the whole object, unless the tool has a
/// parameter of that name.
pub(crate) fn render(template: &str, call: &CheckedCall) -> String {
    let mut message = String::new();
    for piece in pieces(template) {
        match piece {
            Piece::Text(text) => message.push_str(text),
            Piece::Placeholder(name) => match (call.arguments().get(name), name) {
                (Some(json), _) => message.push_str(
                    serde_json::from_str::<String>(json)
                        .as_deref()
                        .unwrap_or(json),
                ),
                (None, "tool") => message.push_str(call.name()),
                (None, "arguments") => message.push_str(call.arguments().as_str()),
                (None, _) => message.push_str("(not given)"),
            },
        }
    }
    message
}

/// The parameters that the template names.
pub(crate) fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).filter_map(|piece| match piece {
        Piece::Placeholder("tool" | "arguments") | Piece::Text(_) => None,
        Piece::Placeholder(name) => Some(name),
    })
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let (piece, length) = match rest.find('}') {
            _ if rest.starts_with("{{") || rest.starts_with("}}") => (Piece::Text(&rest[..1]), 2),
            Some(end) if first == '{' => (Piece::Placeholder(&rest[1..end]), end + 1),
            _ => (Piece::Text(&rest[..first.len_utf8()]), first.len_utf8()),
        };
        rest = &rest[length..];
        Some(piece)
    })
}
