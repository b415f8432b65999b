//! Authenticates a request, and gives it a conversation.

use std::fmt;

use http::request::Parts;
use subtle::ConstantTimeEq;

use super::refusal::Refusal;
use crate::mcp::server::shared::Admitted;
use crate::tool::BoxFuture;
use crate::{Conversation, ToolManager};

type Hook =
    dyn Fn(Credentials, Conversation) -> BoxFuture<'static, Option<Conversation>> + Send + Sync;

/// What a request shows to an [authentication hook](super::HttpServer::authenticate).
///
/// ```
/// use tooldef::{Conversation, mcp::Credentials};
///
/// /// What the app's own middleware puts in a request.
/// #[derive(Clone)]
/// struct SignedIn(String);
///
/// async fn admit(credentials: Credentials, chat: Conversation) -> Option<Conversation> {
///     let SignedIn(user) = credentials.extension()?;
///     Some(chat.with_caller(user))
/// }
/// # let _ = tooldef::mcp::Server::new(tooldef::ToolManager::builder().build()?).http().authenticate(admit);
/// # Ok::<(), tooldef::SetupError>(())
/// ```
pub struct Credentials(Parts);

impl Credentials {
    /// The token of an `Authorization: Bearer` header.
    pub fn bearer_token(&self) -> Option<&str> {
        let (scheme, token) = self.header("authorization")?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    }

    /// The first header of this name, if it is ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers.get(name)?.to_str().ok()
    }

    /// What the middleware of your own app has added to the request.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.0.extensions.get()
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

#[derive(Default)]
pub(super) struct Authentication {
    /// Each caller and its token.
    pub(super) tokens: Vec<(String, String)>,
    pub(super) hook: Option<Box<Hook>>,
    #[cfg(feature = "oauth")]
    pub(super) verifier: Option<super::oauth::Verifier>,
}

impl Authentication {
    pub(super) fn is_off(&self) -> bool {
        #[cfg(feature = "oauth")]
        if self.verifier.is_some() {
            return false;
        }
        self.tokens.is_empty() && self.hook.is_none()
    }

    /// Notes in the request who is calling.
    pub(super) async fn admit(
        &self,
        request: &mut Parts,
        tools: &ToolManager,
    ) -> Result<(), Refusal> {
        if !self.is_off() {
            let chat = self.identify(Credentials(request.clone()), tools).await?;
            request.extensions.insert(Admitted(chat));
        }
        Ok(())
    }

    async fn identify(
        &self,
        credentials: Credentials,
        tools: &ToolManager,
    ) -> Result<Conversation, Refusal> {
        let known = credentials.bearer_token().and_then(|sent| {
            let matches =
                |(_, token): &&(String, String)| token.as_bytes().ct_eq(sent.as_bytes()).into();
            self.tokens.iter().find(matches)
        });
        if let Some((caller, _)) = known {
            return Ok(tools.conversation().with_caller(caller));
        }
        let refusal = Refusal::unauthorized();
        #[cfg(feature = "oauth")]
        let refusal = match &self.verifier {
            Some(verifier) => match verifier.admit(credentials.bearer_token(), tools).await {
                Ok(chat) => return Ok(chat),
                Err(refusal) => refusal,
            },
            None => refusal,
        };
        match &self.hook {
            Some(hook) => hook(credentials, tools.conversation()).await.ok_or(refusal),
            None => Err(refusal),
        }
    }
}

impl fmt::Debug for Authentication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authentication")
            .field("tokens", &self.tokens.len())
            .field("hook", &self.hook.is_some())
            .finish()
    }
}
