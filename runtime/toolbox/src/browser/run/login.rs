//! The `authenticate` step.

use std::collections::HashSet;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};
use url::Url;

use super::page::{POLL, Page};
use crate::browser::credential::Hidden;
use crate::browser::fault::{Cause, Fault, Weight};
use crate::browser::plan::{Authenticate, ENTER, Method, keystrokes};
use crate::browser::session::Element;

const USERNAME: &str = "#username, input[autocomplete=username], input[name=username], \
                        input[type=email], form:has([type=password]) input:is([type=text], :not([type]))";
const PASSWORD: &str = "input[type=password]";
const REFUSED: &str = "the site did not take the login";
/// How long a page that logs in by script gets to take its form away.
const ANSWER_TIME: Duration = Duration::from_secs(5);

/// What `login` in `page.js` sees.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct View {
    forms: Vec<String>,
    is_new: bool,
    status: Option<u16>,
    text: String,
}

impl View {
    /// A sentence with the lines that have appeared, which is where a site says what was wrong.
    fn news_since(&self, before: &Self) -> String {
        let old: HashSet<&str> = before.text.lines().collect();
        let is_new = |line: &&str| !line.is_empty() && !old.contains(line);
        match Vec::from_iter(self.text.lines().filter(is_new)).join(" ") {
            news if news.is_empty() => news,
            news => format!(". The page says: {news}"),
        }
    }
}

struct Login<'a> {
    username: &'a Hidden,
    password: &'a Hidden,
    /// Where alone it may go. One that the model gave is the model's to send anywhere.
    site: Option<Url>,
}

impl Login<'_> {
    fn belongs_at(&self, url: &Url) -> Result<(), Fault> {
        match &self.site {
            Some(site) if site.origin() != url.origin() => Err(Fault::new(format!(
                "the credential is for {}, not for {}",
                site.origin().ascii_serialization(),
                url.origin().ascii_serialization()
            ))),
            _ => Ok(()),
        }
    }
}

