//! The tools by name.

use std::error::Error;
use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tooldef::{AnyTool, Toolset};

/// A line of the catalog: the name, its feature, and a function from settings to tools.
///
/// The function is a `fn(Settings) -> Result<impl Toolset, impl Into<Cause>>`, whose `Settings`
/// derives `Deserialize` with `deny_unknown_fields`.
macro_rules! entry {
    ($name:literal, $feature:literal) => {
        Entry {
            name: $name,
            feature: $feature,
            loader: None,
        }
    };
    ($name:literal, $feature:literal, $make:path) => {
        Entry {
            name: $name,
            feature: $feature,
            #[cfg(feature = $feature)]
            loader: Some(|name, settings| build(name, settings, $make)),
            #[cfg(not(feature = $feature))]
            loader: None,
        }
    };
}

const CATALOG: &[Entry] = &[
    // Computing.
    entry!("math", "math", crate::math::from_settings),
    entry!("calculator", "calculator", crate::calculator::from_settings),
    entry!("python_repl", "python", crate::python::from_settings),
    entry!("files", "files", crate::files::from_settings),
    entry!("time", "time", crate::time::from_settings),
    // Data.
    entry!("sql", "sqlite", crate::sql::from_settings),
    entry!("database", "database", crate::database::from_settings),
    // Documents.
    entry!("rag", "rag", crate::rag::from_settings),
    // The web.
    entry!("fetch_url", "fetch", crate::fetch::from_settings),
    entry!("web_search", "web-search", crate::web_search::from_settings),
    entry!("weather", "weather", crate::weather::from_settings),
    // The web, through a browser.
    entry!("browser", "browser", crate::browser::from_settings),
];

struct Entry {
    name: &'static str,
    feature: &'static str,
    /// `None` when the feature is off.
    loader: Option<Loader>,
}

type Loader = fn(&str, Value) -> Result<Vec<AnyTool>, CatalogError>;
type Cause = Box<dyn Error + Send + Sync>;

/// The tools that go by `name`, in any case, with their default settings.
///
/// The result is a [`Toolset`], so it stands beside instances in a builder.
///
/// ```
/// # #[cfg(feature = "time")] {
/// let tools = tooldef::ToolManager::builder().toolset(tooldef_toolbox::load("time")?).build()?;
/// assert!(tools.get("convert_time").is_some());
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If nothing has that name, its feature is off, or it has a setting without a default.
pub fn load(name: &str) -> Result<Vec<AnyTool>, CatalogError> {
    load_with(name, Value::Null)
}

/// Like [`load`], with settings: an object with the keys that the tool's docs list, or null for none.
///
/// ```
/// use serde_json::json;
/// use tooldef_toolbox::{CatalogErrorKind, load_with};
///
/// # #[cfg(feature = "time")] {
/// assert!(load_with("time", json!({"zone": "Europe/Oslo"})).is_ok());
/// let misspelt = load_with("time", json!({"zome": "Europe/Oslo"})).unwrap_err();
/// assert_eq!(misspelt.kind(), CatalogErrorKind::InvalidSettings);
/// # }
/// ```
///
/// # Errors
///
/// As for [`load`], and if a setting is unknown or unusable.
pub fn load_with(name: &str, settings: Value) -> Result<Vec<AnyTool>, CatalogError> {
    let &Entry {
        name,
        feature,
        loader,
    } = CATALOG
        .iter()
        .find(|entry| entry.name.eq_ignore_ascii_case(name.trim()))
        .ok_or_else(|| unknown(name))?;
    let loader = loader.ok_or_else(|| CatalogError {
        kind: CatalogErrorKind::FeatureOff,
        message: format!(
            "the tool `{name}` is not in this build; turn on the `{feature}` feature of tooldef-toolbox"
        ),
    })?;
    match settings {
        Value::Null => loader(name, Map::new().into()),
        Value::Object(_) => loader(name, settings),
        _ => Err(bad_settings(
            name,
            "they must be a table of keys and values",
        )),
    }
}

/// The names that [`load`] can load in this build.
pub fn names() -> impl Iterator<Item = &'static str> {
    CATALOG
        .iter()
        .filter(|entry| entry.loader.is_some())
        .map(|entry| entry.name)
}

#[allow(dead_code, reason = "unused when every feature is off")]
fn build<S: DeserializeOwned, T: Toolset, E: Into<Cause>>(
    name: &str,
    settings: Value,
    make: fn(S) -> Result<T, E>,
) -> Result<Vec<AnyTool>, CatalogError> {
    let settings =
        serde_path_to_error::deserialize(settings).map_err(|error| bad_settings(name, error))?;
    let tools = make(settings).map_err(|cause| CatalogError {
        kind: CatalogErrorKind::Setup,
        message: format!("the tool `{name}` cannot be set up: {}", cause.into()),
    })?;
    Ok(tools.into_tools())
}

fn bad_settings(name: &str, fault: impl fmt::Display) -> CatalogError {
    CatalogError {
        kind: CatalogErrorKind::InvalidSettings,
        message: format!("the settings of the tool `{name}` are wrong: {fault}"),
    }
}

fn unknown(name: &str) -> CatalogError {
    let shown: String = name.chars().take(80).collect();
    let wanted = shown.trim().to_lowercase();
    let nearest = CATALOG
        .iter()
        .map(|entry| (strsim::jaro_winkler(&wanted, entry.name), entry.name))
        .filter(|(likeness, _)| *likeness >= 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = match nearest {
        Some((_, nearest)) => format!("did you mean `{nearest}`?"),
        None => {
            let all: Vec<_> = CATALOG.iter().map(|entry| entry.name).collect();
            format!("the names are {}", all.join(", "))
        }
    };
    CatalogError {
        kind: CatalogErrorKind::UnknownName,
        message: format!(
            "there is no built-in tool `{}`; {hint}",
            shown.escape_debug()
        ),
    }
}

/// A tool could not be loaded by name. [`load_with`] has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CatalogError {
    kind: CatalogErrorKind,
    message: String,
}

/// What sort of fault a [`CatalogError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CatalogErrorKind {
    /// No built-in tool has the name.
    UnknownName,
    /// The tool's feature is off in this build.
    FeatureOff,
    /// A setting is unknown, missing or of the wrong type.
    InvalidSettings,
    /// The settings were understood, but what they ask for cannot be had.
    Setup,
}

impl CatalogError {
    /// The sort of fault.
    pub fn kind(&self) -> CatalogErrorKind {
        self.kind
    }
}

impl fmt::Display for CatalogError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for CatalogError {}
