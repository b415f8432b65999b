//! Takes from a doc comment what only rustdoc has a use for. The rest of the Markdown stays.

/// The text without doctests, link brackets, or the headings that this leaves empty.
pub(crate) fn for_model(docs: &str) -> String {
    let targets: Vec<_> = docs.lines().filter_map(link_definition).collect();
    let mut kept: Vec<Line> = Vec::new();
    let mut lines = docs.lines().map(str::trim_end);
    let (mut in_list, mut in_doctest) = (false, false);
    while let Some(line) = lines.next() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        let after_gap = matches!(kept.last(), None | Some(Line::Gap | Line::Heading(..)));
        if content.is_empty() {
            kept.push(Line::Gap);
            continue;
        }
        in_doctest = indent >= 4 && !in_list && (in_doctest || after_gap);
        if in_doctest || link_definition(line).is_some() {
            continue;
        }
        in_list = is_list_item(content) || in_list && (indent > 0 || !after_gap);

        if let Some((fence, language)) = fence(content) {
            let mut block = vec![line];
            for line in lines.by_ref() {
                block.push(line);
                if line.trim_start().starts_with(fence) {
                    break;
                }
            }
            if is_doctest(language) {
                drop_lead_in(&mut kept);
            } else {
                kept.push(Line::Text(block.join("\n")));
            }
        } else {
            let text = without_links(line, &targets);
            kept.push(match heading_level(content) {
                Some(level) => Line::Heading(level, text),
                None => Line::Text(text),
            });
        }
    }
    join(kept)
}

enum Line {
    Gap,
    Heading(usize, String),
    Text(String),
}

/// Drops a line such as "Basic usage:" that stands alone between a heading and a doctest.
fn drop_lead_in(kept: &mut Vec<Line>) {
    let mut lines = kept
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, line)| !matches!(line, Line::Gap));
    if let (Some((at, Line::Text(text))), Some((_, Line::Heading(_, title)))) =
        (lines.next(), lines.next())
        && title.contains("Example")
        && text.ends_with(':')
    {
        kept.truncate(at);
    }
}

/// Works from the end, where it is known whether a heading has anything under it.
fn join(lines: Vec<Line>) -> String {
    let mut reversed: Vec<String> = Vec::new();
    let mut level_below = 0;
    for line in lines.into_iter().rev() {
        let (level, text) = match line {
            Line::Gap if reversed.last().is_some_and(|last| !last.is_empty()) => {
                (level_below, String::new())
            }
            Line::Heading(level, text) if level < level_below => (level, text),
            Line::Text(text) => (usize::MAX, text),
            _ => continue,
        };
        level_below = level;
        reversed.push(text);
    }
    reversed.reverse();
    reversed.join("\n").trim().to_owned()
}

fn heading_level(line: &str) -> Option<usize> {
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    (level > 0 && title.starts_with(' ')).then_some(level)
}

fn is_list_item(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if rest.len() < line.len() {
        &[". ", ") "]
    } else {
        &["- ", "* ", "+ "]
    };
    marks.iter().any(|mark| rest.starts_with(mark))
}

/// The run of backticks or tildes that opens a code block, and the words after it.
fn fence(line: &str) -> Option<(&str, &str)> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let language = line.trim_start_matches(mark);
    let fence = &line[..line.len() - language.len()];
    (fence.len() >= 3 && !language.contains('`')).then_some((fence, language))
}

/// As rustdoc has it: Rust, unless another language is named.
fn is_doctest(language: &str) -> bool {
    let rustdoc = [
        "ignore",
        "no_run",
        "should_panic",
        "compile_fail",
        "test_harness",
        "standalone",
        "edition",
    ];
    let mut words = language.split([',', ' ']).filter(|word| !word.is_empty());
    words.clone().any(|word| word == "rust")
        || words.all(|word| rustdoc.iter().any(|known| word.starts_with(known)))
}

/// Reads `[label]: target`.
fn link_definition(line: &str) -> Option<(&str, &str)> {
    let (label, target) = line.trim().strip_prefix('[')?.split_once("]: ")?;
    let target = target.trim();
    (!label.contains(']') && !target.contains(' ')).then_some((label, target))
}

fn without_links(line: &str, targets: &[(&str, &str)]) -> String {
    let mut text = String::new();
    let mut rest = line;
    while let Some(start) = rest.find(['`', '[', '\\']) {
        text.push_str(&rest[..start]);
        rest = &rest[start..];
        let taken = if rest.starts_with('`') {
            code_span(rest).len()
        } else if rest.starts_with("\\[") || rest.starts_with("\\]") {
            rest = &rest[1..];
            1
        } else if !text.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | ']' | '!'))
            && let Some((words, url, after)) = link(rest, targets)
        {
            text.push_str(words);
            text.extend(url.map(|url| format!(" ({url})")));
            rest = after;
            0
        } else {
            1
        };
        text.push_str(&rest[..taken]);
        rest = &rest[taken..];
    }
    text + rest
}

