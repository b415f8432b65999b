//! Reading from a page: text, cookies, pictures and the values of scripts.

use serde_json::{Value, json};
use tooldef::Media;

use super::page::{Page, not_yet};
use crate::browser::BrowserKind;
use crate::browser::fault::Fault;
use crate::browser::plan::{Cookie, Evaluate, ExtractType, Get, Screenshot};

/// Providers refuse a picture with a longer side.
const MAX_PIXELS: f64 = 8000.0;

impl Page<'_> {
    /// Waits for a first match. With no selector it takes the whole page.
    pub(super) async fn get(&self, get: &Get, what: ExtractType) -> Result<Value, Fault> {
        let (page, selector) = match &get.selector {
            Some(selector) => (*self, selector.as_str()),
            None => (self.in_css(), ":root"),
        };
        let extract = || async {
            let mut values = page.extract(selector, what, None, get.multiple).await?;
            if values.is_empty() {
                let selector = self.rounds.selector(selector, page.selector_type);
                return Err(not_yet(format!("no element matches `{selector}`")));
            }
            Ok(match get.multiple {
                true => values.into(),
                false => values.swap_remove(0),
            })
        };
        self.until(extract).await
    }

    pub(super) async fn cookies(
        &self,
        names: Option<&[String]>,
        domain: Option<&str>,
    ) -> Result<Value, Fault> {
        let mut cookies: Vec<Value> = self.driver().get("/cookie").await?;
        let bare = |domain: &str| domain.trim_start_matches('.').to_lowercase();
        cookies.retain(|cookie| {
            names.is_none_or(|names| names.iter().any(|name| cookie["name"] == *name))
                && domain.is_none_or(|d| cookie["domain"].as_str().map(bare) == Some(bare(d)))
        });
        Ok(cookies.into())
    }

    pub(super) async fn set_cookies(&self, cookies: &[Cookie]) -> Result<(), Fault> {
        if self.driver().url().await?.host().is_none() {
            return Err(Fault::new("navigate to the cookies' site first"));
        }
        for cookie in cookies {
            let cookie = self.rounds.json(json!({ "cookie": cookie }));
            self.driver().command("/cookie", cookie).await?;
        }
        Ok(())
    }

    pub(super) async fn screenshot(&self, shot: &Screenshot) -> Result<Media, Fault> {
        let encoded: Value = match (&shot.selector, self.devtools_path()) {
            (Some(selector), _) => {
                let take = || async {
                    let element = self.visible(selector).await?;
                    self.driver().get(&element.path("screenshot")).await
                };
                self.until(take).await?
            }
            (None, Some(path)) if shot.full_page => {
                let (width, height, density): (f64, f64, f64) = self.run("size", json!([])).await?;
                let side = |side: f64| side.min(MAX_PIXELS / density).floor().max(1.0);
                let clip = json!({"x": 0, "y": 0, "width": side(width), "height": side(height), "scale": 1});
                let command = json!({
                    "cmd": "Page.captureScreenshot",
                    "params": {"clip": clip, "captureBeyondViewport": true},
                });
                let reply: Value = self.driver().post(path, command).await?;
                reply.get("data").cloned().unwrap_or_default()
            }
            _ if shot.full_page && self.setup.browser.kind == BrowserKind::Firefox => {
                self.driver().get("/moz/screenshot/full").await?
            }
            _ => self.driver().get("/screenshot").await?,
        };
        let image = (encoded.as_str()).and_then(|text| Media::from_base64("image/png", text));
        image.ok_or(Fault::new("the browser gave no picture"))
    }

    /// A loop's values reach the script only through its arguments.
    pub(super) async fn evaluate(&self, call: &Evaluate) -> Result<Value, Fault> {
        let script = match call.script_file.clone() {
            Some(path) => self.with_folder(move |folder| folder.script(&path)).await?,
            None => call.script.clone().unwrap_or_default(),
        };
        // Not every driver allows `await` by itself.
        let script = format!("return (async () => {{{script}\n}})()");
        let arguments = self.rounds.json(call.args.clone().into());
        self.driver().execute(&script, arguments).await
    }
}

/// Whether a provider would take the picture, going by its size in bytes and its PNG header.
pub(super) fn check_size(image: &Media) -> Result<(), Fault> {
    const MAX_BYTES: usize = 3_750_000;
    let (sides, _) = image.bytes().get(16..24).unwrap_or_default().as_chunks();
    let too_long = (sides.iter()).any(|side| f64::from(u32::from_be_bytes(*side)) > MAX_PIXELS);
    match too_long || image.bytes().len() > MAX_BYTES {
        true => Err(Fault::new(
            "the picture is too large; take one of an element, or set `full_page` to false",
        )),
        false => Ok(()),
    }
}
