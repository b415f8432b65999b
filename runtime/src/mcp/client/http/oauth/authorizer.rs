//! Answers a server's challenge with a token: one that is saved, refreshed or new.

use std::sync::{Arc, Mutex};

use http::StatusCode;
use http::header::WWW_AUTHENTICATE;
use reqwest::Response;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, AuthorizationRequest,
    AuthorizationSession, ClientCredentialsConfig, CredentialStore, InMemoryCredentialStore,
    OAuthClientConfig, WWWAuthenticateParams,
};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::redirect::Redirect;
use super::storage::{Saved, TokenFile};
use super::{LoginHook, OAuth};
use crate::mcp::client::http::Failure;
use crate::panics::lock;

/// A refusal that another token may get past.
#[derive(Default)]
pub(in crate::mcp::client::http) struct Challenge {
    header: Option<String>,
    scopes: Vec<String>,
    /// The token is good, but lacks these scopes.
    pub(in crate::mcp::client::http) wants_more: bool,
}

impl Challenge {
    pub(in crate::mcp::client::http) fn of(response: &Response) -> Option<Self> {
        let wants_more = match response.status() {
            StatusCode::UNAUTHORIZED => false,
            StatusCode::FORBIDDEN => true,
            _ => return None,
        };
        let values = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let header = Vec::from_iter(values.filter_map(|value| value.to_str().ok())).join(", ");
        let params = WWWAuthenticateParams::parse(&header, response.url());
        let scopes = params
            .scope
            .iter()
            .flat_map(|scope| scope.split_whitespace());
        (!wants_more || params.is_insufficient_scope()).then(|| Self {
            header: (!header.is_empty()).then_some(header),
            scopes: scopes.map(str::to_owned).collect(),
            wants_more,
        })
    }
}

pub(in crate::mcp::client::http) struct Authorizer {
    url: String,
    settings: OAuth,
    file: Option<TokenFile>,
    /// `None` until the file has been read.
    saved: Mutex<Option<Saved>>,
    /// Requests that are refused together share one new token.
    renewing: tokio::sync::Mutex<()>,
}

enum Reason {
    /// This token, or the lack of one, was refused.
    Refused(Option<String>),
    Asked,
}

impl Authorizer {
    pub(super) fn new(url: String, settings: OAuth) -> Self {
        Self {
            file: (settings.token_folder.as_ref())
                .map(|folder| TokenFile::new(folder, &url, settings.client_id.as_deref())),
            url,
            settings,
            saved: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
        }
    }

    /// The token to try first. A file that cannot be read is reported if the server wants a token.
    pub(in crate::mcp::client::http) fn token(&self) -> Option<String> {
        let mut saved = lock(&self.saved);
        let read = || {
            self.file
                .as_ref()
                .and_then(|file| file.read().ok())
                .unwrap_or_default()
        };
        saved.get_or_insert_with(read).access_token()
    }

    /// A token in place of the `refused` one. `None` if no other would do better.
    pub(in crate::mcp::client::http) async fn renew(
        self: &Arc<Self>,
        refused: Option<String>,
        challenge: Challenge,
        hook: Option<Arc<LoginHook>>,
    ) -> Result<Option<String>, Failure> {
        let this = self.clone();
        // A refresh token may work only once, so its successor must be saved even if the call is given up.
        let work = async move { this.update(Reason::Refused(refused), challenge, hook).await };
        let outcome = tokio::spawn(work).await;
        outcome.unwrap_or_else(|error| Err(Failure::Login(error.to_string())))
    }

    pub(super) async fn login(&self, hook: Option<Arc<LoginHook>>) -> Result<(), Failure> {
        self.update(Reason::Asked, Challenge::default(), hook)
            .await
            .map(drop)
    }

    async fn update(
        &self,
        reason: Reason,
        challenge: Challenge,
        hook: Option<Arc<LoginHook>>,
    ) -> Result<Option<String>, Failure> {
        let _renewing = self.renewing.lock().await;
        let needs_person = !self.settings.is_machine;
        let can_log_in = hook.is_some() || !needs_person;
        if !can_log_in && self.file.as_ref().is_some_and(|file| !file.exists()) {
            return Err(Failure::LoginNeeded);
        }
        // Another process may have logged in, or be about to use the same refresh token.
        let (_lock, mut saved) = match &self.file {
            Some(file) => (Some(file.lock().await?), file.read()),
            None => (None, Ok(lock(&self.saved).clone().unwrap_or_default())),
        };
        if matches!(reason, Reason::Asked) {
            saved = Ok(saved.unwrap_or_default());
        }
        let mut saved = saved?;
        let renewal = async {
            match &reason {
                Reason::Refused(token)
                    if saved
                        .access_token()
                        .is_some_and(|it| Some(&it) != token.as_ref()) =>
                {
                    return Ok(true);
                }
                Reason::Refused(_) if challenge.wants_more => {
                    if challenge
                        .scopes
                        .iter()
                        .all(|scope| saved.asked.contains(scope))
                    {
                        return Ok(false);
                    }
                    saved.wanted.extend(challenge.scopes.iter().cloned());
                }
                Reason::Refused(Some(_))
                    if needs_person && self.refresh(&challenge, &mut saved).await? =>
                {
                    return Ok(true);
                }
                _ => {}
            }
            match &hook {
                _ if !needs_person => self.as_machine(&challenge, &mut saved).await?,
                Some(hook) => self.as_person(&challenge, &mut saved, &**hook).await?,
                None => return Err(Failure::LoginNeeded),
            }
            Ok(true)
        };
        // rmcp logs codes and parts of token responses.
        let outcome = renewal.with_subscriber(NoSubscriber::default()).await;
        *lock(&self.saved) = Some(saved.clone());
        if let (Some(file), Some(_)) = (&self.file, &saved.credentials) {
            file.write(&saved)?;
        }
        Ok(if outcome? { saved.access_token() } else { None })
    }

