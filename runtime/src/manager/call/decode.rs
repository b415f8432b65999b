//! From the text that was sent to valid arguments, and from those to a call that can be shown.

use std::mem;
use std::sync::Arc;

use super::state::Call;
use crate::arguments::{Options, Repair, Valid};
use crate::guard::{Checked, CheckedCall};
use crate::manager::messages;
use crate::panics::catch_panic;
use crate::tool::{Fill, Inputs, ToolError};

/// Decodes, repairs and validates the model's arguments, into a default `valid`.
#[inline]
pub(super) fn validate<'a>(
    call: &Call<'a>,
    valid: &mut Valid<'a>,
    repairs: &mut Vec<Repair>,
) -> Result<(), ToolError> {
    check(call, call.request.arguments, &call.options(), valid)?;
    if !valid.repairs().is_empty() {
        repairs.extend_from_slice(valid.repairs());
    }
    Ok(())
}

/// Makes arguments fit to show: every default filled in, and known to decode.
pub(super) fn complete(call: &Call<'_>, valid: &mut Valid<'_>) -> Result<CheckedCall, ToolError> {
    let invalid = |refusal| messages::invalid(call.entry.name(), refusal);
    fill(valid, &call.spec().signature.constant_defaults)?;
    let is_customized = !Arc::ptr_eq(call.checker(), &call.entry.checker);
    if is_customized {
        // A default must not get round a schema that was narrowed for this conversation.
        *valid = call
            .checker()
            .check(valid.text(), &exact(call))
            .map_err(invalid)?
            .into_owned();
    }
    if is_customized || !call.spec().signature.is_primitive {
        catch_panic(|| call.checker().check_types(valid, &call.options()))
            .map_err(messages::panicked_early)?
            .map_err(invalid)?;
    }
    Ok(CheckedCall(Arc::new(Checked {
        id: call.request.id.clone(),
        spec: call.spec().clone(),
        inputs: Inputs::default(),
        identity: call.session().identity.clone(),
        valid: valid.take_owned(),
    })))
}

/// The call with arguments from the program, which get no repair.
pub(super) fn replace(call: &Call<'_>, arguments: &str) -> Result<CheckedCall, ToolError> {
    let mut valid = Valid::default();
    check(call, arguments, &exact(call), &mut valid)?;
    complete(call, &mut valid)
}

/// Validates, and fills in the defaults that must be worked out just once.
#[inline]
fn check<'t>(
    call: &Call<'_>,
    text: &'t str,
    options: &Options,
    valid: &mut Valid<'t>,
) -> Result<(), ToolError> {
    let checked = call.checker().check_into(text, options, valid);
    checked.map_err(|refusal| messages::invalid(call.entry.name(), refusal))?;
    fill(valid, &call.spec().signature.computed_defaults)
}

fn exact(call: &Call<'_>) -> Options {
    Options {
        repair: false,
        ..call.options()
    }
}

#[inline(always)]
fn fill(valid: &mut Valid<'_>, defaults: &[Fill]) -> Result<(), ToolError> {
    for (name, default) in defaults {
        if valid.get(name).is_none()
            && let Some(json) = catch_panic(default).map_err(messages::panicked_early)?
        {
            *valid = mem::take(valid).with_member(name, &json);
        }
    }
    Ok(())
}
