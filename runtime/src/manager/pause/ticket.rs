//! A pause's ticket in the store, which only one resume can spend.
//!
//! Without the journal, spending takes the ticket. With it, the ticket stays and gets the answers, so
//! that a resume which dies midway can be repeated, and every repeat goes the same way.

use std::collections::HashMap;
use std::time::Duration;

use super::error::ResumeError;
use super::record::{Fate, OpenCall, StoredAnswer, Ticket};
use crate::manager::call::{Arrival, Given};
use crate::manager::state::Session;
use crate::store::{Claim, Store, StoreError, Version, claim};

/// How much longer than a ticket the store remembers what became of it.
const FATE_TIME: Duration = Duration::from_secs(30 * 24 * 3600);

pub(super) struct TicketStore<'a> {
    session: &'a Session,
    key: String,
    fate_key: String,
}

/// A ticket that has been spent, by this resume or an earlier one.
pub(super) struct Spent {
    pub(super) arrival: Arrival,
    pub(super) calls: Vec<OpenCall>,
    pub(super) answers: HashMap<String, Given>,
}

impl<'a> TicketStore<'a> {
    pub(super) fn new(session: &'a Session, id: &str) -> Self {
        let owner = session.durable_owner();
        Self {
            session,
            key: format!("paused:{owner}:{id}"),
            fate_key: format!("fate:{owner}:{id}"),
        }
    }

    /// Stores a ticket, and gives its calls: these, or those of a repeated resume that got here first.
    ///
    /// `is_new` says that its id was just drawn, so that the store can know nothing of it.
    pub(super) async fn issue(
        &self,
        calls: Vec<OpenCall>,
        is_new: bool,
    ) -> Result<Vec<OpenCall>, StoreError> {
        let ticket = Ticket::<1> {
            version: Version,
            calls,
            answers: None,
        };
        let bytes = serde_json::to_vec(&ticket).map_err(StoreError::new)?;
        let settings = self.session.settings();
        if bytes.len() > settings.limits.paused_bytes {
            return Err(StoreError::new(
                "the open calls are over the limit `paused_bytes`",
            ));
        }
        let time = self
            .session
            .pause_timeout
            .min(settings.limits.pause_timeout);
        if is_new || !settings.journal {
            self.store().put(&self.key, bytes, time).await?;
        } else if self.fate().await.is_some() && self.store().get(&self.key).await?.is_none() {
            // A repeated resume does not bring back a ticket that has expired.
            return Ok(ticket.calls);
        } else if let Claim::Lost(Some(found)) =
            claim(self.store(), &self.key, None, bytes, time).await?
        {
            return Ok(read(&found)?.calls);
        }
        // Without it, a ticket that has expired is only not known to have.
        _ = self.note(Fate::Open).await;
        Ok(ticket.calls)
    }

    /// Spends the ticket with the answers to those of its calls that `is_intact` knows.
    pub(super) async fn spend(
        &self,
        answers: HashMap<String, Given>,
        is_intact: &(dyn Fn(&OpenCall) -> bool + Sync),
    ) -> Result<Spent, ResumeError> {
        let settings = self.session.settings();
        let mut found = self
            .store()
            .get(&self.key)
            .await
            .map_err(ResumeError::store)?;
        while let Some(bytes) = found {
            let Ticket {
                calls,
                answers: earlier,
                ..
            } = read(&bytes).map_err(ResumeError::store)?;
            match earlier {
                Some(earlier) if settings.journal => {
                    let answers = earlier
                        .into_iter()
                        .map(|(key, answer)| (key, answer.restore()))
                        .collect();
                    return Ok(Spent {
                        arrival: Arrival::Replay,
                        calls,
                        answers,
                    });
                }
                Some(_) => return Err(ResumeError::gone(Some(Fate::Resumed))),
                None => {}
            }
            // First, so that a ticket which is gone and still counts as open has surely expired.
            if self.note(Fate::Resumed).await.is_err() {
                self.store()
                    .take(&self.fate_key)
                    .await
                    .map_err(ResumeError::store)?;
            }
            let claimed = if settings.journal {
                let intact = calls.iter().filter(|call| is_intact(call));
                let stored = intact.filter_map(|call| {
                    Some((
                        call.key.clone(),
                        StoredAnswer::new(self.session, call, answers.get(&call.key)?),
                    ))
                });
                self.mark_spent(&bytes, &calls, stored.collect()).await
            } else {
                let taken = self.store().take(&self.key).await;
                taken.map(|taken| taken.map_or(Claim::Lost(None), |_| Claim::Won))
            };
            found = match claimed.map_err(ResumeError::store)? {
                Claim::Lost(found) => found,
                Claim::Won => {
                    return Ok(Spent {
                        arrival: Arrival::Resume,
                        calls,
                        answers,
                    });
                }
            };
        }
        Err(ResumeError::gone(self.fate().await))
    }

    pub(super) async fn note(&self, fate: Fate) -> Result<(), StoreError> {
        let bytes = serde_json::to_vec(&(Version::<1>, fate)).map_err(StoreError::new)?;
        let time = self
            .session
            .settings()
            .limits
            .pause_timeout
            .saturating_add(FATE_TIME);
        self.store().put(&self.fate_key, bytes, time).await
    }

    async fn fate(&self) -> Option<Fate> {
        let bytes = self.store().get(&self.fate_key).await.ok()??;
        serde_json::from_slice::<(Version, Fate)>(&bytes)
            .ok()
            .map(|(_, fate)| fate)
    }

    /// The spent ticket expires before the journal entries of its calls, which are written after it.
    async fn mark_spent(
        &self,
        unspent: &[u8],
        calls: &[OpenCall],
        answers: Vec<(String, StoredAnswer)>,
    ) -> Result<Claim, StoreError> {
        let spent = Ticket::<2> {
            version: Version,
            calls: calls.to_vec(),
            answers: Some(answers),
        };
        let bytes = serde_json::to_vec(&spent).map_err(StoreError::new)?;
        let time = self.session.settings().limits.journal_retention;
        claim(self.store(), &self.key, Some(unspent), bytes, time).await
    }

    fn store(&self) -> &dyn Store {
        &*self.session.settings().store
    }
}

fn read(bytes: &[u8]) -> Result<Ticket<2>, StoreError> {
    serde_json::from_slice(bytes).map_err(StoreError::new)
}
