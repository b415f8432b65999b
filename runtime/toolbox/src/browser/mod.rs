//! Scraping and automation in a real browser, over WebDriver.
//!
//! [addresses]: crate::address
//! [files-confinement]: crate::files#confinement
//!
#![doc = include_str!("../../docs/browser.md")]

mod credential;
mod fault;
mod folder;
mod plan;
mod run;
mod session;
mod settings;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tooldef::{AnyTool, Context, ToolError, ToolOutput, ToolSpec, Toolset, toolset};

use crate::address::AddressPolicy;
pub use credential::Credential;
use credential::Hidden;
use folder::Folder;
use plan::Plan;
use run::Pool;
use session::Launcher;
pub(crate) use settings::from_settings;

/// How long a driver and its browser may take to start.
const START_TIME: Duration = Duration::from_secs(90);
/// How long a call may wait for a person, in all.
const PERSON_TIME: Duration = Duration::from_secs(900);
/// Covers reading the last page and closing the browser.
const END_TIME: Duration = Duration::from_secs(60);

const KEPT_OPEN: &str = "Run steps in a web browser, and extract `selectors` from the last page. \
                         Its pages and logins last between calls.";

/// The tool `browser`, which runs a list of steps in a browser of its own and closes it, unless
/// told to [keep it open](Self::keep_open).
///
/// The browser and its driver must be installed; nothing is downloaded.
///
/// ```no_run
/// use tooldef::ToolManager;
/// use tooldef_toolbox::browser::{Browser, Credential};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let shop = Credential::new("https://shop.example", "ada", std::env::var("SHOP_PASSWORD")?);
/// let browser = Browser::new().credential("shop", shop).folder("downloads");
/// let tools = ToolManager::builder().toolset(browser).build()?;
/// let call = r##"{
///     "steps": [
///         {"action": "navigate", "url": "https://shop.example/login"},
///         {"action": "authenticate", "credential": "shop", "wait_for": "#orders"}
///     ],
///     "selectors": [{"name": "orders", "selector": "#orders li", "multiple": true}]
/// }"##;
/// println!("{}", tools.call("browser", call).await.text());
/// # Ok(()) }
/// ```
///
/// A setting that cannot work, such as a driver that is not there, fails the manager's `build()`.
#[derive(Clone, Debug)]
pub struct Browser {
    kind: BrowserKind,
    remote: Option<Hidden>,
    headless: bool,
    device: Option<String>,
    binary: Option<PathBuf>,
    driver: Option<PathBuf>,
    arguments: Vec<String>,
    policy: AddressPolicy,
    credentials: BTreeMap<String, Credential>,
    folder: Option<PathBuf>,
    evaluate: bool,
    timeout: Duration,
    max_steps: usize,
    max_output_bytes: usize,
    max_file_bytes: u64,
    max_outline_bytes: usize,
    keep_open: Option<Duration>,
    max_kept_open: usize,
}

/// Which browser to drive.
///
/// ```
/// use tooldef_toolbox::browser::{Browser, BrowserKind};
///
/// let browser = Browser::new().kind(BrowserKind::Firefox).driver("/opt/geckodriver");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BrowserKind {
    /// Chrome or Chromium, through `chromedriver`.
    #[default]
    #[serde(alias = "chromium")]
    Chrome,
    /// Firefox, through `geckodriver`.
    Firefox,
    /// Edge, through `msedgedriver`.
    Edge,
    /// Safari, through `safaridriver`. It always has a window.
    Safari,
}

impl Browser {
    /// Headless Chrome, for public addresses only, with no scripts, files or credentials.
    pub fn new() -> Self {
        Self {
            kind: BrowserKind::default(),
            remote: None,
            headless: true,
            device: None,
            binary: None,
            driver: None,
            arguments: Vec::new(),
            policy: AddressPolicy::new(),
            credentials: BTreeMap::new(),
            folder: None,
            evaluate: false,
            timeout: Duration::from_secs(120),
            max_steps: 500,
            max_output_bytes: 64 << 10,
            max_file_bytes: 100 << 20,
            max_outline_bytes: 4 << 10,
            keep_open: None,
            max_kept_open: 4,
        }
    }

