//! Authenticates a request, and gives it a conversation.

use std::fmt;

use http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use subtle::ConstantTimeEq;

use crate::tool::BoxFuture;
use crate::{Conversation, ToolManager};

type Hook =
    dyn Fn(Credentials, Conversation) -> BoxFuture<'static, Option<Conversation>> + Send + Sync;

/// What a request shows to an [authentication hook](super::HttpServer::authenticate).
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
}

/// Private, so that no middleware can put one in a request.
#[derive(Clone)]
struct Admitted(Conversation);

impl Authentication {
    pub(super) fn is_off(&self) -> bool {
        self.tokens.is_empty() && self.hook.is_none()
    }

    /// Says whether the request may go on, and notes in it who is calling.
    pub(super) async fn admit(&self, request: &mut Parts, tools: &ToolManager) -> bool {
        if self.is_off() {
            return true;
        }
        let credentials = Credentials(request.clone());
        let known = credentials.bearer_token().and_then(|sent| {
            let matches =
                |(_, token): &&(String, String)| token.as_bytes().ct_eq(sent.as_bytes()).into();
            self.tokens.iter().find(matches)
        });
        let chat = match (known, &self.hook) {
            (Some((caller, _)), _) => Some(tools.conversation().with_caller(caller)),
            (None, Some(hook)) => hook(credentials, tools.conversation()).await,
            (None, None) => None,
        };
        chat.map(|chat| request.extensions.insert(Admitted(chat)))
            .is_some()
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

/// The conversation that the request was admitted to.
pub(in crate::mcp::server) fn authenticated(
    context: &RequestContext<RoleServer>,
) -> Option<Conversation> {
    let Admitted(chat) = context.extensions.get::<Parts>()?.extensions.get()?;
    Some(chat.clone())
}

/// Empty for a request that needed no authentication.
pub(super) fn caller(request: &Parts) -> &str {
    let admitted = request.extensions.get();
    admitted
        .and_then(|Admitted(chat)| chat.caller())
        .unwrap_or_default()
}
