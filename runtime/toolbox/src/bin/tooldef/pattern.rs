use regex_lite::Regex;
use serde::Deserialize;

/// A tool's name, or many with `*` and `?`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    pub text: String,
    regex: Regex,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.regex.is_match(name)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let wild = regex_lite::escape(&text)
            .replace(r"\*", ".*")
            .replace(r"\?", ".");
        let regex = Regex::new(&format!("^{wild}$"))?;
        Ok(Self { text, regex })
    }
}

pub fn any(patterns: &[Pattern], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(name))
}