impl Page<'_> {
    /// Adds to `typed` each field that it types into. Gives a note if the outcome is in doubt.
    pub(super) async fn authenticate(
        &self,
        step: &Authenticate,
        typed: &mut Vec<Element>,
    ) -> Result<Option<String>, Fault> {
        let credentials = &self.setup.browser.credentials;
        let named = (step.credential.as_ref()).and_then(|name| credentials.get(name));
        let login = match (named, &step.username, &step.password) {
            (Some(credential), ..) => Login {
                username: &credential.username,
                password: &credential.password,
                site: Some(credential.site().map_err(Fault::new)?),
            },
            (None, Some(username), Some(password)) => Login {
                username,
                password,
                site: None,
            },
            _ => return Err(Fault::new("it has no credential")),
        };
        match step.method {
            Method::Basic => self.basic(step, &login).await.map(|()| None),
            Method::Form => self.form(step, &login, typed).await,
        }
    }

    /// A browser keeps the login from a URL for later requests to the same site.
    async fn basic(&self, step: &Authenticate, login: &Login<'_>) -> Result<(), Fault> {
        let here = self.driver().url().await?;
        let url = match (&step.url, &login.site) {
            (Some(url), _) => self.rounds.url(url),
            (None, Some(site)) if site.origin() != here.origin() => site.to_string(),
            (None, _) => here.into(),
        };
        let url = self.admit(&url).await?;
        login.belongs_at(&url)?;
        let escaped = |text: &Hidden| utf8_percent_encode(&text.0, NON_ALPHANUMERIC).to_string();
        let mut with_login = url.clone();
        _ = with_login.set_username(&escaped(login.username));
        _ = with_login.set_password(Some(&escaped(login.password)));
        self.driver().go_to(with_login.as_str()).await?;
        // Once more, since every link on a page inherits the login in its URL. A blank page between
        // keeps a URL with a fragment from counting as the same page.
        self.driver().go_to("about:blank").await?;
        self.driver().go_to(url.as_str()).await?;
        let status: Option<u16> = self.run("status", json!([])).await?;
        if status == Some(401) || self.run("hasFailed", json!([])).await? {
            return Err(Fault::new(REFUSED));
        }
        Ok(())
    }

    async fn form(
        &self,
        step: &Authenticate,
        login: &Login<'_>,
        typed: &mut Vec<Element>,
    ) -> Result<Option<String>, Fault> {
        if let Some(url) = &step.url {
            self.navigate(url).await?;
        }
        let (page, selector) = self.given_or(&step.username_selector, USERNAME);
        let username = page.enter(selector, login, false, typed).await?;
        if step.enter_on_username {
            self.driver()
                .send_keys(&username, &ENTER.to_string())
                .await?;
        }
        let (page, selector) = self.given_or(&step.password_selector, PASSWORD);
        let password = page.enter(selector, login, true, typed).await?;
        let before: View = self.run("login", json!([true])).await?;
        if let Some(selector) = &step.submit_selector {
            self.click(selector, Default::default()).await?;
        } else if let Some(button) = self.run("submitButton", json!([password])).await? {
            self.press(&button).await?;
        } else {
            self.driver()
                .send_keys(&password, &ENTER.to_string())
                .await?;
        }
        self.check_login(&before).await
    }

    /// Fails if the site answers with the same form, or with 401.
    async fn check_login(&self, before: &View) -> Result<Option<String>, Fault> {
        let end = self.deadline.min(Instant::now() + ANSWER_TIME);
        let now = loop {
            sleep(POLL).await;
            let is_late = Instant::now() >= end;
            match self.run::<View>("login", json!([false])).await {
                Ok(now) if now.is_new || now.forms.is_empty() || is_late => break now,
                Ok(_) => {}
                Err(fault) if fault.weight == Weight::Passing && !is_late => {}
                // As a pop-up for logging in does.
                Err(fault) if fault.cause == Cause::TabClosed => return Ok(None),
                Err(fault) => return Err(fault.after("the login was sent, but")),
            }
        };
        let news = now.news_since(before);
        let status = if now.is_new {
            now.status.unwrap_or_default()
        } else {
            0
        };
        if status == 401 || (now.is_new && !now.forms.is_empty() && now.forms == before.forms) {
            return Err(Fault::new(format!("{REFUSED}{news}")));
        }
        let doubt = match status {
            400.. => format!("the site answered with the status {status}"),
            _ if now.forms.is_empty() => return Ok(None),
            _ => "the page still asks for a password".to_owned(),
        };
        Ok(Some(format!("the login may have failed, as {doubt}{news}")))
    }

    fn given_or<'a>(&self, given: &'a Option<String>, usual: &'a str) -> (Self, &'a str) {
        match given {
            Some(selector) => (*self, selector),
            None => (self.in_css(), usual),
        }
    }

    async fn enter(
        &self,
        selector: &str,
        login: &Login<'_>,
        is_password: bool,
        typed: &mut Vec<Element>,
    ) -> Result<Element, Fault> {
        let text = if is_password {
            login.password
        } else {
            login.username
        };
        let field = self.until(|| self.field(selector)).await?;
        // Checked after the field is found: it goes stale if the page changes from here on.
        login.belongs_at(&self.driver().url().await?)?;
        if is_password && field.sort != "password" {
            return Err(Fault::new("a password goes only into a password field"));
        }
        if login.site.is_none() {
            self.fill(selector, &text.0, true, false).await?;
            return Ok(field.element);
        }
        keystrokes(&text.0, false).map_err(|_| Fault::new("the credential cannot be typed"))?;
        self.driver().clear(&field.element).await?;
        typed.push(field.element.clone());
        self.driver().send_keys(&field.element, &text.0).await?;
        // The cause is left out, since a part of a secret cannot be masked.
        let read = self.read_back(&field, &text.0).await;
        read.map_err(|fault| {
            Fault::of(fault.weight, "a field did not take the credential as typed")
        })?;
        Ok(field.element)
    }
}
