//! The keys of `#[tool(..)]` and `#[toolset(..)]`.

use std::time::Duration;

use proc_macro2::TokenStream;
use syn::{Expr, Ident, LitStr, Path};

use super::keys::{Entry, Grammar, string_literal};
use crate::errors::Errors;

const TOOL: Grammar = Grammar {
    attribute: "tool",
    keys: &[
        ("name", r#"name = "get_weather""#),
        ("alias", r#"alias = "weather""#),
        ("title", r#"title = "Weather forecast""#),
        ("description", r#"description = "Get the forecast.""#),
        ("tags", r#"tags = ["weather", "public"]"#),
        ("example", r##"example = r#"{"city": "Oslo"}"#"##),
        ("read_only", "read_only"),
        ("idempotent", "idempotent"),
        ("destructive", "destructive"),
        ("external", "external"),
        ("pinned", "pinned"),
        ("confirm", r#"confirm = "Delete {path}?""#),
        ("grant", r#"grant = "files:write""#),
        ("sequential", "sequential"),
        ("concurrency", "concurrency = 4"),
        ("timeout", r#"timeout = "10s""#),
        ("attempts", "attempts = 3"),
        ("register", "register = false"),
        ("tool_struct", "tool_struct = Weather"),
        ("args_struct", "args_struct = WeatherQuery"),
        ("crate", "crate = my_tooldef"),
    ],
    repeatable: &["alias", "tags", "example"],
    advice: &[
        (&["rename"], "did you mean `name`?"),
        (
            &["retry", "retries", "max_retries"],
            "write `attempts = 3`, which counts the first try too",
        ),
        (
            &["params", "parameters", "args", "arguments"],
            "describe each parameter with a `///` comment above it",
        ),
    ],
};

const TOOLSET: Grammar = Grammar {
    attribute: "toolset",
    keys: &[("crate", "crate = my_tooldef")],
    repeatable: &[],
    advice: &[(
        &["prefix", "name"],
        r#"a prefix belongs to an instance: register `instance.prefixed("name")`"#,
    )],
};

/// One fact for the tool's spec.
pub(crate) enum Setting {
    /// A variant of the run-time `Setting` that has no value.
    Flag(&'static str),
    /// A variant that holds this expression.
    Value(&'static str, Box<Expr>),
    Timeout(Option<Duration>),
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) name: Option<LitStr>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) described: bool,
    pub(crate) question: Option<LitStr>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) unregistered: bool,
    pub(crate) tool_struct: Option<Ident>,
    pub(crate) args_struct: Option<Ident>,
    pub(crate) runtime: Option<Path>,
}

impl Options {
    pub(crate) fn parse(list: TokenStream, in_toolset: bool, errors: &mut Errors) -> Self {
        let entries = TOOL.read([list], errors);
        let mut options = Self::default();
        for entry in &entries {
            match misplaced_in_toolset(entry.key).filter(|_| in_toolset) {
                Some(message) => errors.on(entry, message),
                None => _ = options.apply(entry, errors),
            }
        }

        let set = |key| {
            let on = |entry: &&Entry| entry.flag(&mut Errors::default()) != Some(false);
            entries.iter().filter(on).find(|entry| entry.key == key)
        };
        if let (Some(_), Some(entry)) = (set("read_only"), set("destructive")) {
            errors.on(
                entry,
                "a tool cannot be both `read_only` and `destructive`; remove one",
            );
        }
        if let (Some(_), Some(entry)) = (set("sequential"), set("concurrency")) {
            let message =
                "a `sequential` tool runs alone, so it takes no `concurrency`; remove one";
            errors.on(entry, message);
        }
        options
    }

    fn apply(&mut self, entry: &Entry, errors: &mut Errors) -> Option<()> {
        match entry.key {
            "name" => self.name = Some(entry.literal(errors)?),
            "alias" => self.aliases.extend(entry.literals(errors)),
            "title" => self.set("Title", entry.text(errors)?),
            "description" => {
                self.described = true;
                self.set("Description", entry.text(errors)?);
            }
            "example" => self.set("Example", entry.text(errors)?),
            "grant" => self.set("Grant", entry.text(errors)?),
            "tags" => {
                for tag in entry.literals(errors) {
                    self.set("Tag", syn::parse_quote!(#tag));
                }
            }
            "confirm" => match entry.value().and_then(string_literal) {
                Some(question) => self.question = Some(question.clone()),
                None => match entry.flag(&mut Errors::default()) {
                    Some(on) => self.settings.extend(on.then_some(Setting::Flag("Confirm"))),
                    None => return entry.expected("no value, or the question to ask", errors),
                },
            },
            "concurrency" => self.set("Concurrency", entry.count(1, errors)?),
            "attempts" => self.set("Attempts", entry.count(1, errors)?),
            "timeout" => {
                let text = entry.value().and_then(string_literal).map(LitStr::value);
                let timeout = match text.as_deref() {
                    Some("none") => Some(None),
                    text => text.and_then(duration).map(Some),
                };
                let wanted = r#""none" or a duration above zero in ms, s, m or h"#;
                let timeout = timeout.or_else(|| entry.expected(wanted, errors))?;
                self.settings.push(Setting::Timeout(timeout));
            }
            "register" => self.unregistered = !entry.flag(errors)?,
            "tool_struct" => self.tool_struct = Some(entry.ident(errors)?),
            "args_struct" => self.args_struct = Some(entry.ident(errors)?),
            "crate" => self.runtime = Some(entry.path(errors)?),
            flag => {
                let variant = match flag {
                    "read_only" => "ReadOnly",
                    "idempotent" => "Idempotent",
                    "destructive" => "Destructive",
                    "external" => "External",
                    "pinned" => "Pinned",
                    _ => "Sequential",
                };
                let on = entry.flag(errors)?;
                self.settings.extend(on.then_some(Setting::Flag(variant)));
            }
        }
        Some(())
    }

    fn set(&mut self, variant: &'static str, value: Expr) {
        self.settings.push(Setting::Value(variant, Box::new(value)));
    }
}

fn misplaced_in_toolset(key: &str) -> Option<String> {
    let reason = match key {
        "register" => "a toolset is never discovered, only added with `.toolset(..)`; remove it",
        "tool_struct" | "args_struct" => "methods get no structs; remove it",
        "crate" => "write `#[toolset(crate = ..)]` on the `impl` block",
        _ => return None,
    };
    Some(format!("`{key}` has no effect on a method: {reason}"))
}

/// The path of the run-time crate, if `#[toolset(..)]` gives one.
pub(crate) fn toolset_runtime(list: TokenStream, errors: &mut Errors) -> Option<Path> {
    TOOLSET.read([list], errors).first()?.path(errors)
}

pub(crate) fn default_runtime() -> Path {
    syn::parse_quote!(::tooldef)
}

/// Reads `"500ms"`, `"1.5s"` or `"1h 30m"`.
fn duration(mut text: &str) -> Option<Duration> {
    let mut total = Duration::ZERO;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(char::is_alphabetic)?);
        let unit_end = rest.find(|c: char| !c.is_alphabetic());
        let (unit, rest) = rest.split_at(unit_end.unwrap_or(rest.len()));
        let millis = match unit {
            "ms" => 1.0,
            "s" => 1e3,
            "m" | "min" => 60e3,
            "h" => 3600e3,
            _ => return None,
        };
        let number: f64 = number.trim().parse().ok()?;
        total = total.checked_add(Duration::try_from_secs_f64(number * millis / 1e3).ok()?)?;
        text = rest.trim_start();
    }
    (!total.is_zero()).then_some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_durations() {
        let cases = [
            ("50ms", 50),
            ("1.5s", 1500),
            ("2m", 120_000),
            ("1h 1s", 3_601_000),
        ];
        for (text, millis) in cases {
            assert_eq!(
                duration(text),
                Some(Duration::from_millis(millis)),
                "{text}"
            );
        }
        for text in [
            "",
            "10",
            "s",
            "0s",
            "-1s",
            "ten seconds",
            "1d",
            "1s2",
            "1e99h",
        ] {
            assert_eq!(duration(text), None, "{text}");
        }
    }
}
