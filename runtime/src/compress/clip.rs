//! Fits a result into a budget by leaving things out, and marks each gap.

use super::tabulate;
use crate::json::Json;

/// The start and the end of `text`, within `budget` bytes. Logs put what matters at either end.
pub(crate) fn clip_text(text: &str, budget: usize) -> String {
    let gap = |bytes: usize| format!("\n[… {bytes} bytes left out …]\n");
    let room = budget.saturating_sub(gap(text.len()).len()).min(text.len());
    let head = text.floor_char_boundary(room - room / 4);
    let tail = text.ceil_char_boundary(text.len() - room / 4);
    [&text[..head], &gap(tail - head), &text[tail..]].concat()
}

/// As much of `json` as fits in `budget` bytes once tabulated; `None` if not even its outline does.
pub(crate) fn clip_json(json: &Json, budget: usize) -> Option<String> {
    let attempt = |scale: usize| {
        let mut pruner = Pruner {
            scale,
            fuel: budget.saturating_mul(8),
        };
        let text = tabulate(&pruner.prune(json, 0)?).to_string();
        (text.len() <= budget).then_some(text)
    };
    // Doubling first keeps the attempts near the size of the answer.
    let mut best = attempt(0);
    let (mut fits, mut too_large) = (0, None);
    while too_large.is_none_or(|scale| scale - fits > 1) && fits / 16 < budget {
        let scale = too_large.map_or(fits * 2 + 1, |scale: usize| scale.midpoint(fits));
        match attempt(scale) {
            Some(text) => (best, fits) = (Some(text), scale),
            None => too_large = Some(scale),
        }
    }
    best
}

/// Cuts lists, strings, objects and depth together, so that no one of them takes the whole budget.
struct Pruner {
    /// Sixteen steps allow one more item in a list, and 32 more bytes in a string.
    scale: usize,
    /// A unit per value and per four bytes copied. It bounds an attempt's work by the budget.
    fuel: usize,
}

impl Pruner {
    fn prune(&mut self, json: &Json, depth: usize) -> Option<Json> {
        self.burn(1)?;
        let too_deep = depth > self.scale;
        Some(match json {
            Json::String(text) => self.clip(text)?.into(),
            Json::Number(token) if token.len() > self.longest_text() => self.clip(token)?.into(),
            Json::Array(items) => {
                let keep = if too_deep {
                    0
                } else {
                    (self.scale / 16).max(1)
                };
                let kept = items
                    .iter()
                    .take(keep)
                    .map(|item| self.prune(item, depth + 1));
                let mut kept: Vec<Json> = kept.collect::<Option<_>>()?;
                if items.len() > keep {
                    kept.push(
                        format!("… {} of {} items left out", items.len() - keep, items.len())
                            .into(),
                    );
                }
                kept.into()
            }
            Json::Object(members) => {
                // A record's keys all differ in meaning, so they go last.
                let keep = if too_deep { 0 } else { 4 + 4 * self.scale };
                let kept = members.iter().take(keep).map(|(key, value)| {
                    self.burn(key.len() / 4)?;
                    Some((key, self.prune(value, depth + 1)?))
                });
                let mut kept: Vec<(&str, Json)> = kept.collect::<Option<_>>()?;
                if members.len() > keep {
                    let note = format!(
                        "{} of {} keys left out",
                        members.len() - keep,
                        members.len()
                    );
                    kept.push(("…", note.into()));
                }
                Json::object(kept)
            }
            scalar => scalar.clone(),
        })
    }

    fn longest_text(&self) -> usize {
        120 + 2 * self.scale
    }

    fn clip(&mut self, text: &str) -> Option<String> {
        let end = text.floor_char_boundary(self.longest_text());
        self.burn(end / 4)?;
        let marker = format!("… {} bytes left out", text.len() - end);
        Some(match text.len() > end + marker.len() {
            true => text[..end].to_owned() + &marker,
            false => text.to_owned(),
        })
    }

    fn burn(&mut self, amount: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(amount)?;
        Some(())
    }
}
