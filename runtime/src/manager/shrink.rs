//! The last stage: what the model reads of a result.

use super::entry::Entry;
use super::path::Scope;
use super::{SetupError, SetupErrorKind, ToolManagerBuilder, recovery};
use crate::compress::{Level, Rule, Rules, SHORTENED, clip_json, clip_text, tabulate};
use crate::json::Json;
use crate::tool::{BoxFuture, Encoding, ToolOutput, ToolResult, ToolSpec};

const KILL_SWITCH: &str = "TOOLDEF_COMPRESSION_DISABLED";

/// A manager's settings for this stage.
pub(super) struct Shrinking {
    rules: Rules,
    pub(super) budget: usize,
    pub(super) recovery: Option<bool>,
    #[cfg(feature = "manifest")]
    manifests: Vec<std::path::PathBuf>,
}

impl Shrinking {
    pub(super) fn rule(&self, spec: &ToolSpec) -> Rule {
        if spec.builtin {
            Level::None.into()
        } else {
            self.rules.get(spec.name())
        }
    }
}

impl Default for Shrinking {
    fn default() -> Self {
        Self {
            rules: Rules::default(),
            budget: 16 << 10,
            recovery: None,
            #[cfg(feature = "manifest")]
            manifests: Vec::new(),
        }
    }
}

/// # Compression
impl ToolManagerBuilder {
    /// The level for results that no other rule covers. [`Level::Minimal`] by default.
    ///
    /// With `TOOLDEF_COMPRESSION_DISABLED=1` in the environment at [`build`](Self::build), every
    /// level is [`Level::None`].
    pub fn compression(self, level: Level) -> Self {
        self.compression_for("*", level)
    }

    /// The level for one tool, or for those that match a pattern with `*` and `?`.
    ///
    /// An exact name wins, then the longest pattern. Rules also cover tools that are added later.
    ///
    /// ```
    /// use tooldef::{ToolManager, compress::Level};
    ///
    /// let builder = ToolManager::builder()
    ///     .compression(Level::Normal)
    ///     .compression_for("github_*", Level::Aggressive)
    ///     .compression_for("github_get_file", Level::None);
    /// ```
    pub fn compression_for(mut self, pattern: &str, level: Level) -> Self {
        self.settings.shrinking.rules.set(pattern, level.into());
        self
    }

    /// How many bytes a result may have at [`Level::Aggressive`], and a page of a recovered one.
    /// 16 KiB by default, and at least 512.
    pub fn compression_budget(mut self, bytes: usize) -> Self {
        self.settings.shrinking.budget = bytes;
        self
    }

    /// Reads levels from a TOML file, by convention `.tooldef/compressors.toml`.
    ///
    /// Its rules replace those in code that have the same pattern. A missing file, or a mistake in
    /// it, fails [`build`](Self::build).
    ///
    /// ```toml
    /// [tools]
    /// "*" = "normal"
    /// read_logs = { level = "aggressive", budget = 8000 }
    /// ```
    #[cfg(feature = "manifest")]
    pub fn compression_manifest(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.settings.shrinking.manifests.push(path.into());
        self
    }

    /// Keeps the original of every result that is cut in the store, for an hour, and offers the
    /// tool `read_result`, with which the same caller can read it.
    ///
    /// Off by default, unless some tool's level is [`Level::Aggressive`].
    pub fn recovery(mut self, recover: bool) -> Self {
        self.settings.shrinking.recovery = Some(recover);
        self
    }

    /// Settles the rules, and adds the recovery tool if they call for it.
    pub(super) fn finish_shrinking(mut self) -> Self {
        let fault = |text: String| SetupError::new(SetupErrorKind::InvalidSetting, text);
        let shrinking = &mut self.settings.shrinking;
        #[cfg(feature = "manifest")]
        for path in &shrinking.manifests {
            self.faults
                .extend(shrinking.rules.load(path).err().map(fault));
        }
        if shrinking.budget < Rules::LEAST_BUDGET {
            let least = Rules::LEAST_BUDGET;
            self.faults.push(fault(format!(
                "the compression budget must be at least {least} bytes"
            )));
        }
        // The switch leaves the tool list alone, so that flipping it breaks no prompt cache.
        let recovers = *shrinking
            .recovery
            .get_or_insert(shrinking.rules.uses(Level::Aggressive));
        if std::env::var_os(KILL_SWITCH)
            .is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
        {
            shrinking.rules = Rules::default();
            shrinking.rules.set("*", Level::None.into());
        }
        if recovers {
            self.tool(recovery::ReadResult)
        } else {
            self
        }
    }
}