    /// Which browser to drive; Chrome by default.
    #[must_use]
    pub fn kind(mut self, kind: BrowserKind) -> Self {
        self.kind = kind;
        self
    }

    /// Uses the WebDriver or Selenium server at this URL, which may hold a user and password, and
    /// starts no driver.
    ///
    /// The [address policy](Self::addresses) then sees only the page's URL between steps, and not what the
    /// browser connects to.
    #[must_use]
    pub fn remote(mut self, url: impl Into<String>) -> Self {
        self.remote = Some(Hidden(url.into()));
        self
    }

    /// Whether the browser has no window, as by default. Only with one can steps wait for a person.
    #[must_use]
    pub fn headless(mut self, headless: bool) -> Self {
        self.headless = headless;
        self
    }

    /// Emulates the mobile device that DevTools knows by this name, such as `Pixel 7`. Chrome and
    /// Edge only.
    #[must_use]
    pub fn device(mut self, name: impl Into<String>) -> Self {
        self.device = Some(name.into());
        self
    }

    /// The browser's program. By default it is looked for on the `PATH`, and then by the driver.
    #[must_use]
    pub fn binary(mut self, program: impl Into<PathBuf>) -> Self {
        self.binary = Some(program.into());
        self
    }

    /// The driver's program. By default it is looked for on the `PATH`.
    #[must_use]
    pub fn driver(mut self, program: impl Into<PathBuf>) -> Self {
        self.driver = Some(program.into());
        self
    }

    /// Adds to the browser's command line. An argument that sets a proxy takes the browser's
    /// connections away from the [address policy](Self::addresses), and is refused for a local browser.
    #[must_use]
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Where the browser may connect; by default, to public addresses.
    #[must_use]
    pub fn addresses(mut self, policy: AddressPolicy) -> Self {
        self.policy = policy;
        self
    }

    /// Adds a login that an `authenticate` step can use. The model learns only its name and site.
    #[must_use]
    pub fn credential(mut self, name: impl Into<String>, credential: Credential) -> Self {
        self.credentials.insert(name.into(), credential);
        self
    }

    /// The folder that uploads come from and downloads go to. Without one there are neither.
    #[must_use]
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Whether the model may run JavaScript in pages. By default it may not.
    #[must_use]
    pub fn evaluate(mut self, evaluate: bool) -> Self {
        self.evaluate = evaluate;
        self
    }