/// The code span at the start of `text`, or only its backticks if it never closes.
fn code_span(text: &str) -> &str {
    let (ticks, rest) = text.split_at(text.len() - text.trim_start_matches('`').len());
    &text[..ticks.len() + rest.find(ticks).map_or(0, |end| end + ticks.len())]
}

/// The link at the start of `text`: its words, its address if that is on the web, and what follows.
fn link<'a>(
    text: &'a str,
    targets: &[(&str, &'a str)],
) -> Option<(&'a str, Option<&'a str>, &'a str)> {
    let (words, after) = text.strip_prefix('[')?.split_once(']')?;
    let defined = |label: &str| {
        targets
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(label))
    };
    let (target, after) = if let Some(inline) = after.strip_prefix('(') {
        let mut depth = 1;
        let end = inline.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
        let target = &inline[..end];
        let is_address = target.contains(['/', '#', '.']) || is_path(target.trim_matches('`'));
        is_address.then_some((target, &inline[end + 1..]))?
    } else if let Some((label, after)) = after
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        let label = if label.is_empty() { words } else { label };
        let target = defined(label).map(|(_, target)| *target);
        (target.or(names_an_item(label).then_some(""))?, after)
    } else {
        let target = defined(words).map(|(_, target)| *target);
        (target.or(names_an_item(words).then_some(""))?, after)
    };
    Some((
        words,
        (target.contains("://") && target != words).then_some(target),
        after,
    ))
}

fn is_path(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "_:@!()<>".contains(c))
}

/// Tells `[Forecast]` and `[get_weather]` from `[1, 2]`, `[a-z]` and `[optional]`.
fn names_an_item(words: &str) -> bool {
    let is_code = words.len() > 2 && code_span(words) == words && words.starts_with('`');
    let is_type = words.starts_with(char::is_uppercase) && words.contains(char::is_lowercase);
    is_code || is_path(words) && (is_type || words.contains(['_', ':', '(', '!']))
}

#[cfg(test)]
mod tests {
    use super::for_model;

    #[test]
    fn keeps_markdown_and_brackets_that_are_not_links() {
        for text in [
            "One.\n\n- a\n  - b\n\n    more of b\n\n1. c",
            "# Notes\n\n## Units\n\n**Metric** only.",
            "Send:\n\n```json\n{\"a\": [Foo]}\n\n\n# kept\n```",
            "In [0, 1], like items[0] or m[i][j], [a-z]+ or [a-z](x|y), `[Foo]`, [optional], [REDACTED].",
            "Unclosed ` and [ and \\d é[",
        ] {
            assert_eq!(for_model(text), text);
        }
    }

    #[test]
    fn drops_doctests_and_the_headings_they_leave_empty() {
        for (docs, expected) in [
            ("Add.\n\n# Examples\n\n```\n# use x;\nadd(1);\n```", "Add."),
            (
                "Add.\n\n```rust,no_run\nadd(1);\n```\n\nThen stop.",
                "Add.\n\nThen stop.",
            ),
            (
                "Add.\n\n    add(1);\n\n    add(2);\n\nDone.",
                "Add.\n\nDone.",
            ),
            (
                "Add.\n# Examples\n~~~ignore\nx\n~~~\n# Errors\nNever.",
                "Add.\n# Errors\nNever.",
            ),
            ("Add.\n```\nunclosed", "Add."),
            (
                "Add.\n\n# Examples\n\nBasic usage:\n\n```\nadd(1);\n```",
                "Add.",
            ),
            ("Add, as in:\n\n```\nadd(1);\n```", "Add, as in:"),
        ] {
            assert_eq!(for_model(docs), expected);
        }
    }

    #[test]
    fn drops_link_brackets_and_keeps_web_addresses() {
        for (docs, expected) in [
            (
                "See [`Units`], [Forecast] and [get_weather].",
                "See `Units`, Forecast and get_weather.",
            ),
            (
                "A [scale](units::Units), [this](run()) or [that][Units].",
                "A scale, this or that.",
            ),
            (
                "Per [the RFC](https://example.com/a_(b)).",
                "Per the RFC (https://example.com/a_(b)).",
            ),
            (
                "Per [spec].\n\n[spec]: https://example.com",
                "Per spec (https://example.com).",
            ),
            ("In \\[0, 1\\].", "In [0, 1]."),
        ] {
            assert_eq!(for_model(docs), expected);
        }
    }
}
