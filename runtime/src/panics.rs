//! Going on after other people's code has panicked.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::time::Sleep;

pub(crate) const NO_TIMER: &str = "tooldef needs a tokio runtime with timers, which `enable_time` or `enable_all` on the runtime's builder turns on";

/// Calls `work`, and turns a panic into its message.
#[inline]
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(panic_message)
}

#[cold]
fn panic_message(payload: Box<dyn Any + Send>) -> String {
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload
            .downcast_ref::<&str>()
            .copied()
            .unwrap_or("a panic without a message")
            .to_owned(),
    }
}

/// Locks a mutex whose contents stay whole even if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The timer that `make` gives, or `None` if the runtime has none. tokio has no way to ask, short of the panic.
pub(crate) fn try_timer(make: impl FnOnce() -> Sleep) -> Option<Sleep> {
    tokio::runtime::Handle::try_current().ok()?;
    catch_panic(make).ok()
}
