//! Which tool's results get which level.

use std::collections::HashMap;

/// How hard a manager works to make a result smaller. The program always gets the original value.
///
/// [Compression](crate::guide::compression) has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// The result as the tool gave it.
    None,
    /// The same JSON value in its shortest text. A text result is never touched.
    #[default]
    Minimal,
    /// Lists of records become tables, and nothing is lost: see [`columnar`](super::columnar).
    Normal,
    /// As `Normal`; then whatever exceeds the budget is left out, and each gap is marked. It turns
    /// on recovery, so that the model can read the rest.
    Aggressive,
}

/// The level and budget for some tools. What is `None` is left to the manager's default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) level: Level,
    pub(crate) budget: Option<usize>,
}

/// Rules by tool name or glob.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    exact: HashMap<String, Rule>,
    /// The longest first, those of one length in alphabetical order, and `*` last.
    globs: Vec<(String, Rule)>,
}

impl Rules {
    /// Below this, the notes about what is missing would leave no room for the result.
    pub(crate) const LEAST_BUDGET: usize = 512;

    /// Adds a rule, in place of any with the same pattern.
    pub(crate) fn set(&mut self, pattern: &str, rule: Rule) {
        if !pattern.contains(['*', '?']) {
            self.exact.insert(pattern.into(), rule);
            return;
        }
        fn rank(glob: &str) -> (bool, std::cmp::Reverse<usize>, &str) {
            (glob == "*", std::cmp::Reverse(glob.chars().count()), glob)
        }
        match self
            .globs
            .binary_search_by_key(&rank(pattern), |(glob, _)| rank(glob))
        {
            Ok(index) => self.globs[index].1 = rule,
            Err(index) => self.globs.insert(index, (pattern.into(), rule)),
        }
    }

    /// The rule of the exact name, or else of the longest glob that matches.
    pub(crate) fn get(&self, tool: &str) -> Rule {
        let by_glob = || self.globs.iter().find(|(glob, _)| matches(glob, tool));
        let rule = self
            .exact
            .get(tool)
            .or_else(|| by_glob().map(|(_, rule)| rule));
        rule.copied().unwrap_or(Level::default().into())
    }

    /// Whether any rule has this level.
    pub(crate) fn uses(&self, level: Level) -> bool {
        let mut rules = self
            .exact
            .values()
            .chain(self.globs.iter().map(|(_, rule)| rule));
        rules.any(|rule| rule.level == level)
    }
}

impl From<Level> for Rule {
    fn from(level: Level) -> Self {
        Self {
            level,
            budget: None,
        }
    }
}

/// `*` stands for any text and `?` for one character. A crate for this would be one more in every build.
fn matches(glob: &str, name: &str) -> bool {
    let (mut glob, mut name) = (glob.chars(), name.chars());
    let mut last_star = None;
    loop {
        match glob.next() {
            Some('*') => last_star = Some((glob.clone(), name.clone())),
            wanted => match (wanted, name.next(), &mut last_star) {
                (None, None, _) => return true,
                (Some(wanted), Some(found), _) if wanted == '?' || wanted == found => {}
                // The last star takes one more character.
                (_, Some(_), Some((after_star, untaken))) => {
                    untaken.next();
                    (glob, name) = (after_star.clone(), untaken.clone());
                }
                _ => return false,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn globs_match_whole_names() {
        for (glob, name, expected) in [
            ("*", "", true),
            ("git*", "github_search", true),
            ("*_search", "a_search_search", true),
            ("*_search", "a_searches", false),
            ("a*b*c", "a_b_b_c", true),
            ("a*b*c", "a_c_b", false),
            ("g?t", "gét", true),
            ("g?t", "gt", false),
            ("hub*", "github", false),
        ] {
            assert_eq!(super::matches(glob, name), expected, "{glob} {name}");
        }
    }
}
