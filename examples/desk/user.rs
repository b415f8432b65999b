//! Who is signed in. A real desk checks a session or a token here; this one believes the name.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use tooldef::Conversation;

#[derive(Clone, Copy)]
pub struct User {
    pub tenant: &'static str,
    name: &'static str,
    pub may_refund: bool,
}

const USERS: [User; 3] = [
    User {
        tenant: "acme",
        name: "ada",
        may_refund: true,
    },
    User {
        tenant: "acme",
        name: "tom",
        may_refund: false,
    },
    User {
        tenant: "globex",
        name: "ada",
        may_refund: true,
    },
];

impl User {
    pub fn with_token(token: &str) -> Option<Self> {
        USERS.into_iter().find(|user| user.caller() == token)
    }

    /// Makes a conversation this user's.
    pub fn enter(self, conversation: Conversation) -> Conversation {
        conversation.with_caller(self.caller()).with_value(self)
    }

    /// Chats, pauses and the journal go by the caller, so it has the tenant in it: both shops have an Ada.
    fn caller(&self) -> String {
        format!("{}/{}", self.tenant, self.name)
    }
}

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let header = request.headers.get(AUTHORIZATION);
        header
            .and_then(|header| Self::with_token(header.to_str().ok()?.strip_prefix("Bearer ")?))
            .ok_or((StatusCode::UNAUTHORIZED, "sign in first"))
    }
}
