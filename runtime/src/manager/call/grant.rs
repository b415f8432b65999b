//! Whether the caller has the grant that a tool needs.

use super::state::Call;
use crate::manager::messages;
use crate::store::StoreError;
use crate::tool::{BoxFuture, ToolError};

/// Refuses a caller who has no grant and cannot get one, before a plan tells them anything or a question is put.
pub(super) fn check<'a>(call: &'a Call<'_>) -> BoxFuture<'a, Result<(), ToolError>> {
    Box::pin(async { missing(call).await.map(drop) })
}

/// The scope to ask the approver for, if the caller lacks it.
pub(super) async fn missing(call: &Call<'_>) -> Result<Option<String>, ToolError> {
    let Some(scope) = call.spec().grant() else {
        return Ok(None);
    };
    #[cfg(feature = "oauth")]
    if (call.session().values().get::<crate::guard::TokenScopes>()).is_some_and(|it| it.has(scope))
    {
        return Ok(None);
    }
    if stored(call, call.session().grants().get(scope))
        .await?
        .is_some()
    {
        Ok(None)
    } else if call.settings().safety.ask_for_grants {
        Ok(Some(scope.to_owned()))
    } else {
        Err(messages::no_grant(scope))
    }
}

/// Waits for the store. If it fails, the call is denied.
pub(super) async fn stored<T>(
    call: &Call<'_>,
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, ToolError> {
    let answer = call.cancellation().run_until_cancelled(work).await;
    answer
        .ok_or_else(messages::cancelled)?
        .map_err(messages::unchecked)
}
