//! Reads `compressors.toml`.

use std::ops::Range;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Level, Rule, Rules};

/// Where in the file, and what is wrong there.
type Mistake = (Range<usize>, String);

impl Rules {
    /// Adds the rules of a manifest. The error names the file, and the line of the mistake.
    pub(crate) fn load(&mut self, path: &Path) -> Result<(), String> {
        let file = path.display();
        let text = std::fs::File::open(path)
            .and_then(crate::input::read)
            .map_err(|error| format!("cannot read the compression manifest {file}: {error}"))?;
        self.read(&text).map_err(|(span, problem)| {
            let before = text.bytes().take(span.start);
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            format!("{file}, line {line}: {problem}")
        })
    }

    fn read(&mut self, text: &str) -> Result<(), Mistake> {
        let document = DeTable::parse(text).map_err(|error| {
            let problem = format!(
                r#"not valid TOML ({}); a rule looks like "github_*" = "normal""#,
                error.message()
            );
            (error.span().unwrap_or_default(), problem)
        })?;
        for (key, value) in document.get_ref() {
            match (&**key.get_ref(), value.get_ref()) {
                ("tools", DeValue::Table(tools)) => {
                    for (pattern, value) in tools {
                        self.set(pattern.get_ref(), rule(value)?);
                    }
                }
                (name, _) => {
                    let problem = format!("expected only a [tools] table, found {name:?}");
                    return Err((key.span(), problem));
                }
            }
        }
        Ok(())
    }
}

fn rule(entry: &Spanned<DeValue<'_>>) -> Result<Rule, Mistake> {
    let DeValue::Table(settings) = entry.get_ref() else {
        return level(entry).map(Rule::from);
    };
    let (mut chosen, mut limit) = (None, None);
    for (key, value) in settings {
        match &**key.get_ref() {
            "level" => chosen = Some(level(value)?),
            "budget" => limit = Some((budget(value)?, key.span())),
            other => {
                let problem = format!(
                    "expected `level` or `budget`, found {other:?}; a tool name with a dot needs quotes"
                );
                return Err((key.span(), problem));
            }
        }
    }
    match (chosen, limit) {
        (None, _) => Err((entry.span(), "`level` is missing".into())),
        (Some(level), Some((_, span))) if level != Level::Aggressive => {
            Err((span, r#"only the level "aggressive" has a budget"#.into()))
        }
        (Some(level), limit) => Ok(Rule {
            level,
            budget: limit.map(|(bytes, _)| bytes),
        }),
    }
}

fn level(value: &Spanned<DeValue<'_>>) -> Result<Level, Mistake> {
    let found = match value.get_ref().as_str() {
        Some("none") => return Ok(Level::None),
        Some("minimal") => return Ok(Level::Minimal),
        Some("normal") => return Ok(Level::Normal),
        Some("aggressive") => return Ok(Level::Aggressive),
        Some(other) => format!("{other:?}"),
        None => format!("a value of type {}", value.get_ref().type_str()),
    };
    let expected = r#""none", "minimal", "normal" or "aggressive""#;
    Err((value.span(), format!("expected {expected}, found {found}")))
}

fn budget(value: &Spanned<DeValue<'_>>) -> Result<usize, Mistake> {
    let least = Rules::LEAST_BUDGET;
    let integer = value.get_ref().as_integer();
    integer
        .and_then(|integer| usize::from_str_radix(integer.as_str(), integer.radix()).ok())
        .filter(|bytes| *bytes >= least)
        .ok_or_else(|| {
            (
                value.span(),
                format!("a budget is a whole number of bytes, at least {least}"),
            )
        })
}
