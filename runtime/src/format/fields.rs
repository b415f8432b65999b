//! Paths into a provider's JSON.

use crate::json::Json;

/// Lenient reading of a provider's JSON, by dotted paths such as `choices.0.message`.
pub(crate) trait Fields {
    /// The value there, unless it is null.
    fn at(&self, path: &str) -> Option<&Json>;

    fn at_mut(&mut self, path: &str) -> Option<&mut Json>;

    /// Sets a member, if this is an object.
    fn set(&mut self, key: &str, value: impl Into<Json>);

    fn text(&self, path: &str) -> Option<&str> {
        self.at(path)?.as_str()
    }

    /// The text there, unless it is blank.
    fn word(&self, path: &str) -> Option<&str> {
        self.text(path).filter(|text| !text.trim().is_empty())
    }

    fn count(&self, path: &str) -> Option<u64> {
        self.at(path)?.as_u64()
    }

    fn is_true(&self, path: &str) -> bool {
        self.at(path) == Some(&Json::Bool(true))
    }

    fn items(&self, path: &str) -> &[Json] {
        self.at(path).and_then(Json::as_array).unwrap_or_default()
    }

    fn items_mut(&mut self, path: &str) -> &mut [Json] {
        match self.at_mut(path) {
            Some(Json::Array(items)) => items,
            _ => &mut [],
        }
    }

    /// Moves the value out, and leaves null.
    fn take(&mut self, path: &str) -> Option<Json> {
        self.at_mut(path).map(std::mem::take)
    }
}

impl Fields for Json {
    fn at(&self, mut path: &str) -> Option<&Json> {
        let mut json = self;
        while let Some(step) = next_step(&mut path) {
            json = match json {
                Json::Array(items) => items.get(step.parse::<usize>().ok()?)?,
                _ => json.get(step)?,
            };
        }
        (!matches!(json, Json::Null)).then_some(json)
    }

    fn at_mut(&mut self, mut path: &str) -> Option<&mut Json> {
        let mut json = self;
        while let Some(step) = next_step(&mut path) {
            json = match json {
                Json::Array(items) => items.get_mut(step.parse::<usize>().ok()?)?,
                _ => json.as_object_mut()?.get_mut(step)?,
            };
        }
        (!matches!(json, Json::Null)).then_some(json)
    }

    fn set(&mut self, key: &str, value: impl Into<Json>) {
        if let Self::Object(members) = self {
            members.insert(key, value);
        }
    }
}

/// `str::split` takes longer to set up than these short paths take to follow.
fn next_step<'a>(path: &mut &'a str) -> Option<&'a str> {
    let length = path.bytes().take_while(|byte| *byte != b'.').count();
    let step = path.get(..length).filter(|step| !step.is_empty())?;
    *path = path.get(length + 1..).unwrap_or_default();
    Some(step)
}
