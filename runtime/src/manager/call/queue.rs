//! Waits for an attempt's turn under the concurrency and rate limits.

use std::sync::Arc;

use super::state::Call;
use crate::manager::limiter::{Deadlock, Limit, Need, Permits, Quota};
use crate::manager::messages;
use crate::manager::shared_rate::{self, SharedRate};
use crate::manager::wait::{Stop, within};
use crate::tool::{ErrorKind, ToolError};

#[inline]
pub(super) fn is_limited(call: &Call<'_>) -> bool {
    let has_limit = call.request.batch_need.is_some()
        || call.entry.quota.is_limiting()
        || call.session().core().limiter.is_limiting();
    // A wait must not hold the permit that its job needs, nor stand in line behind the job it is to cancel.
    has_limit && !call.entry.tool.spec.is_wait_tool()
}

/// The permits to hold while the attempt runs.
pub(super) async fn queue(call: &Call<'_>) -> Result<Arc<Permits>, ToolError> {
    let session = call.session();
    let limiter = &session.core().limiter;
    let held = session.parent.as_ref().map(|parent| &*parent.held);
    let limit = call.settings().limits.queue_timeout;
    let caller = match &session.identity.caller {
        Some(caller) => limiter.quota_of(caller),
        None => session
            .exchange
            .quota
            .get_or_init(|| limiter.new_caller_quota())
            .clone(),
    };
    let caller = caller.as_deref();
    let acquire = || {
        let permits = move || limiter.acquire(needs(call, caller, held.unwrap_or_default()), held);
        Box::pin(async move {
            if call.settings().limits.shared_rates {
                let rates = shared_rates(call, caller);
                Box::pin(shared_rate::start(&*call.settings().store, &rates, permits)).await
            } else {
                Ok(permits().await)
            }
        }) as _
    };
    match within(limit, Some(call.cancellation()), acquire).await {
        Ok(Ok(_)) if call.cancellation().is_cancelled() => Err(messages::cancelled()),
        Ok(Ok(Ok(permits))) => Ok(Arc::new(permits)),
        Ok(Ok(Err(Deadlock))) => Err(messages::limit(format_args!(
            "the tool is busy with a call that is waiting for this one"
        ))),
        Ok(Err(error)) => Err(messages::not_run(
            ErrorKind::Unavailable,
            "its rate limit could not be checked.",
        )
        .with_source(error)),
        Err(Stop::TimedOut) => Err(messages::limit(format_args!(
            "the tool was still busy after {limit:?}"
        ))),
        Err(Stop::Cancelled) => Err(messages::cancelled()),
        // The only code that runs here and can panic is tokio's timer.
        Err(Stop::NoTimer | Stop::Panicked(_)) => Err(messages::no_timer()),
    }
}

/// The rates that apply, as replicas count them together.
fn shared_rates<'a>(call: &'a Call<'_>, caller: Option<&'a Quota>) -> Vec<&'a SharedRate> {
    let session = call.session();
    let rates = [
        caller.and_then(|quota| quota.shared_rate(|| format!("rate:{}:", session.owner()))),
        (call.entry.quota).shared_rate(|| format!("rate:tool:{}", call.entry.name())),
        (session.core().limiter.manager).shared_rate(|| "rate:all".to_owned()),
    ];
    rates.into_iter().flatten().collect()
}

/// The limits of this process that apply, from the narrowest to the widest.
fn needs(call: &Call<'_>, caller: Option<&Quota>, held: &[Arc<Limit>]) -> Vec<Need> {
    let session = call.session();
    let limiter = &session.core().limiter;
    // A nested call uses its parent's permits, and a tool that calls itself its own.
    let inherits = session.inherits_permits();
    let mut own = call.entry.quota.concurrency.iter();
    let calls_itself = own.any(|own| held.iter().any(|limit| Arc::ptr_eq(limit, own)));
    let quotas = [
        (caller, inherits),
        (Some(&call.entry.quota), calls_itself),
        (Some(&limiter.manager), inherits),
    ];

    let mut needs = Vec::from_iter(call.request.batch_need.cloned());
    let one = |limit: &Arc<Limit>| Need {
        limit: limit.clone(),
        permits: 1,
    };
    for (quota, has_permit) in quotas {
        let Some(quota) = quota else { continue };
        if !call.settings().limits.shared_rates {
            needs.extend(quota.rate.as_ref().map(one));
        }
        if !has_permit {
            needs.extend(quota.concurrency.as_ref().map(one));
        }
    }
    needs
}
