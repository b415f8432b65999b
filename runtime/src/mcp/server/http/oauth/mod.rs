//! The server as an OAuth resource: its metadata, its challenges, and the check of a client's token.

mod keys;

use http::{HeaderValue, StatusCode};
use jsonwebtoken::{AlgorithmFamily, Validation};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use super::refusal::Refusal;
use crate::guard::TokenScopes;
use crate::mcp::McpError;
use crate::{Conversation, ToolManager};
use keys::Keys;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may be ahead, in seconds.
const CLOCK_SKEW: u64 = 30;

/// Admits clients by the JWT access tokens of one authorization server.
///
/// A token's subject is the caller, and each of its scopes is a [grant](crate::guard::Grants) for
/// that one request.
///
/// ```
/// use tooldef::mcp::{ProtectedResource, Server};
///
/// # let tools = tooldef::ToolManager::builder().build()?;
/// let resource = ProtectedResource::new("https://tools.example.com/mcp", "https://login.example.com");
/// let server = Server::new(tools).http().oauth(resource.require_scope("tools"));
/// # Ok::<(), tooldef::SetupError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ProtectedResource {
    url: String,
    issuer: String,
    required_scopes: Vec<String>,
}

impl ProtectedResource {
    /// `url` is the endpoint as clients know it, and must be a token's audience. The keys are
    /// found through the metadata of `issuer`.
    pub fn new(url: impl Into<String>, issuer: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            issuer: issuer.into(),
            required_scopes: Vec::new(),
        }
    }

    /// A scope that every token must have, and that clients are told to ask for.
    pub fn require_scope(mut self, scope: impl Into<String>) -> Self {
        self.required_scopes.push(scope.into());
        self
    }
}

pub(super) struct Verifier {
    resource: ProtectedResource,
    metadata_url: Url,
    keys: Keys,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    /// Text with spaces between, or a list. Entra and Okta call it `scp`.
    #[serde(default)]
    scope: Value,
    #[serde(default)]
    scp: Value,
}

impl Verifier {
    pub(super) fn new(resource: ProtectedResource) -> Result<Self, McpError> {
        let [mut metadata_url, issuer] =
            [secure_url(&resource.url)?, secure_url(&resource.issuer)?];
        if let Some(scope) = resource
            .required_scopes
            .iter()
            .find(|scope| !is_scope(scope))
        {
            return Err(McpError::config(format!(
                "{scope:?} is not one OAuth scope"
            )));
        }
        metadata_url.set_path(&format!(
            "{WELL_KNOWN}{}",
            metadata_url.path().trim_end_matches('/')
        ));
        Ok(Self {
            keys: Keys::new(&resource.issuer, &issuer)?,
            resource,
            metadata_url,
        })
    }

    /// The host that clients name in their requests.
    pub(super) fn host(&self) -> &str {
        self.metadata_url.host_str().unwrap_or_default()
    }

    /// The resource's metadata, if it is at `path`.
    pub(super) fn metadata(&self, path: &str) -> Option<String> {
        [self.metadata_url.path(), WELL_KNOWN]
            .contains(&path)
            .then(|| {
                let resource = &self.resource;
                let mut metadata = json!({
                    "resource": resource.url,
                    "authorization_servers": [resource.issuer],
                    "bearer_methods_supported": ["header"],
                });
                if !resource.required_scopes.is_empty() {
                    metadata["scopes_supported"] = json!(resource.required_scopes);
                }
                metadata.to_string()
            })
    }

