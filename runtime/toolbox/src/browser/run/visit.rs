//! A browser together with what its steps must remember.

use super::tabs::Tabs;
use crate::browser::Setup;
use crate::browser::credential::Secrets;
use crate::browser::fault::{Cause, Fault};
use crate::browser::session::{Driver, Element, Session};

/// It lasts for one call, or for a conversation.
pub(super) struct Visit {
    pub(super) session: Session,
    pub(super) memory: Memory,
    /// Of every credential used so far, since a later page may repeat it.
    pub(super) secrets: Secrets,
}

pub(super) struct Memory {
    /// Fields that may still hold a credential.
    pub(super) typed: Vec<Element>,
    pub(super) tabs: Tabs,
}

impl Visit {
    pub(super) async fn start(setup: &Setup) -> Result<Self, Fault> {
        let session = setup.launcher.start(&setup.browser).await?;
        let memory = Memory {
            typed: Vec::new(),
            tabs: Tabs::new(&session.driver).await?,
        };
        Ok(Self {
            session,
            memory,
            secrets: Secrets::default(),
        })
    }

    /// While it is idle a browser can crash, its page can hang, and a remote server can end it.
    pub(super) async fn is_alive(&self) -> bool {
        let fault = self.session.driver.title().await.err();
        fault.is_none_or(|fault| fault.cause == Cause::TabClosed)
    }
}

impl Memory {
    pub(super) async fn empty_typed_fields(&mut self, driver: &Driver) {
        for field in self.typed.drain(..) {
            // Most will have gone with their page.
            _ = driver.clear(&field).await;
        }
    }
}
