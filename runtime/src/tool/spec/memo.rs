//! A cache for what is worked out from a spec.

use crate::panics::lock;
use std::any::Any;
use std::fmt;
use std::sync::{Arc, Mutex};

/// One value per type, each made on first use.
#[derive(Default)]
pub(super) struct Memo(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Memo {
    pub(super) fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut slots = lock(&self.0);
        if let Some(found) = slots
            .iter()
            .find_map(|slot| Arc::clone(slot).downcast().ok())
        {
            return found;
        }
        let made = Arc::<T>::default();
        slots.push(made.clone());
        made
    }
}

/// Empty, since a clone is about to be changed.
impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