    pub(super) async fn admit(
        &self,
        token: Option<&str>,
        tools: &ToolManager,
    ) -> Result<Conversation, Refusal> {
        let token = token.ok_or_else(|| self.challenge(None, None))?;
        let claims = self.verify(token).await?;
        let lists = [claims.scope, claims.scp].map(|scopes| match scopes {
            Value::String(scopes) => scopes.split_whitespace().map(str::to_owned).collect(),
            list => serde_json::from_value::<Vec<String>>(list).unwrap_or_default(),
        });
        let scopes = TokenScopes(lists.concat());
        if !self
            .resource
            .required_scopes
            .iter()
            .all(|scope| scopes.has(scope))
        {
            return Err(self.challenge(Some("insufficient_scope"), None));
        }
        Ok(tools
            .conversation()
            .with_caller(claims.sub)
            .with_value(scopes))
    }

    async fn verify(&self, token: &str) -> Result<Claims, Refusal> {
        let invalid = || self.challenge(Some("invalid_token"), None);
        let header = jsonwebtoken::decode_header(token).map_err(|_| invalid())?;
        // Whoever can read a published secret could sign with it.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(invalid());
        }
        let keys = self
            .keys
            .named(header.kid.as_deref())
            .await
            .ok_or_else(|| {
                Refusal::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "The keys to check the token with cannot be had.",
                )
            })?;
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        rules.set_issuer(&[&self.resource.issuer]);
        rules.set_audience(&[&self.resource.url]);
        // The second takes the leeway back from the expiry.
        (rules.leeway, rules.reject_tokens_expiring_in_less_than) = (CLOCK_SKEW, CLOCK_SKEW);
        rules.validate_nbf = true;
        let verified = keys
            .iter()
            .find_map(|key| jsonwebtoken::decode::<Claims>(token, key, &rules).ok());
        let claims = verified.map(|token| token.claims);
        claims
            .filter(|claims| !claims.sub.is_empty())
            .ok_or_else(invalid)
    }

    /// Tells the client which scope to get, if it calls a tool that needs a grant which it lacks.
    pub(super) async fn check_call(&self, chat: &Conversation, body: &[u8]) -> Result<(), Refusal> {
        #[derive(Deserialize)]
        struct Call {
            method: String,
            params: Named,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }

        if let Some(scopes) = chat.value::<TokenScopes>()
            && let Ok(Call { method, params }) = serde_json::from_slice(body)
            && method == "tools/call"
            && let Some(spec) = chat.manager().get(&params.name)
            && let Some(scope) = spec
                .grant()
                .filter(|scope| is_scope(scope) && !scopes.has(scope))
            && chat
                .offered()
                .is_ok_and(|specs| specs.iter().any(|it| it.name() == spec.name()))
            && matches!(chat.grants().get(scope).await, Ok(None))
        {
            return Err(self.challenge(Some("insufficient_scope"), Some(scope)));
        }
        Ok(())
    }

    fn challenge(&self, error: Option<&str>, extra_scope: Option<&str>) -> Refusal {
        let mut header = format!(r#"Bearer resource_metadata="{}""#, self.metadata_url);
        let required = self.resource.required_scopes.iter().map(String::as_str);
        let scopes = Vec::from_iter(required.chain(extra_scope)).join(" ");
        if !scopes.is_empty() {
            header += &format!(r#", scope="{scopes}""#);
        }
        if let Some(error) = error {
            header += &format!(r#", error="{error}""#);
        }
        let mut refusal = match error {
            Some("insufficient_scope") => Refusal::new(
                StatusCode::FORBIDDEN,
                format!("The token needs the scopes: {scopes}"),
            ),
            _ => Refusal::unauthorized(),
        };
        refusal.challenge = HeaderValue::try_from(header).ok();
        refusal
    }
}

fn is_scope(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
}

/// Keys that came in the clear could be anyone's.
fn secure_url(text: &str) -> Result<Url, McpError> {
    let is_secure = |url: &Url| {
        let is_loopback = url
            .host_str()
            .is_some_and(|host| super::LOOPBACK.contains(&host));
        url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
    };
    let url = Url::parse(text).ok().filter(is_secure);
    url.ok_or_else(|| {
        McpError::config(format!(
            "{text:?} must be an https:// URL, or one on loopback"
        ))
    })
}
