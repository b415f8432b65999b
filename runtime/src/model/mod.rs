//! Whatever answers a prompt: the [`Model`] trait, a [`ScriptedModel`] for tests, and with the
//! `agent` feature a `Client` for the providers' HTTP APIs.
//!
//! ```
//! use tooldef::model::{Model, Request, ScriptedModel};
//!
//! # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
//! let model = ScriptedModel::new().say("SELECT 1");
//! let turn = model.complete(Request::new("Count to one.").with_system("Write SQL.")).await?;
//! assert_eq!(turn.text(), "SELECT 1");
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "agent")]
mod client;
mod error;
mod history;
mod request;
mod scripted;

use std::fmt;
use std::sync::Arc;

#[cfg(feature = "agent")]
pub use client::{Client, ClientBuilder};
pub use error::{ModelError, ModelErrorKind};
pub use history::History;
pub use request::{Request, Update};
pub use scripted::ScriptedModel;

use crate::format::{Format, Turn};
use crate::tool::BoxFuture;

/// A language model: one request in, one turn out.
///
/// Implement it to put a client that you already have behind an agent.
///
/// ```
/// use tooldef::model::{Model, ModelError, Request};
/// use tooldef::{Format, Turn};
///
/// struct Mine;
///
/// impl Model for Mine {
///     fn format(&self) -> Format {
///         Format::BEDROCK
///     }
///
///     async fn complete(&self, request: Request) -> Result<Turn, ModelError> {
///         let messages = request.history().messages(self.format())?;
///         // Send them, with `request.system()` and `request.tools()`.
///         let body = r#"{"output": {"message": {"role": "assistant", "content": [{"text": "Hi"}]}}}"#;
///         Ok(self.format().parse(body)?)
///     }
/// }
/// ```
pub trait Model: Send + Sync + 'static {
    /// The format of the definitions and messages that it takes, and of the turns that it gives.
    fn format(&self) -> Format;

    /// Asks for the next turn. Dropping the future gives the request up.
    ///
    /// # Errors
    ///
    /// If there is no turn to be had. Any retries have been made by then.
    fn complete(&self, request: Request) -> impl Future<Output = Result<Turn, ModelError>> + Send;

    /// Erases the model's type, to keep it in a struct or to share it.
    fn into_any(self) -> AnyModel
    where
        Self: Sized,
    {
        AnyModel(Arc::new(self))
    }
}

/// A [`Model`] of any type. Clones are cheap and share it.
#[derive(Clone)]
pub struct AnyModel(Arc<dyn DynModel>);

impl Model for AnyModel {
    fn format(&self) -> Format {
        self.0.format()
    }

    fn complete(&self, request: Request) -> impl Future<Output = Result<Turn, ModelError>> + Send {
        self.0.complete(request)
    }

    fn into_any(self) -> AnyModel {
        self
    }
}

impl fmt::Debug for AnyModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyModel")
            .field("format", &self.0.format())
            .finish_non_exhaustive()
    }
}

trait DynModel: Send + Sync {
    fn format(&self) -> Format;
    fn complete(&self, request: Request) -> BoxFuture<'_, Result<Turn, ModelError>>;
}

impl<M: Model> DynModel for M {
    fn format(&self) -> Format {
        Model::format(self)
    }

    fn complete(&self, request: Request) -> BoxFuture<'_, Result<Turn, ModelError>> {
        Box::pin(Model::complete(self, request))
    }
}
