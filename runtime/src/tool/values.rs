//! A map from a type to one value of it, for state and a conversation's values.

use std::any::{Any, TypeId};
use std::sync::Arc;

/// Who calls, and the values that came with them. A call shares both through one `Arc`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    pub(crate) caller: Option<Arc<str>>,
    pub(crate) values: Values,
}

/// At most one value of each type. There are few, so a list beats a map.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

impl Values {
    pub(crate) const NONE: &Self = &Self(Vec::new());

    pub(crate) fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.retain(|(id, _)| *id != TypeId::of::<T>());
        self.0.push((TypeId::of::<T>(), Arc::new(value)));
    }

    #[inline]
    pub(crate) fn by_id(&self, wanted: TypeId) -> Option<&(dyn Any + Send + Sync)> {
        self.0
            .iter()
            .find(|(id, _)| *id == wanted)
            .map(|(_, value)| &**value)
    }

    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.by_id(TypeId::of::<T>())?.downcast_ref()
    }
}