    /// How long a call's steps may take, not counting waits for a person; 2 minutes by default,
    /// and at most a day.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(Duration::from_secs(86_400));
        self
    }

    /// How many steps a call may run, counting each round of a loop's; 500 by default.
    #[must_use]
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.max_steps = steps;
        self
    }

    /// How much extracted data a call may return; 64 KiB by default.
    #[must_use]
    pub fn max_output_bytes(mut self, bytes: usize) -> Self {
        self.max_output_bytes = bytes;
        self
    }

    /// The size of the largest upload or download; 100 MiB by default.
    #[must_use]
    pub fn max_file_bytes(mut self, bytes: u64) -> Self {
        self.max_file_bytes = bytes;
        self
    }

    /// How long the outline of a page's links, buttons and fields may be; 4 KiB by default. With 0
    /// there is none.
    #[must_use]
    pub fn max_outline_bytes(mut self, bytes: usize) -> Self {
        self.max_outline_bytes = bytes;
        self
    }

    /// Gives each [conversation](tooldef::Conversation) a browser that stays open between its calls,
    /// with its pages and logins, until it has been `idle` for this long. By default each call has
    /// a new one.
    ///
    /// ```no_run
    /// use std::time::Duration;
    /// use tooldef::ToolManager;
    /// use tooldef_toolbox::browser::Browser;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let browser = Browser::new().keep_open(Duration::from_secs(300));
    /// let chat = ToolManager::builder().toolset(browser).build()?.conversation();
    /// chat.call("browser", r#"{"steps": [{"action": "navigate", "url": "https://example.com"}]}"#).await;
    /// chat.call("browser", r#"{"steps": [{"action": "click", "selector": "a"}]}"#).await;
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn keep_open(mut self, idle: Duration) -> Self {
        self.keep_open = Some(idle);
        self
    }

    /// How many idle browsers are [kept open](Self::keep_open); 4 by default. Past that, the one
    /// that was used longest ago is closed.
    #[must_use]
    pub fn max_kept_open(mut self, browsers: usize) -> Self {
        self.max_kept_open = browsers;
        self
    }

    fn has_window(&self) -> bool {
        !self.headless || self.kind == BrowserKind::Safari
    }

    /// Whether we set the browser up ourselves, with our proxy and our download folder.
    fn is_confined(&self) -> bool {
        self.remote.is_none() && self.kind != BrowserKind::Safari
    }

    fn finish(&self, spec: ToolSpec) -> ToolSpec {
        // The steps are stopped first, so that the model hears why and gets what was extracted.
        let mut timeout = START_TIME + self.timeout + END_TIME;
        if self.has_window() {
            timeout += PERSON_TIME;
        }
        let summary = match self.keep_open {
            Some(_) => KEPT_OPEN,
            None => spec.description(),
        };
        let description = format!("{summary}\n{}", plan::describe(self));
        spec.with_description(description)
            .with_input_schema(plan::schema(self))
            .with_timeout(timeout)
    }
}

impl Default for Browser {
    fn default() -> Self {
        Self::new()
    }
}

impl Toolset for Browser {
    fn into_tools(self) -> Vec<AnyTool> {
        let setup = Setup::new(self.clone());
        let fault = setup.as_ref().err().cloned();
        let finish = |spec| match &fault {
            None => self.finish(spec),
            Some(fault) => self.finish(spec).with_setup_fault(fault),
        };
        let tools = Methods(setup).into_tools().into_iter();
        tools.map(|tool| tool.map_spec(finish)).collect()
    }
}

/// The settings, with what they name found and checked.
struct Setup {
    browser: Browser,
    launcher: Launcher,
    folder: Option<Folder>,
    pool: Option<Arc<Pool>>,
}

impl Setup {
    fn new(browser: Browser) -> Result<Self, String> {
        for (name, credential) in &browser.credentials {
            (credential.site()).map_err(|fault| format!("the credential `{name}` {fault}"))?;
        }
        let open = |path: &PathBuf| Folder::open(path, browser.max_file_bytes);
        let folder = browser.folder.as_ref().map(open).transpose();
        Ok(Self {
            folder: folder.map_err(|error| error.to_string())?,
            launcher: Launcher::new(&browser)?,
            pool: (browser.keep_open).map(|idle| Pool::new(idle, browser.max_kept_open)),
            browser,
        })
    }
}

struct Methods(Result<Setup, String>);

#[toolset]
impl Methods {
    /// Run steps in a new web browser, extract `selectors` from the last page, and close it.
    #[tool(attempts = 1, concurrency = 4, tags = ["web", "browser"])]
    async fn browser(
        &self,
        steps: Vec<Value>,
        #[arg(default)] selectors: Vec<Value>,
        #[context] ctx: &Context,
    ) -> Result<ToolOutput, ToolError> {
        let setup = self.0.as_ref().map_err(ToolError::new)?;
        let plan = Plan::read(steps, selectors, &setup.browser)
            .map_err(|fault| ToolError::new(format!("Nothing was run. {fault}")))?;
        run::run(setup, &plan, ctx).await
    }
}
