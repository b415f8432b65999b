//! The keys of `#[tool(..)]` and `#[toolset(..)]`.

use std::time::Duration;

use darling::FromMeta;
use proc_macro2::TokenStream;
use syn::{Expr, Ident, LitStr, Path};

use super::expression::Expression;
use super::keys::{Entry, Grammar, may_be_constant, string_literal};
use crate::errors::Errors;

/// The keys that a `#[toolset]` can give to all its tools.
const SHARED: &[(&str, &str)] = &[
    ("tags", r#"tags = ["weather", "public"]"#),
    ("read_only", "read_only"),
    ("idempotent", "idempotent"),
    ("destructive", "destructive"),
    ("external", "external"),
    ("pinned", "pinned"),
    ("confirm", r#"confirm = "Delete {path}?""#),
    ("visible_if", "visible_if = user.is_staff"),
    ("grant", r#"grant = "files:write""#),
    ("sequential", "sequential"),
    ("background", "background"),
    ("concurrency", "concurrency = 4"),
    ("timeout", r#"timeout = "10s""#),
    ("attempts", "attempts = 3"),
];

/// Pairs of keys that cannot both be on, with what to say on the second.
const EXCLUSIVE: &[(&str, &str, &str)] = &[
    (
        "read_only",
        "destructive",
        "a tool cannot be both `read_only` and `destructive`; remove one",
    ),
    (
        "sequential",
        "concurrency",
        "a `sequential` tool runs alone, so it takes no `concurrency`; remove one",
    ),
    (
        "sequential",
        "background",
        "a `background` call goes on beside later ones, so it cannot be `sequential`; remove one, or write `concurrency = 1`",
    ),
    (
        "external",
        "background",
        "an `external` tool is not run here, so it cannot run in the `background`; remove one",
    ),
];

const TOOL: Grammar = Grammar {
    attribute: "tool",
    keys: &[
        &[
            ("name", r#"name = "get_weather""#),
            ("alias", r#"alias = "weather""#),
            ("title", r#"title = "Weather forecast""#),
            ("description", r#"description = "Get the forecast.""#),
            ("example", r##"example = r#"{"city": "Oslo"}"#"##),
        ],
        SHARED,
        &[
            ("confirm_if", "confirm_if = cents > 5000"),
            ("register", "register = false"),
            ("tool_struct", "tool_struct = Weather"),
            ("args_struct", "args_struct = WeatherQuery"),
            ("crate", "crate = my_tooldef"),
        ],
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
    keys: &[
        SHARED,
        &[
            ("part", "part = billing"),
            ("parts", "parts = [billing, shipping]"),
            ("crate", "crate = my_tooldef"),
        ],
    ],
    repeatable: &["tags", "parts"],
    advice: &[
        (
            &["prefix", "name"],
            r#"a prefix belongs to an instance: register `instance.prefixed("name")`"#,
        ),
        (
            &[
                "alias",
                "title",
                "description",
                "example",
                "confirm_if",
                "args_struct",
            ],
            "it belongs to one tool, so write it in that method's `#[tool(..)]`",
        ),
    ],
};

/// One fact for the tool's spec.
pub(crate) enum Setting {
    /// A variant of the run-time `Setting` that has no value.
    Flag(&'static str),
    /// A variant that holds this expression.
    Value(&'static str, Box<Expr>),
    /// A constant for the run-time function of this name, which checks its type.
    Constant(&'static str, Box<Expr>),
    Timeout(Option<Duration>),
}

/// The keys of `#[toolset(..)]`.
#[derive(Default)]
pub(crate) struct BlockOptions {
    /// The method that gives this block's tools, when it is not the type's main block.
    pub(crate) part: Option<Ident>,
    pub(crate) parts: Vec<Ident>,
    pub(crate) runtime: Option<Path>,
    shared: Vec<Entry>,
}

impl BlockOptions {
    pub(crate) fn parse(list: TokenStream, errors: &mut Errors) -> Self {
        let mut block = Self::default();
        for entry in TOOLSET.read([list], errors) {
            match entry.key {
                "part" => block.part = entry.ident("a name for the block", errors),
                "parts" => {
                    let read = |value: &Expr| Ident::from_expr(value).ok();
                    block
                        .parts
                        .extend(entry.list("the names of other blocks", read, errors));
                }
                "crate" => block.runtime = entry.path(errors),
                _ => {
                    // Tried here, so that a mistake shows once and even if every method overrides it.
                    let before = errors.len();
                    Options::default().apply(&entry, errors);
                    if errors.len() == before {
                        block.shared.push(entry);
                    }
                }
            }
        }
        refuse_exclusive(&block.shared, errors);
        if let (Some(_), Some(other)) = (&block.part, block.parts.first()) {
            errors.on(
                other,
                "a `part` has no `parts`; list them all on the type's main block",
            );
        }
        block
    }

    /// The block's keys that a method with its `own` keeps.
    fn inherited(&self, own: &[Entry]) -> impl Iterator<Item = &Entry> {
        self.shared.iter().filter(move |entry| {
            let is_replaced = own.iter().any(|it| it.key == entry.key);
            let is_excluded = EXCLUSIVE.iter().any(|&(a, b, _)| {
                entry.key == a && switched_on(own, b).is_some()
                    || entry.key == b && switched_on(own, a).is_some()
            });
            ["tags", "visible_if"].contains(&entry.key) || !is_replaced && !is_excluded
        })
    }
}

/// The keys of `#[tool(..)]`.
#[derive(Default)]
pub(crate) struct Options {
    /// A string literal or a constant.
    pub(crate) name: Option<Expr>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) described: bool,
    pub(crate) question: Option<LitStr>,
    pub(crate) confirm_if: Option<Expression>,
    /// The block's and the method's. All must hold.
    pub(crate) visible_if: Vec<Expression>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) unregistered: bool,
    pub(crate) tool_struct: Option<Ident>,
    pub(crate) args_struct: Option<Ident>,
    pub(crate) runtime: Option<Path>,
}

impl Options {
    /// `block` is the toolset that a method is in.
    pub(crate) fn parse(
        list: TokenStream,
        block: Option<&BlockOptions>,
        errors: &mut Errors,
    ) -> Self {
        let entries = TOOL.read([list], errors);
        let mut options = Self::default();
        for entry in block.iter().flat_map(|block| block.inherited(&entries)) {
            options.apply(entry, errors);
        }
        for entry in &entries {
            match block.and_then(|_| misplaced_in_toolset(entry.key)) {
                Some(message) => errors.on(entry, message),
                None => _ = options.apply(entry, errors),
            }
        }
        refuse_exclusive(&entries, errors);
        if let Some(entry) = entries.iter().find(|entry| entry.key == "confirm")
            && options.confirm_if.is_some()
            && switched_on(&entries, "confirm").is_none()
        {
            errors.on(
                entry,
                "`confirm_if` asks for a confirmation, and this turns it off; remove one",
            );
        }
        options
    }

    fn apply(&mut self, entry: &Entry, errors: &mut Errors) -> Option<()> {
        match entry.key {
            "name" => {
                let name = entry.value().and_then(text_or_constant);
                self.name = name.or_else(|| entry.expected("a string or a constant", errors));
            }
            "alias" => self.aliases.extend(entry.literals(errors)),
            "title" => self.set("Title", entry.text(errors)?),
            "description" => {
                self.described = true;
                self.set("Description", entry.text(errors)?);
            }
            "example" => self.set("Example", entry.text(errors)?),
            "grant" => self.set("Grant", entry.text(errors)?),
            "tags" => {
                for tag in entry.list("strings or constants", text_or_constant, errors) {
                    match string_literal(&tag) {
                        Some(_) => self.set("Tag", tag),
                        None => self.settings.push(Setting::Constant("tags", Box::new(tag))),
                    }
                }
            }
            "confirm" => match entry.value().and_then(string_literal) {
                Some(question) => self.question = Some(question.clone()),
                None => match entry.flag(&mut Errors::default()) {
                    Some(on) => self.settings.extend(on.then_some(Setting::Flag("Confirm"))),
                    None => return entry.expected("no value, or the question to ask", errors),
                },
            },
            "confirm_if" => self.confirm_if = Some(condition(entry, errors)?),
            "visible_if" => self.visible_if.push(condition(entry, errors)?),
            "concurrency" => self.set("Concurrency", entry.count(1, errors)?),
            "attempts" => self.set("Attempts", entry.count(1, errors)?),
            "timeout" => self.settings.push(timeout(entry, errors)?),
            "register" => self.unregistered = !entry.flag(errors)?,
            "tool_struct" => self.tool_struct = Some(entry.ident("a type name", errors)?),
            "args_struct" => self.args_struct = Some(entry.ident("a type name", errors)?),
            "crate" => self.runtime = Some(entry.path(errors)?),
            flag => {
                let variant = match flag {
                    "read_only" => "ReadOnly",
                    "idempotent" => "Idempotent",
                    "destructive" => "Destructive",
                    "external" => "External",
                    "pinned" => "Pinned",
                    "background" => "Background",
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
        "tool_struct" => "it needs an instance, so it has no struct of its own; remove it",
        "crate" => "write `#[toolset(crate = ..)]` on the `impl` block",
        _ => return None,
    };
    Some(format!("`{key}` has no effect on a method: {reason}"))
}

fn switched_on<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Entry> {
    let is_on = |entry: &Entry| entry.flag(&mut Errors::default()) != Some(false);
    entries
        .iter()
        .find(|entry| entry.key == key && is_on(entry))
}

fn refuse_exclusive(entries: &[Entry], errors: &mut Errors) {
    for (first, second, message) in EXCLUSIVE {
        if let (Some(_), Some(entry)) = (switched_on(entries, first), switched_on(entries, second))
        {
            errors.on(entry, message);
        }
    }
}

fn condition(entry: &Entry, errors: &mut Errors) -> Option<Expression> {
    match entry.value() {
        Some(value) if string_literal(value).is_none() && !matches!(value, Expr::Closure(_)) => {
            Some(Expression(value.clone()))
        }
        _ => entry.expected(
            "an expression over the function's parameters, with no quotes or closure",
            errors,
        ),
    }
}

fn text_or_constant(value: &Expr) -> Option<Expr> {
    (string_literal(value).is_some() || may_be_constant(value)).then(|| value.clone())
}

fn timeout(entry: &Entry, errors: &mut Errors) -> Option<Setting> {
    let read = |value: &Expr| match string_literal(value).map(LitStr::value).as_deref() {
        Some("none") => Some(Setting::Timeout(None)),
        Some(text) => Some(Setting::Timeout(Some(duration(text)?))),
        None => {
            may_be_constant(value).then(|| Setting::Constant("timeout", Box::new(value.clone())))
        }
    };
    let wanted = r#""none", a duration above zero in ms, s, m or h, or a `Duration` constant"#;
    entry
        .value()
        .and_then(read)
        .or_else(|| entry.expected(wanted, errors))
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
