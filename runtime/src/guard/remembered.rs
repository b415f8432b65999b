//! Approvals that hold for a time, kept in the store.

use std::time::Duration;

use serde_json::{Value, json};

use super::{CheckedCall, Owner};
use crate::store::{Store, StoreError};

/// The store entry that says: this owner's call of this tool, with these arguments, plans and answers, is approved.
pub(crate) struct Remembered {
    key: String,
    record: Vec<u8>,
}

impl Remembered {
    pub(crate) fn new(owner: &Owner, call: &CheckedCall) -> Self {
        // An array, whose text does not depend on how serde_json orders keys.
        let mut record = vec![
            json!(1),
            call.name().into(),
            call.canonical_arguments().into(),
        ];
        record.extend(call.inputs().map(|input| json!(input)));
        let record = Value::Array(record).to_string().into_bytes();
        // The hash only spreads the keys. The record is compared whole, so a collision approves nothing.
        let fnv1a = record.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
        });
        Self {
            key: format!("approval:{owner}:{fnv1a:016x}"),
            record,
        }
    }

    pub(crate) async fn exists(&self, store: &dyn Store) -> Result<bool, StoreError> {
        Ok(store
            .get(&self.key)
            .await?
            .is_some_and(|found| found == self.record))
    }

    pub(crate) async fn save(self, store: &dyn Store, time: Duration) -> Result<(), StoreError> {
        store.put(&self.key, self.record, time).await
    }
}
