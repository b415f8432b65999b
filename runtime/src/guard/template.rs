//! Questions, in which `{name}` stands for an argument, a plan or an answer, `{name.field}` for a
//! part of one, and `{{` and `}}` for braces.

use super::CheckedCall;
use crate::json::Json;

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
            Piece::Placeholder(path) => match (look_up(call, path), path) {
                (Some(Json::String(text)), _) => message.push_str(&text),
                (Some(json), _) => message.push_str(&json.to_string()),
                (None, "tool") => message.push_str(call.name()),
                (None, "arguments") => message.push_str(call.arguments().as_str()),
                (None, _) => message.push_str("(not given)"),
            },
        }
    }
    message
}

fn look_up(call: &CheckedCall, path: &str) -> Option<Json> {
    let parameter =
        |name| Json::parse(call.0.inputs.get(name).or(call.arguments().get(name))?).ok();
    // A foreign schema's property may have a dot in its name.
    if let Some(whole) = parameter(path) {
        return Some(whole);
    }
    let (name, fields) = path.split_once('.')?;
    let whole = parameter(name)?;
    let part = fields
        .split('.')
        .try_fold(&whole, |json, field| match json {
            Json::Array(items) => items.get(field.parse::<usize>().ok()?),
            _ => json.get(field),
        });
    part.cloned()
}

/// The parameters, or parts of them, that the template names.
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
