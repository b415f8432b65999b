//! Cuts a document into passages, at the largest breaks that it has.

use super::Passage;

/// Where to cut, the best first: after a paragraph, a sentence, a line, a word.
const BREAKS: [&[&str]; 4] = [
    &["\n\n"],
    &[". ", ".\n", "? ", "?\n", "! ", "!\n", "。", "？", "！"],
    &["\n"],
    &[" ", "\t"],
];
/// In bytes. Each passage carries a copy of its headings.
const LONGEST_TITLE: usize = 120;

/// Passages of at most `size` characters, which together hold all but the white space between them.
pub(super) fn passages(source: &str, text: &str, size: usize) -> Vec<Passage> {
    let text = text.trim_start_matches('\u{FEFF}');
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let newlines = |text: &str| text.matches('\n').count();
    let (mut passages, mut line) = (Vec::new(), 1);
    for (heading, mut rest) in sections(&text, is_markdown(source)) {
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(cut(rest, size));
            // The first line keeps its indentation.
            let blank = piece.len() - piece.trim_start().len();
            let start = piece[..blank].rfind('\n').map_or(0, |at| at + 1);
            let body = piece[start..].trim_end();
            if !body.is_empty() {
                let first = line + newlines(&piece[..start]);
                let passage = Passage::new(source, body).with_heading(&heading);
                passages.push(passage.with_lines(first..=first + newlines(body)));
            }
            line += newlines(piece);
            rest = after;
        }
    }
    passages
}

fn is_markdown(source: &str) -> bool {
    let source = source.to_ascii_lowercase();
    [".md", ".markdown", ".mdx"]
        .iter()
        .any(|end| source.ends_with(end))
}

/// The length in bytes of the first piece.
fn cut(text: &str, size: usize) -> usize {
    let Some((end, _)) = text.char_indices().nth(size) else {
        return text.len();
    };
    let last_of = |marks: &[&str]| {
        let after = |mark: &&str| Some(text[..end].rfind(mark)? + mark.len());
        marks.iter().filter_map(after).max()
    };
    let mut cuts = BREAKS.into_iter().filter_map(last_of);
    cuts.find(|at| *at > end / 3).unwrap_or(end)
}

/// The text in sections, each with the path of headings that leads to it.
fn sections(text: &str, is_markdown: bool) -> Vec<(String, &str)> {
    if !is_markdown {
        return vec![(String::new(), text)];
    }
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let mut path: Vec<(usize, &str)> = Vec::new();
    let joined = |path: &[(usize, &str)]| {
        let titles: Vec<&str> = path.iter().map(|(_, title)| *title).collect();
        titles.join(" > ")
    };
    let (mut sections, mut start, mut offset) = (Vec::new(), 0, 0);
    let (mut fence, mut has_body) = (None, false);
    for (at, line) in lines.iter().enumerate() {
        let trimmed = line.trim();
        if let Some(opening) = fence {
            fence = fence
                .filter(|_| fence_of(trimmed) != Some(trimmed) || !trimmed.starts_with(opening));
        } else if let Some((level, title)) = hashed(line).or_else(|| underlined(&lines, at)) {
            // A heading with nothing under it stays with the next.
            if std::mem::take(&mut has_body) {
                sections.push((joined(&path), &text[start..offset]));
                start = offset;
            }
            path.retain(|(outer, _)| *outer < level);
            path.push((level, &title[..title.floor_char_boundary(LONGEST_TITLE)]));
        } else {
            fence = fence_of(trimmed);
            has_body |= !trimmed.trim_matches(['=', '-']).is_empty();
        }
        offset += line.len();
    }
    sections.push((joined(&path), &text[start..]));
    sections
}

/// The marks that open or close a block of code.
fn fence_of(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    Some(&line[..line.len() - rest.len()]).filter(|marks| marks.len() >= 3 && !rest.contains('`'))
}

fn hashed(line: &str) -> Option<(usize, &str)> {
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    if !(1..=6).contains(&level) || !title.starts_with([' ', '\t']) {
        return None;
    }
    // Closing hashes follow a space, and the one in `C#` does not.
    let closed = title.trim_end().trim_end_matches('#').strip_suffix(' ');
    Some((level, closed.unwrap_or(title).trim()))
}

fn underlined<'a>(lines: &[&'a str], at: usize) -> Option<(usize, &'a str)> {
    let (title, rule) = (lines[at].trim(), lines.get(at + 1)?.trim());
    let stands_alone = at == 0 || lines[at - 1].trim().is_empty();
    if !stands_alone || !title.starts_with(char::is_alphanumeric) || rule.len() < 2 {
        return None;
    }
    let is_rule_of = |mark: &char| rule.trim_matches(*mark).is_empty();
    Some((['=', '-'].iter().position(is_rule_of)? + 1, title))
}

#[cfg(test)]
mod tests {
    use super::passages;

    #[test]
    fn a_passage_knows_its_headings_and_lines() {
        let text = "Guide\n=====\n\n## C#\n\nOne.\n````sh\n```\n# no heading\n````\n\n## Rust ##\nTwo.\n# End\nThree.";
        let found = passages("a.md", text, 1000);
        let places = found
            .iter()
            .map(|p| (p.heading().unwrap(), p.lines().unwrap()));
        assert_eq!(
            places.collect::<Vec<_>>(),
            [
                ("Guide > C#", 1..=10),
                ("Guide > Rust", 12..=13),
                ("End", 14..=15)
            ]
        );
        assert_eq!(passages("a.txt", text, 1000).len(), 1);
    }

    #[test]
    fn a_cut_falls_on_the_largest_break() {
        let found = passages(
            "a.txt",
            "One is\nhere. Two\n\nThree is here. Four is\nthere.",
            24,
        );
        let texts: Vec<&str> = found.iter().map(|p| p.text().trim()).collect();
        assert_eq!(
            texts,
            ["One is\nhere. Two", "Three is here.", "Four is\nthere."]
        );
    }

    #[test]
    fn nothing_is_lost_too_long_or_misplaced() {
        let parts = [
            "\n", "\n\n", " ", ". ", "。", "# ", "```", "---", "word", "é🦀", "\u{2003}",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        let solid = |text: &str| text.split_whitespace().collect::<String>();
        for _ in 0..500 {
            let text: String = (0..80)
                .map(|_| parts[random.usize(..parts.len())])
                .collect();
            let (size, lines) = (random.usize(1..60), text.lines().collect::<Vec<_>>());
            let mut kept = String::new();
            for passage in passages("a.md", &text, size) {
                let (first, last) = passage.lines().unwrap().into_inner();
                assert!(lines[first - 1..last].join("\n").contains(passage.text()));
                assert!(passage.text().chars().count() <= size);
                kept += passage.text();
            }
            assert_eq!(solid(&kept), solid(&text));
        }
    }
}
