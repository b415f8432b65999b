//! Random ids, for store keys and the like.

use super::StoreError;

/// 128 bits from the operating system, as hex: for an id whose holder may act on it.
pub(crate) fn secret_id() -> Result<String, StoreError> {
    let mut bytes = [0; 16];
    fill(&mut bytes)
        .map_err(|cause| StoreError::new(format!("no random id could be made: {cause}")))?;
    Ok(hex(u128::from_ne_bytes(bytes)))
}

/// An id that need only differ from others. Where [`secret_id`] fails, this one can be guessed.
pub(crate) fn random_id() -> String {
    secret_id().unwrap_or_else(|_| hex(fastrand::u128(..)))
}

fn hex(id: u128) -> String {
    format!("{id:032x}")
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
use getrandom::fill;

/// getrandom compiles for this target only with a backend, which is the application's to choose.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
fn fill(_: &mut [u8]) -> Result<(), &'static str> {
    Err("this target has no source of random numbers")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn ids_are_128_bits_of_hex_and_do_not_repeat() {
        let ids: HashSet<String> = (0..1000).map(|_| super::secret_id().unwrap()).collect();
        assert_eq!(ids.len(), 1000);
        for id in ids {
            assert!(
                id.len() == 32 && u128::from_str_radix(&id, 16).is_ok(),
                "{id}"
            );
        }
    }
}
