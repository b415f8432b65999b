//! Makes text that is likely to match a pattern. Whoever uses it checks that it does.

use fastrand::Rng;

use crate::schema::Pattern;

const MAX_DEPTH: usize = 64;
const MAX_BYTES: usize = 100_000;

/// A match in which each repetition runs `extra` more times than it must, if it may.
pub(super) fn matching(pattern: &str, extra: usize, random: &mut Rng) -> String {
    Reader {
        rest: pattern,
        extra,
        random,
    }
    .choice(0)
}

struct Reader<'a> {
    rest: &'a str,
    extra: usize,
    random: &'a mut Rng,
}

impl Reader<'_> {
    /// Reads to the end of a group, and gives a match of one of its branches.
    fn choice(&mut self, depth: usize) -> String {
        let mut branches = vec![String::new()];
        while !self.rest.is_empty() && !self.eat(")") && depth < MAX_DEPTH {
            if self.eat("|") {
                branches.push(String::new());
            } else if let Some(text) = branches.last_mut() {
                let atom = self.atom(depth);
                let times = self
                    .times()
                    .min(MAX_BYTES.saturating_sub(text.len()) / atom.len().max(1));
                text.push_str(&atom.repeat(times));
            }
        }
        branches.swap_remove(self.random.usize(..branches.len()))
    }

    fn atom(&mut self, depth: usize) -> String {
        if ["(?=", "(?!", "(?<=", "(?<!"]
            .iter()
            .any(|start| self.eat(start))
        {
            self.choice(depth + 1);
            return String::new();
        }
        if self.eat("(") {
            if self.eat("?") {
                // Flags or a name. Flags alone leave an empty group.
                self.rest = self
                    .rest
                    .trim_start_matches(|c| !matches!(c, ':' | '>' | ')'));
                _ = self.eat(":") || self.eat(">");
            }
            return self.choice(depth + 1);
        }
        let (atom, rest) = self.rest.split_at(atom_length(self.rest));
        self.rest = rest;
        if !atom.starts_with(['[', '\\', '.', '^', '$']) {
            return atom.to_owned();
        }
        let Ok(class) = Pattern::new(&format!("^{atom}$"), &mut { usize::MAX }) else {
            return String::new();
        };
        let letters = ('a'..='z').cycle().skip(self.random.usize(..26)).take(26);
        let candidates = letters
            .chain('1'..='9')
            .chain('!'..='~')
            .chain(" \t\néж中".chars())
            .chain(atom.chars());
        candidates
            .map(String::from)
            .find(|it| class.is_match(it))
            .unwrap_or_default()
    }

    fn times(&mut self) -> usize {
        let (least, most) = if self.eat("*") {
            (0, usize::MAX)
        } else if self.eat("+") {
            (1, usize::MAX)
        } else if self.eat("?") {
            (0, 1)
        } else if let Some((range, rest)) = self
            .rest
            .strip_prefix('{')
            .and_then(|it| it.split_once('}'))
        {
            self.rest = rest;
            let (least, most) = range.split_once(',').unwrap_or((range, range));
            (
                least.trim().parse().unwrap_or(0),
                most.trim().parse().unwrap_or(usize::MAX),
            )
        } else {
            return 1;
        };
        self.eat("?");
        most.min(self.extra.saturating_add(least))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }
}

/// The length of a leading character, escape or class.
fn atom_length(text: &str) -> usize {
    let through = |end| text.find(end).map_or(text.len(), |at: usize| at + 1);
    let length = match text.as_bytes() {
        [b'\\', b'p' | b'P' | b'u' | b'x', b'{', ..] => through('}'),
        [b'\\', b'u', ..] => 6,
        [b'\\', b'x', ..] => 4,
        [b'\\', ..] => 2,
        [b'[', inside @ ..] => {
            let mut at = 0;
            while at < inside.len() && inside[at] != b']' {
                at += if inside[at] == b'\\' { 2 } else { 1 };
            }
            at + 2
        }
        _ => 1,
    };
    text.ceil_char_boundary(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_patterns_are_matched() {
        let random = &mut Rng::with_seed(1);
        for source in [
            r"^[A-Z]{3}-\d{4,6}$",
            r"^(?:\+|00)\d+( x\d+)?$",
            r"^(?<user>[^\s@]+)@\w+?\.(com|é)$",
            r"(?i)^#[\]a-f]*.\x41$",
        ] {
            let pattern = Pattern::new(source, &mut { usize::MAX }).unwrap();
            for extra in 0..4 {
                let text = matching(source, extra, random);
                assert!(pattern.is_match(&text), "{source}: {text}");
            }
        }
    }
}
