//! MathML as one line of text, in which a fraction or a power does not read as another number.

use crate::html::{Element, Node};

pub(super) fn linear(element: &Element) -> String {
    let parts = parts(element);
    let part = |at: usize| operand(parts.get(at).map_or("", String::as_str));
    let first = || parts.first().cloned().unwrap_or_default();
    let has_line = !matches!(
        element.attribute("linethickness"),
        Some("0" | "0px" | "0pt" | "0em")
    );
    match &*element.name {
        // The brackets keep it apart from a whole number before it.
        "mfrac" if has_line => format!("({}/{})", part(0), part(1)),
        "mfrac" => format!("{} over {}", part(0), part(1)),
        "msup" | "mover" => format!("{}^{}", part(0), part(1)),
        "msub" | "munder" => format!("{}_{}", part(0), part(1)),
        "msubsup" | "munderover" => format!("{}_{}^{}", part(0), part(1), part(2)),
        "msqrt" => format!("sqrt({})", row(&parts)),
        "mroot" => format!("{}^(1/{})", part(0), part(1)),
        "mfenced" => format!("({})", parts.join(", ")),
        "mtable" => format!("[{}]", parts.join("; ")),
        "mtr" => parts.join(", "),
        // The other children say the same in other notations.
        "semantics" | "maction" => first(),
        "mphantom" => String::new(),
        _ => row(&parts),
    }
}

/// Each child element, and each word of bare text.
fn parts(element: &Element) -> Vec<String> {
    let is_token = matches!(&*element.name, "mi" | "mn" | "mo" | "ms" | "mtext");
    let mut parts = Vec::new();
    for child in &element.children {
        match child {
            Node::Text(text) if is_token => parts.push(text.trim().to_owned()),
            Node::Text(text) => parts.extend(text.split_whitespace().map(str::to_owned)),
            Node::Element(inner) if inner.is_hidden() => {}
            Node::Element(inner) => parts.push(linear(inner)),
        }
    }
    parts
}

/// With a space wherever two parts would run together into one word or number.
fn row(parts: &[String]) -> String {
    let mut row = String::new();
    // The invisible operators, such as the times in `2x`.
    let is_shown = |part: &&String| !part.chars().all(|c| ('\u{2061}'..='\u{2064}').contains(&c));
    for part in parts.iter().filter(is_shown) {
        if row.ends_with(char::is_alphanumeric) && part.starts_with(char::is_alphanumeric) {
            row.push(' ');
        }
        row += part;
    }
    row
}

/// In brackets, unless it is one symbol, word or number, or has its own.
pub(super) fn operand(text: &str) -> String {
    let inside = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'));
    let is_whole = text.chars().count() == 1
        || text.chars().all(|c| c.is_alphanumeric() || c == '.')
        || inside.is_some_and(|inside| !inside.contains(['(', ')']));
    if is_whole {
        text.to_owned()
    } else {
        format!("({text})")
    }
}
