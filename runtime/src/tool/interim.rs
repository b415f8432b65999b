//! The two types of the `arguments` module that this one needs, until that module is in place.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub flatten: bool,
    pub decode: fn(&str) -> Result<(), serde_json::Error>,
}

#[derive(Debug)]
pub(crate) struct Valid<'a>(pub &'a str);

impl Valid<'_> {
    pub(crate) fn text(&self) -> &str {
        self.0
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let members: std::collections::HashMap<String, &serde_json::value::RawValue> =
            serde_json::from_str(self.0).ok()?;
        members.get(name).map(|raw| raw.get())
    }

    pub(crate) fn without(&self, names: &[&str]) -> String {
        let mut json = crate::json::Json::parse(self.0).unwrap_or_default();
        if let Some(members) = json.as_object_mut() {
            members
                .0
                .retain(|(name, _)| !names.contains(&name.as_str()));
        }
        json.to_string()
    }
}
