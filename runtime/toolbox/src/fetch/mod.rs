//! Reading a web page.
//!
//! [addresses]: crate::address
//! [browser]: crate::browser
//! [safety]: https://docs.rs/tooldef/latest/tooldef/guide/safety/index.html
//!
#![doc = include_str!("../../docs/fetch_url.md")]

mod article;
mod content;
mod download;
mod markdown;
mod page;
mod pdf;

use std::io;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::HeaderValue;
use serde::Deserialize;
use tooldef::schemars::JsonSchema;
use tooldef::{AnyTool, Context, ToolError, Toolset, toolset};

use crate::address::AddressPolicy;
use crate::http;
use download::Downloader;

/// The tool `fetch_url`, which gives a page as Markdown or text, or the text of a PDF.
///
/// It connects only to addresses that its [`AddressPolicy`] has passed, after each redirect too,
/// and so never through a proxy.
///
/// ```
/// use tooldef::ToolManager;
/// use tooldef_toolbox::{address::AddressPolicy, fetch::Fetch};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let fetch = Fetch::new()?.addresses(AddressPolicy::new().only("docs.rs")?);
/// let tools = ToolManager::builder().toolset(fetch).build()?;
/// let result = tools.call("fetch_url", r#"{"url": "file:///notes.txt"}"#).await;
/// assert!(result.text().contains("only http and https"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Fetch {
    downloader: Downloader,
    pdf: pdf::Reader,
    timeout: Duration,
    page_chars: usize,
}

impl Fetch {
    /// The tool, for the public internet.
    ///
    /// # Errors
    ///
    /// If TLS cannot be set up, as on a system without root certificates.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            downloader: Downloader::new()?,
            pdf: pdf::Reader::new(),
            timeout: Duration::from_secs(20),
            page_chars: 20_000,
        })
    }

    /// Where it may connect; by default, to every public address.
    #[must_use]
    pub fn addresses(mut self, policy: AddressPolicy) -> Self {
        self.downloader.policy = policy;
        self
    }

    /// The size of the largest body, both as sent and decompressed, and of the text of a PDF;
    /// 10 MiB by default.
    #[must_use]
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.downloader.max_bytes = bytes;
        self
    }

    /// How many redirects are followed; 10 by default.
    #[must_use]
    pub fn max_redirects(mut self, redirects: usize) -> Self {
        self.downloader.max_redirects = redirects;
        self
    }

    /// The time for one download, with its look-ups and redirects, and again for reading a PDF;
    /// 20 s by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The most characters of a page that one call returns; 20,000 by default, and at least 1.
    #[must_use]
    pub fn page_chars(mut self, characters: usize) -> Self {
        self.page_chars = characters.max(1);
        self
    }

    /// Whether PDFs are read, as by default. Otherwise they are refused, and no program is started.
    #[must_use]
    pub fn pdfs(mut self, read: bool) -> Self {
        self.pdf.is_on = read;
        self
    }

    /// Poppler's `pdftotext`, which reads PDFs in a process of its own. By default it is looked for on
    /// the `PATH` when a PDF is fetched.
    ///
    /// ```
    /// let fetch = tooldef_toolbox::fetch::Fetch::new()?.pdftotext("/opt/poppler/bin/pdftotext");
    /// # Ok::<(), std::io::Error>(())
    /// ```
    #[must_use]
    pub fn pdftotext(mut self, program: impl Into<PathBuf>) -> Self {
        self.pdf.program = program.into();
        self
    }

    /// The address space that reading one PDF may take; 512 MiB by default. Only Linux enforces it.
    #[must_use]
    pub fn max_pdf_memory_bytes(mut self, bytes: u64) -> Self {
        self.pdf.max_memory_bytes = bytes;
        self
    }

    /// The `User-Agent` header; by default one that names tooldef.
    ///
    /// # Errors
    ///
    /// If it has a line end or another control character.
    pub fn user_agent(mut self, agent: &str) -> io::Result<Self> {
        let fault = "the user agent has a control character";
        let invalid = |_| io::Error::new(io::ErrorKind::InvalidInput, fault);
        self.downloader.user_agent = Some(HeaderValue::from_str(agent).map_err(invalid)?);
        Ok(self)
    }
}

impl Toolset for Fetch {
    fn into_tools(self) -> Vec<AnyTool> {
        // Once to download, and once to read a PDF.
        let (timeout, size) = (self.timeout.saturating_mul(2), self.page_chars);
        let more = format!("A long one comes {size} characters at a time.");
        http::finish(Methods(self).into_tools(), timeout, &more)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(crate = "tooldef::schemars")]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Markdown,
    Text,
}

struct Methods(Fetch);

#[toolset]
impl Methods {
    /// Read a web page, a text file or a PDF by its URL. Scripts are not run.
    #[tool(read_only, tags = ["web"])]
    async fn fetch_url(
        &self,
        /// A whole http or https URL.
        #[arg(min_len = 1, max_len = download::MAX_URL)]
        url: &str,
        /// "markdown", the default, keeps links and structure; "text" is shorter.
        format: Option<Format>,
        /// Leave out menus, sidebars and footers. Best for articles.
        #[arg(default)]
        main_content: bool,
        /// How many characters to skip, to read on.
        #[arg(default)]
        offset: usize,
        #[context] ctx: &Context,
    ) -> Result<String, ToolError> {
        let download = self.0.downloader.get(url);
        let download = http::within(self.0.timeout, "The server", download).await?;
        let (format, size) = (format.unwrap_or_default(), self.0.page_chars);
        let mut pdf = None;
        if download.is_pdf() {
            let max_bytes = self.0.downloader.max_bytes;
            pdf = Some(
                self.0
                    .pdf
                    .read(&download.body, self.0.timeout, max_bytes)
                    .await?,
            );
        }
        ctx.blocking(move |ctx| {
            let document = match pdf {
                Some(document) => document,
                None => content::read(&download, format, main_content)?,
            };
            if ctx.wants_whole() {
                return page::whole(&document, offset);
            }
            let moved = download.redirected.then_some(download.url.as_str());
            page::of(&document, moved, offset, size)
        })
        .await?
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(default)]
    addresses: AddressPolicy,
    max_bytes: Option<NonZeroU64>,
    max_redirects: Option<usize>,
    timeout_seconds: Option<NonZeroU64>,
    page_chars: Option<NonZeroUsize>,
    user_agent: Option<String>,
    pdfs: Option<bool>,
    pdftotext: Option<PathBuf>,
    max_pdf_memory_bytes: Option<NonZeroU64>,
}

pub(crate) fn from_settings(settings: Settings) -> io::Result<Fetch> {
    let mut fetch = Fetch::new()?.addresses(settings.addresses);
    if let Some(bytes) = settings.max_bytes {
        fetch = fetch.max_bytes(bytes.get());
    }
    if let Some(redirects) = settings.max_redirects {
        fetch = fetch.max_redirects(redirects);
    }
    if let Some(seconds) = settings.timeout_seconds {
        fetch = fetch.timeout(Duration::from_secs(seconds.get()));
    }
    if let Some(characters) = settings.page_chars {
        fetch = fetch.page_chars(characters.get());
    }
    if let Some(program) = settings.pdftotext {
        fetch = fetch.pdftotext(program);
    }
    if let Some(read) = settings.pdfs {
        fetch = fetch.pdfs(read);
    }
    if let Some(bytes) = settings.max_pdf_memory_bytes {
        fetch = fetch.max_pdf_memory_bytes(bytes.get());
    }
    match settings.user_agent {
        Some(agent) => fetch.user_agent(&agent),
        None => Ok(fetch),
    }
}