/// Compresses the result, and holds its text to the size limit.
///
/// Gives the work that is left, which for most results is none.
#[inline(always)]
pub(super) fn shrink<'a>(
    scope: Scope<'a>,
    entry: Option<&Entry>,
    result: &'a mut ToolResult,
) -> Option<BoxFuture<'a, ()>> {
    let settings = &scope.manager.core.settings;
    let rule = match entry {
        Some(entry) if !result.is_error() => entry.compression,
        _ => Level::None.into(),
    };
    let untouched = rule.level != Level::Aggressive && !is_rewritten(&result.output, rule.level);
    if untouched && result.output.text.len() <= settings.limits.result_bytes {
        return None;
    }
    Some(boxed_rewrite(scope, rule, result))
}

#[inline(never)]
fn boxed_rewrite<'a>(
    scope: Scope<'a>,
    rule: Rule,
    result: &'a mut ToolResult,
) -> BoxFuture<'a, ()> {
    Box::pin(rewrite(scope, rule, result))
}

async fn rewrite(scope: Scope<'_>, rule: Rule, result: &mut ToolResult) {
    let settings = &scope.manager.core.settings;
    let original = &*result.output.text;
    let json = is_rewritten(&result.output, rule.level)
        .then(|| Json::parse(original).ok())
        .flatten();
    let mut shown = json.as_ref().map(|json| lossless(json, rule.level));
    let text = shown.as_deref().unwrap_or(original);

    let mut limit = settings.limits.result_bytes;
    if rule.level == Level::Aggressive {
        limit = limit.min(rule.budget.unwrap_or(settings.shrinking.budget));
    }
    if text.len() > limit {
        let mut note = format!("the whole result has {} bytes.", original.len());
        if let Some(handle) = scope.keep_original(original).await {
            note += &format!(
                " To read it, call {} with the handle {handle}",
                recovery::NAME
            );
        }
        shown = Some(match rule.level {
            Level::Aggressive => shorten(json.as_ref(), text, &note, limit),
            _ => cut(text, &note, limit),
        });
    }
    if let Some(shown) = shown.filter(|shown| shown != original) {
        result.details_mut().shown = Some(shown);
    }
}

/// Whether this level reads the output as JSON, to write it anew.
#[inline(always)]
fn is_rewritten(output: &ToolOutput, level: Level) -> bool {
    match (level, output.encoding) {
        (Level::None, _) | (_, Encoding::Text) => false,
        (Level::Minimal, Encoding::MaybeJson) => false,
        // serde_json copies a `RawValue` inside a value as it is, indented or not.
        (Level::Minimal, Encoding::CompactJson) => {
            matches!(output.text.as_bytes(), [b'{' | b'[', ..]) && output.text.contains('\n')
        }
        (_, Encoding::MaybeJson) => is_container(&output.text),
        (_, Encoding::CompactJson | Encoding::Json) => true,
    }
}

fn is_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// The shortest text at this level that loses nothing.
fn lossless(json: &Json, level: Level) -> String {
    let plain = json.to_string();
    let table = (level != Level::Minimal).then(|| tabulate(json).to_string());
    table
        .filter(|table| table.len() < plain.len())
        .unwrap_or(plain)
}

/// Leaves out parts all through the result. JSON stays JSON if its outline fits.
fn shorten(json: Option<&Json>, text: &str, note: &str, limit: usize) -> String {
    let opening = format!(r#"{{"$note":"Shortened: {note}","{SHORTENED}":"#);
    let clipped = json.and_then(|json| clip_json(json, limit.checked_sub(opening.len() + 1)?));
    if let Some(clipped) = clipped {
        return format!("{opening}{clipped}}}");
    }
    let mark = format!("\n[Shortened: {note}]");
    clip_text(text, limit.saturating_sub(mark.len())) + &mark
}

/// Leaves out the end.
fn cut(text: &str, note: &str, limit: usize) -> String {
    let mark = format!("\n[Cut here: {note}]");
    let kept = &text[..text.floor_char_boundary(limit.saturating_sub(mark.len()))];
    format!("{kept}{mark}")
}
