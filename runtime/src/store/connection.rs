//! What the stores on servers have in common: one connection for all callers, made again when it fails.

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::OnceCell;

use super::{Claim, StoreError};
use crate::panics::lock;

/// A connection that is made at first use.
///
/// Callers share one attempt and its outcome. So a burst opens one connection, and in an outage
/// nobody waits for more than one timeout.
pub(super) struct SharedConnection<C>(Mutex<Attempt<C>>);

type Attempt<C> = Arc<OnceCell<Result<Arc<C>, String>>>;

impl<C> SharedConnection<C> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    /// The connection. `connect` is polled only if there is none and nobody else is making one.
    pub(super) async fn get(
        &self,
        connect: impl Future<Output = Result<C, StoreError>>,
    ) -> Result<Arc<C>, StoreError> {
        let attempt = self.current().clone();
        let outcome = attempt.get_or_init(|| async {
            let outcome = connect.await;
            if outcome.is_err() {
                // Those who wait get this error, and later callers try again.
                *self.current() = Attempt::default();
            }
            outcome.map(Arc::new).map_err(|error| error.to_string())
        });
        outcome.await.clone().map_err(StoreError::new)
    }

    /// Stops handing out `failed`. A connection that has already replaced it stays.
    pub(super) fn discard(&self, failed: &Arc<C>) {
        let mut current = self.current();
        if matches!(current.get(), Some(Ok(connection)) if Arc::ptr_eq(connection, failed)) {
            *current = Attempt::default();
        }
    }

    fn current(&self) -> MutexGuard<'_, Attempt<C>> {
        lock(&self.0)
    }
}

/// An answer from a server.
pub(super) struct Answer<T> {
    pub(super) value: T,
    /// The connection dropped and the request was sent again, so the server may have run it twice.
    pub(super) is_resent: bool,
}

impl Answer<Claim> {
    /// The claim's outcome, unless it may have lost to its own first copy, which left `written`.
    pub(super) fn if_certain(self, written: Option<&[u8]>) -> Result<Claim, StoreError> {
        match &self.value {
            Claim::Lost(found) if self.is_resent && found.as_deref() == written => Err(
                StoreError::new("the connection dropped, and the value may have been stored"),
            ),
            _ => Ok(self.value),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;

    use super::*;

    #[tokio::test]
    async fn callers_share_one_attempt_whether_it_fails_or_not() {
        let (shared, attempts) = (SharedConnection::new(), Cell::new(0));
        let connect = async || {
            tokio::task::yield_now().await;
            attempts.update(|count| count + 1);
            match attempts.get() {
                1 => Err(StoreError::new("refused")),
                number => Ok(number),
            }
        };
        let burst = || join_all((0..20).map(|_| shared.get(connect())));
        assert!(burst().await.iter().all(Result::is_err));
        // Each caller reports its failure, and only the first report is news.
        for connection in burst().await {
            let connection = connection.unwrap();
            assert_eq!(*connection, 2);
            shared.discard(&connection);
            assert_eq!(*shared.get(connect()).await.unwrap(), 3);
        }
    }

    #[test]
    fn a_resent_claim_that_finds_its_own_value_is_in_doubt() {
        let lost = |found: &[u8], is_resent| {
            let value = Claim::Lost(Some(found.to_vec()));
            Answer { value, is_resent }.if_certain(Some(b"mine"))
        };
        assert!(lost(b"mine", true).is_err());
        assert!(lost(b"mine", false).is_ok() && lost(b"theirs", true).is_ok());
    }
}
