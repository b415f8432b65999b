//! Takes off a name or a key what a chat template, or a server's parser, left on it.

/// The namespaces that providers' own prompts put tools in, and that models then repeat.
const NAMESPACES: [&str; 6] = [
    "functions",
    "function",
    "tools",
    "tool",
    "default_api",
    "api",
];

/// How control tokens begin and end. What follows one after a name is the template's too.
const TOKENS: [(&str, &str); 10] = [
    ("<|", "|>"),
    ("<｜", "｜>"),
    ("<tool_call", ">"),
    ("</tool_call", ">"),
    ("</function", ">"),
    ("</s", ">"),
    ("<eos", ">"),
    ("<end_of_turn", ">"),
    ("[TOOL_CALLS", "]"),
    ("[ARGS", "]"),
];

/// The tags of templates that write a call as markup. Text beside one may be an argument.
const TAGS: [&str; 14] = [
    "arg_key",
    "arg_value",
    "arguments",
    "end_of_turn",
    "eos",
    "function",
    "function_call",
    "function_calls",
    "invoke",
    "name",
    "parameter",
    "s",
    "tool_call",
    "tool_calls",
];

/// A tool's name without the tokens, tags, quotes, namespaces or parentheses around it.
pub(crate) fn bare_name(sent: &str) -> &str {
    let name = without_tags(between_tokens(sent));
    let name = name.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '`'));
    let name = name.strip_suffix("()").unwrap_or(name);
    let name = name.strip_prefix("to=").unwrap_or(name);
    let Some(name) = outside_namespace(name) else {
        return name;
    };
    let name = name.strip_prefix("functions.").unwrap_or(name);
    // Some chat templates number the calls: `functions.search:0`.
    match name.rsplit_once(':') {
        Some((name, number)) if number.parse::<u32>().is_ok() => name,
        _ => name,
    }
}

/// `text` without the tags and tokens at either end, or the tag that it is the value of.
pub(super) fn without_tags(text: &str) -> &str {
    let mut text = after_tags(text).trim_end();
    while let Some(start) = text.rfind('<')
        && after_tags(&text[start..]).is_empty()
    {
        text = text[..start].trim_end();
    }
    match text.split_once('=') {
        Some(("<function" | "<parameter", value)) => value.strip_suffix('>').unwrap_or(value),
        _ => text,
    }
}

/// What follows the tags, tokens and white space that `text` starts with.
pub(super) fn after_tags(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let Some((tag, rest)) = text.strip_prefix('<').and_then(|it| it.split_once('>')) else {
            return text;
        };
        let tag = tag.strip_prefix('/').unwrap_or(tag);
        // `<|call|>`, `<tool_call|>` or `</｜DSML｜invoke>`.
        let is_token = (tag.starts_with(['|', '｜']) || tag.ends_with('|'))
            && !tag.contains(['"', '=', '{', '<']);
        // A vendor's prefix may come first: `</minimax:tool_call>`.
        let name = tag.split_once(':').map_or(tag, |(_, name)| name);
        if !is_token && !TAGS.contains(&name) {
            return text;
        }
        text = rest;
    }
}

/// The first text that is not one of a chat template's control tokens.
fn between_tokens(sent: &str) -> &str {
    let mut name = sent.trim();
    while let Some(rest) = TOKENS
        .iter()
        .find_map(|(open, close)| Some(name.strip_prefix(open)?.split_once(close)?.1))
    {
        name = rest.trim_start();
    }
    let end = TOKENS.iter().filter_map(|(open, _)| name.find(open)).min();
    &name[..end.unwrap_or(name.len())]
}

fn outside_namespace(name: &str) -> Option<&str> {
    let (namespace, rest) = name.split_once(['.', ':', '/'])?;
    NAMESPACES
        .iter()
        .any(|known| known.eq_ignore_ascii_case(namespace))
        .then(|| rest.trim_start_matches(':'))
}
