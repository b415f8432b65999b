//! Stable sorting that compiles once.
//!
//! The standard library's sorts are compiled anew for each call site, at some thirty functions
//! each. These share one instance, which sorts positions.

use std::cmp::Ordering;

pub(crate) fn sort<T: Ord>(items: &mut [T]) {
    sort_by(items, &T::cmp);
}

pub(crate) fn sort_by<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    let order = sorted_positions(items.len(), &|a, b| compare(&items[a], &items[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

/// Calls `key` once for each item.
pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: &dyn Fn(&T) -> K) {
    let mut keys = Vec::with_capacity(items.len());
    for item in &*items {
        keys.push(key(item));
    }
    let order = sorted_positions(items.len(), &|a, b| keys[a].cmp(&keys[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

fn sorted_positions(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<_> = (0..count).collect();
    positions.sort_by(|&a, &b| compare(a, b));
    positions
}

/// Brings the item at `order[n]` to `n`, one cycle at a time.
fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut at = start;
        while order[at] != start {
            let from = std::mem::replace(&mut order[at], at);
            swap(at, from);
            at = from;
        }
        order[at] = at;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_order_is_the_standard_librarys() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..60 {
            let mut ours: Vec<_> = (0..length).map(|n| (random.u8(..8), n)).collect();
            let mut expected = ours.clone();
            expected.sort_by_key(|(key, _)| *key);
            super::sort_by_key(&mut ours, &|(key, _)| *key);
            assert_eq!(ours, expected);
        }
    }
}
