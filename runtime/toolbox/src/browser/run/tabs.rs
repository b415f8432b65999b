//! The browser's tabs, numbered from 1 in the order in which they were first seen.

use serde_json::json;

use super::page::Page;
use crate::browser::fault::{Cause, Fault, Weight};
use crate::browser::session::Driver;

/// How many new tabs are looked into after one step.
const MAX_DESCRIBED: usize = 5;

pub(super) struct Tabs {
    /// Those that have closed stay, so that a number never comes to mean another tab.
    handles: Vec<String>,
    current: usize,
}

impl Tabs {
    pub(super) async fn new(driver: &Driver) -> Result<Self, Fault> {
        Ok(Self {
            handles: vec![driver.get("/window").await?],
            current: 0,
        })
    }

    pub(super) async fn switch(&mut self, driver: &Driver, number: usize) -> Result<(), Fault> {
        let missing = || Fault::new(format!("no tab {number} is open"));
        let at = number.wrapping_sub(1);
        match show(driver, self.handles.get(at).ok_or_else(missing)?).await {
            Err(fault) if fault.cause == Cause::TabClosed => return Err(missing()),
            outcome => outcome?,
        }
        self.current = at;
        Ok(())
    }

    /// Adds a note on each tab that has opened, and leaves the current one if it has closed.
    pub(super) async fn update(
        &mut self,
        page: &Page<'_>,
        notes: &mut Vec<String>,
    ) -> Result<(), Fault> {
        let driver = page.driver();
        let open: Vec<String> = driver.get("/window/handles").await?;
        let known = self.handles.len();
        for handle in &open {
            if !self.handles.contains(handle) {
                self.handles.push(handle.clone());
            }
        }
        if !open.contains(&self.handles[self.current]) {
            let first = self.handles.iter().position(|tab| open.contains(tab));
            let first = first.ok_or(Fault::of(Weight::Browser, "the last tab has closed"))?;
            let (closed, next) = (self.current + 1, first + 1);
            notes.push(format!("tab {closed} closed, so steps go on in tab {next}"));
            self.switch(driver, next).await?;
        }
        if self.handles.len() == known {
            return Ok(());
        }
        // A dialog in this tab would block one that shares its process.
        _ = driver.title().await;
        for (at, handle) in self.handles.iter().enumerate().skip(known) {
            let mut address = String::new();
            if at < known + MAX_DESCRIBED {
                match address_of(page, handle).await {
                    Ok(url) => address = format!(" at {url}"),
                    // As the tab of a download does.
                    Err(fault) if fault.cause == Cause::TabClosed => continue,
                    Err(_) => {}
                }
            }
            let (new, current) = (at + 1, self.current + 1);
            notes.push(format!(
                "tab {new} opened{address} - steps stay in tab {current} until one has \"tab\": {new}"
            ));
        }
        show(driver, &self.handles[self.current]).await
    }
}

async fn show(driver: &Driver, handle: &str) -> Result<(), Fault> {
    driver.command("/window", json!({ "handle": handle })).await
}

/// Fails if the policy closes it, since a redirect's target can be private.
async fn address_of(page: &Page<'_>, handle: &str) -> Result<String, Fault> {
    show(page.driver(), handle).await?;
    let url = page.driver().url().await?;
    Ok(page.admit(url.as_str()).await?.into())
}