    /// Done each time, since a server may move to another authorization server.
    async fn discover(
        &self,
        challenge: &Challenge,
    ) -> Result<
        (
            AuthorizationManager,
            AuthorizationMetadata,
            InMemoryCredentialStore,
        ),
        AuthError,
    > {
        let mut manager = AuthorizationManager::new(&self.url).await?;
        if let Some(issuer) = &self.settings.issuer {
            manager.set_expected_issuer(issuer)?;
        }
        let found = manager
            .resolve_metadata_from_challenge(challenge.header.as_deref())
            .await?;
        manager.set_metadata(found.metadata.clone());
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());
        Ok((manager, found.metadata, store))
    }

    /// False if it takes a new login.
    async fn refresh(&self, challenge: &Challenge, saved: &mut Saved) -> Result<bool, AuthError> {
        let Some(credentials) = saved.credentials.clone() else {
            return Ok(false);
        };
        let (mut manager, _, store) = self.discover(challenge).await?;
        let mut client = OAuthClientConfig::new(&credentials.client_id, &self.url);
        client.client_secret = saved
            .client_secret
            .clone()
            .or(self.settings.client_secret.clone());
        manager.configure_client(client)?;
        store.save(credentials).await?;
        match manager.refresh_token().await {
            Ok(_) => saved.credentials = store.load().await?,
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                return Ok(false);
            }
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    async fn scopes(&self, manager: &AuthorizationManager, saved: &mut Saved) -> Vec<String> {
        // Taken, so that a scope which is refused does not spoil every later login.
        let mut scopes = std::mem::take(&mut saved.wanted);
        scopes.extend(saved.asked.iter().cloned());
        if self.settings.scopes.is_empty() {
            scopes.extend(manager.select_initial_scopes(&[]).await);
        }
        scopes.extend(self.settings.scopes.iter().cloned());
        scopes.into_iter().collect()
    }

    async fn as_machine(&self, challenge: &Challenge, saved: &mut Saved) -> Result<(), AuthError> {
        let (mut manager, _, store) = self.discover(challenge).await?;
        let mut scopes = self.scopes(&manager, saved).await;
        scopes.retain(|scope| scope != "offline_access");
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: self.settings.client_id.clone().unwrap_or_default(),
            client_secret: self.settings.client_secret.clone().unwrap_or_default(),
            scopes: scopes.clone(),
            resource: Some(self.url.clone()),
        };
        manager.configure_client_credentials(&config)?;
        manager.exchange_client_credentials(&config).await?;
        (saved.credentials, saved.asked) = (store.load().await?, scopes.into_iter().collect());
        Ok(())
    }

    async fn as_person(
        &self,
        challenge: &Challenge,
        saved: &mut Saved,
        hook: &LoginHook,
    ) -> Result<(), Failure> {
        let (mut manager, metadata, store) = self.discover(challenge).await?;
        let scopes = self.scopes(&manager, saved).await;
        let redirect = Redirect::listen(self.settings.redirect_port).await?;
        let mut request = AuthorizationRequest::new(redirect.url())
            .with_initial_scope_selection()
            .with_scopes(&scopes);
        let takes_document = metadata
            .additional_fields
            .get("client_id_metadata_document_supported");
        let mut issued_secret = None;
        match (&self.settings.client_id, &self.settings.client_metadata_url) {
            (Some(id), _) => {
                (request.client_id, request.client_secret) =
                    (Some(id.clone()), self.settings.client_secret.clone());
            }
            (_, Some(url)) if takes_document == Some(&true.into()) => {
                request = request.with_client_metadata_url(url)
            }
            // A session would register too, but keep the secret that a refresh needs to itself.
            _ => {
                let scopes = Vec::from_iter(scopes.iter().map(String::as_str));
                let client = manager
                    .register_client(env!("CARGO_PKG_NAME"), redirect.url(), &scopes)
                    .await?;
                issued_secret.clone_from(&client.client_secret);
                (request.client_id, request.client_secret) =
                    (Some(client.client_id), client.client_secret);
            }
        }
        let session = AuthorizationSession::new(manager, request)
            .await
            .map_err(|(_, error)| error)?;
        let answer = redirect
            .follow(session.get_authorization_url(), hook)
            .await?;
        session.handle_callback_url(&answer).await?;
        (saved.credentials, saved.client_secret) = (store.load().await?, issued_secret);
        saved.asked = scopes.into_iter().collect();
        Ok(())
    }
}

impl From<AuthError> for Failure {
    fn from(error: AuthError) -> Self {
        Self::Login(match error {
            AuthError::HttpError(error) => crate::http_client::causes(error),
            error => error.to_string(),
        })
    }
}
