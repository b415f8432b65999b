//! One server in a configuration, under the keys of any host.

use jsonc_parser::ast::{Object, ObjectProp, Value};

use super::Mistake;
use super::variables::Variables;
#[cfg(feature = "oauth")]
use crate::mcp::OAuth;
use crate::mcp::Remote;

type Result<T> = std::result::Result<T, Mistake>;

// Keys are compared as `fold` leaves them.
const ALLOW: [&str; 5] = [
    "allow",
    "tools",
    "includetools",
    "allowedtools",
    "enabledtools",
];
const DENY: [&str; 6] = [
    "deny",
    "excludetools",
    "disabledtools",
    "deniedtools",
    "disallowedtools",
    "blockedtools",
];
/// What people write for those, or for `disabled`, and no host reads.
const NEAR_MISSES: [&str; 13] = [
    "allowed",
    "allowlist",
    "whitelist",
    "include",
    "only",
    "denied",
    "denylist",
    "blacklist",
    "blocklist",
    "block",
    "exclude",
    "disallow",
    "disable",
];

pub(super) struct Entry<'a> {
    object: &'a Object<'a>,
    variables: &'a Variables<'a>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(value: &'a Value<'a>, variables: &'a Variables<'a>) -> Result<Self> {
        let object = value
            .as_object()
            .ok_or_else(|| Mistake::at(value, "it must be an object"))?;
        Ok(Self { object, variables })
    }

    /// `None` for a server that is not to be started.
    pub(super) fn remote(&self, name: &str) -> Result<Option<Remote>> {
        if self.flag(&["disabled"])? == Some(true) || self.flag(&["enabled"])? == Some(false) {
            return Ok(None);
        }
        self.refuse_misspellings()?;
        let mistake = |problem| Err(Mistake::at(self.object, problem));
        if self.text(&["type", "transport"])?.as_deref() == Some("sse") {
            return mistake(
                "the HTTP+SSE transport of 2024 is not supported; use the server's streamable HTTP endpoint",
            );
        }
        let url = self.text(&["url", "serverurl", "httpurl"])?;
        let mut remote = match (self.find(&["command"]).map(|it| &it.value), url) {
            // Zed used to nest them.
            (Some(nested @ Value::Object(_)), None) => {
                Self::new(nested, self.variables)?.command("path")?
            }
            (Some(_), None) => self.command("command")?,
            (None, Some(url)) => self.url(&url)?,
            (None, None) if self.find(&["settings"]).is_some() => {
                tracing::warn!(
                    server = name,
                    "it is left out, since only its editor extension can start it"
                );
                return Ok(None);
            }
            _ => return mistake("it needs either a `command` or a `url`"),
        };
        remote.name = name.to_owned();
        remote.prefix = self.text(&["prefix"])?.unwrap_or_else(|| prefix(name));
        if remote.prefix != name && self.find(&["prefix"]).is_none() {
            remote.alias_prefix = Some(name.trim_start().to_owned());
        }
        remote.elicitation = self.flag(&["elicitation"])? != Some(false);
        remote.trust_annotations = self.flag(&["trustannotations"])? == Some(true);
        if let Some(list) = self.find(&["background"]) {
            remote.background = self.names(list)?;
        }
        // Every list counts, so that none exposes what another hides.
        for list in self.members(&DENY) {
            remote.denied.extend(self.names(list)?);
        }
        for list in self.members(&ALLOW) {
            let names = self.names(list)?;
            match &mut remote.allowed {
                _ if names.iter().any(|name| name == "*") => {}
                Some(allowed) => allowed.retain(|name| names.contains(name)),
                None => remote.allowed = Some(names),
            }
        }
        Ok(Some(remote))
    }

    fn command(&self, key: &str) -> Result<Remote> {
        let missing = || Mistake::at(self.object, format!("its command needs a `{key}`"));
        let program = self.text(&[key])?.ok_or_else(missing)?;
        let args = self
            .find(&["args"])
            .map(|args| self.list(args))
            .transpose()?;
        let mut remote = Remote::command(program, args.unwrap_or_default())
            .inherit_env(self.flag(&["inheritenv"])? == Some(true));
        if let Some(folder) = self.text(&["cwd"])? {
            remote = remote.current_dir(folder);
        }
        let mut env = Vec::new();
        if let Some(key) = self.find(&["envfile"]) {
            let file = self.expand(key, &key.value)?;
            env = self
                .variables
                .read_file(&file)
                .map_err(|cause| wrong(key, &key.value, &cause))?;
        }
        env.extend(self.pairs("env")?);
        Ok(env
            .into_iter()
            .fold(remote, |remote, (name, value)| remote.env(name, value)))
    }

    #[cfg(feature = "mcp-http")]
    fn url(&self, url: &str) -> Result<Remote> {
        let headers = self.pairs("headers")?.into_iter();
        let remote = headers.fold(Remote::url(url), |remote, (name, value)| {
            remote.header(name, value)
        });
        #[cfg(feature = "oauth")]
        if let Some(oauth) = self.oauth()? {
            return Ok(remote.oauth(oauth.in_user_folder()));
        }
        Ok(remote)
    }

    /// Any server may turn out to need a login, unless it says `"oauth": false`.
    #[cfg(feature = "oauth")]
    fn oauth(&self) -> Result<Option<OAuth>> {
        let entry = match self.find(&["oauth"]).map(|it| &it.value) {
            Some(Value::BooleanLit(flag)) => return Ok(flag.value.then(OAuth::new)),
            Some(settings @ Value::Object(_)) => Self::new(settings, self.variables)?,
            _ => return Ok(Some(OAuth::new())),
        };
        let mistake = |problem| Mistake::at(entry.object, problem);
        let (id, secret) = (entry.text(&["clientid"])?, entry.text(&["clientsecret"])?);
        let mut oauth = match (entry.text(&["granttype"])?.as_deref(), id, secret) {
            (Some("client_credentials"), Some(id), Some(secret)) => {
                OAuth::client_credentials(id, secret)
            }
            (Some("client_credentials"), ..) => {
                return Err(mistake(
                    "that grant needs a `clientId` and a `clientSecret`",
                ));
            }
            (None | Some("authorization_code"), id, secret) => {
                let oauth = id.into_iter().fold(OAuth::new(), OAuth::client_id);
                secret.into_iter().fold(oauth, OAuth::client_secret)
            }
            _ => {
                return Err(mistake(
                    "`grantType` must be authorization_code or client_credentials",
                ));
            }
        };
        if let Some(url) = entry.text(&["clientmetadataurl"])? {
            oauth = oauth.client_metadata_url(url);
        }
        if let Some(issuer) = entry.text(&["issuer"])? {
            oauth = oauth.issuer(issuer);
        }
        if let Some(scopes) = entry.find(&["scopes", "scope"]) {
            oauth = oauth.scopes(
                entry
                    .names(scopes)?
                    .iter()
                    .flat_map(|names| names.split_whitespace()),
            );
        }
        if let Some(port) = entry.text(&["callbackport"])? {
            oauth = oauth.redirect_port(
                port.parse()
                    .map_err(|_| mistake("`callbackPort` must be a port"))?,
            );
        }
        Ok(Some(oauth))
    }

    #[cfg(not(feature = "mcp-http"))]
    fn url(&self, _: &str) -> Result<Remote> {
        Err(Mistake::at(
            self.object,
            "a `url` needs the `mcp-http` feature of tooldef",
        ))
    }

    /// Such a key, if it were ignored, would expose the tools that it was meant to hide.
    fn refuse_misspellings(&self) -> Result<()> {
        let known = || ALLOW.iter().chain(&DENY).chain(&["disabled"]);
        for member in &self.object.properties {
            let key = fold(member.name.as_str());
            let is_near = |word: &&str| strsim::osa_distance(&key, word) <= 1 + word.len() / 10;
            if !known().any(|word| key == *word) && known().chain(&NEAR_MISSES).any(is_near) {
                return Err(wrong(
                    member,
                    &member.value,
                    "is not a key; is it `allow`, `deny` or `disabled`?",
                ));
            }
        }
        Ok(())
    }

    fn members(&self, keys: &[&str]) -> Vec<&'a ObjectProp<'a>> {
        let members = self.object.properties.iter();
        let is_wanted = |it: &&ObjectProp<'_>| {
            it.value.as_null_keyword().is_none() && keys.contains(&&*fold(it.name.as_str()))
        };
        members.filter(is_wanted).collect()
    }

    /// The first of these keys that is there.
    fn find(&self, keys: &[&str]) -> Option<&'a ObjectProp<'a>> {
        keys.iter().find_map(|key| self.members(&[key]).pop())
    }

    pub(super) fn flag(&self, keys: &[&str]) -> Result<Option<bool>> {
        let read = |key: &ObjectProp<'_>| match &key.value {
            Value::BooleanLit(flag) => Ok(flag.value),
            other => Err(wrong(key, other, "must be true or false")),
        };
        self.find(keys).map(read).transpose()
    }

    fn text(&self, keys: &[&str]) -> Result<Option<String>> {
        self.find(keys)
            .map(|key| self.expand(key, &key.value))
            .transpose()
    }

    fn list(&self, key: &ObjectProp<'_>) -> Result<Vec<String>> {
        let list = key
            .value
            .as_array()
            .ok_or_else(|| wrong(key, &key.value, "must be a list"))?;
        list.elements
            .iter()
            .map(|item| self.expand(key, item))
            .collect()
    }

    /// Copilot also takes `"*"` and `"a,b"`.
    fn names(&self, key: &ObjectProp<'_>) -> Result<Vec<String>> {
        match &key.value {
            Value::StringLit(names) => Ok(names
                .value
                .split(',')
                .map(|name| name.trim().to_owned())
                .collect()),
            _ => self.list(key),
        }
    }

    fn pairs(&self, key: &str) -> Result<Vec<(String, String)>> {
        let Some(key) = self.find(&[key]) else {
            return Ok(Vec::new());
        };
        let map = key
            .value
            .as_object()
            .ok_or_else(|| wrong(key, &key.value, "must map names to values"))?;
        let pairs = map
            .properties
            .iter()
            .filter(|it| it.value.as_null_keyword().is_none());
        pairs
            .map(|it| Ok((it.name.as_str().to_owned(), self.expand(key, &it.value)?)))
            .collect()
    }

    fn expand(&self, key: &ObjectProp<'_>, value: &Value<'_>) -> Result<String> {
        match value {
            Value::StringLit(text) => self
                .variables
                .expand(&text.value)
                .map_err(|cause| wrong(key, value, &cause)),
            Value::NumberLit(number) => Ok(number.value.to_owned()),
            Value::BooleanLit(flag) => Ok(flag.value.to_string()),
            _ => Err(wrong(key, value, "must hold text")),
        }
    }
}

fn wrong(key: &ObjectProp<'_>, value: &Value<'_>, problem: &str) -> Mistake {
    Mistake::at(
        value,
        format!("`{}` {problem}", key.name.as_str().escape_debug()),
    )
}

/// Hosts write `envFile`, and TOML `env_file`.
fn fold(key: &str) -> String {
    key.replace(['_', '-', ' '], "").to_lowercase()
}

/// A server's name, with an underscore for each run of what a tool's name cannot hold.
fn prefix(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("_")
}
