//! Levels from a file.

use tooldef::compress::Level;
use tooldef::{SetupError, SetupErrorKind, ToolManager, ToolManagerBuilder};

use super::{giving, issues, raw};

fn build(
    builder: ToolManagerBuilder,
    manifest: impl AsRef<[u8]>,
) -> Result<ToolManager, SetupError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("compressors.toml");
    std::fs::write(&path, manifest).unwrap();
    builder.compression_manifest(path).build()
}

/// The level that a tool of this name gets, told from what the model reads.
async fn level_of(tools: &ToolManager, name: &str) -> Level {
    tools
        .add(giving(name, raw(format!("{:#}", issues(100)))))
        .unwrap();
    match tools.call(name, "{}").await.text() {
        text if text.contains("left out") => Level::Aggressive,
        text if text.contains("$rows") => Level::Normal,
        text if text.contains('\n') => Level::None,
        _ => Level::Minimal,
    }
}

const MANIFEST: &str = r#"# Größe
[tools]
"*" = "normal"
"git*" = "minimal"
"github_*" = { level = "aggressive", budget = 600 }
"github_????_file" = "minimal"
github_x = "none"

[tools."files.read"]
level = "none"
"#;

#[tokio::test]
async fn an_exact_name_wins_then_the_longest_pattern_then_the_star() {
    let in_code = ToolManager::builder()
        .compression(Level::None)
        .compression_for("github_x", Level::Normal)
        .compression_for("gitlab", Level::None);
    let tools = build(in_code, MANIFEST).unwrap();
    for (name, level) in [
        ("other", Level::Normal),
        ("git_log", Level::Minimal),
        ("github_search", Level::Aggressive),
        ("github_read_file", Level::Minimal),
        ("github_x", Level::None),
        ("files.read", Level::None),
        ("gitlab", Level::None),
    ] {
        assert_eq!(level_of(&tools, name).await, level, "{name}");
    }
    assert!(tools.call("github_search", "{}").await.size() <= 600);
    assert!(tools.get("read_result").is_some());
}

#[tokio::test]
async fn it_reads_the_same_in_any_usual_encoding() {
    let encodings = |text: &str| {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        [
            marked.clone().into_bytes(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ]
    };
    for bytes in encodings(MANIFEST) {
        let tools = build(ToolManager::builder(), bytes).unwrap();
        assert_eq!(level_of(&tools, "github_search").await, Level::Aggressive);
    }
    for bytes in encodings("[tools]\n\na = 1") {
        let error = build(ToolManager::builder(), bytes).unwrap_err();
        assert!(error.to_string().contains("line 3:"), "{error}");
    }
    let tools = build(ToolManager::builder(), "").unwrap();
    assert_eq!(level_of(&tools, "any").await, Level::Minimal);
}

#[test]
fn a_mistake_fails_the_build_with_its_line() {
    for (manifest, line, cause) in [
        (
            "[tools]\na = 'normal'\nb = 'agressive'",
            3,
            r#"found "agressive""#,
        ),
        ("[tools]\n\na = 3", 3, "integer"),
        ("\n[tool]\na = 'none'", 2, "[tools]"),
        ("[tools]\nfiles.read = 'none'", 2, "needs quotes"),
        ("[tools.a]\nlevel = 'aggressive'\nbugdet = 900", 3, "bugdet"),
        ("[tools]\na = { budget = 900 }", 2, "`level` is missing"),
        (
            "[tools.a]\nlevel = 'normal'\nbudget = 900",
            3,
            "only the level",
        ),
        (
            "[tools.a]\nlevel = 'aggressive'\nbudget = -1",
            3,
            "at least 512",
        ),
        (
            "[tools.a]\nlevel = 'aggressive'\nbudget = '8k'",
            3,
            "whole number",
        ),
        ("[tools]\na = 'none'\na = 'normal'", 3, "duplicate"),
        ("[tools]\n\n\n* = 'none'", 4, "key"),
        ("[tools]\na = none", 2, "not valid TOML"),
    ] {
        let error = build(ToolManager::builder(), manifest).unwrap_err();
        let text = error.to_string();
        assert_eq!(error.kind(), SetupErrorKind::InvalidSetting);
        assert!(
            text.contains(&format!("compressors.toml, line {line}:")) && text.contains(cause),
            "{text}"
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let missing = ToolManager::builder()
        .compression_manifest("nowhere/compressors.toml")
        .build();
    for error in [
        missing,
        build(ToolManager::builder(), b"[tools]\n\xff = 'none'"),
    ] {
        let error = error.unwrap_err().to_string();
        assert!(error.contains("compressors.toml"), "{error}");
    }
}
