//! Asking a person for a value that a tool needs.

use std::fmt::Display;

use serde_json::Value;

use super::CheckedCall;
use crate::json::Json;
use crate::schema::Schema;
use crate::tool::{BoxFuture, ToolError};

/// Puts the questions of `#[ask(..)]` and [`Context::ask`](crate::Context::ask) to a person.
///
/// An answer that does not fit is asked for again, three times in all. An error, a panic, or no
/// answer within the approval timeout is a denial.
///
/// A closure is one, if it names the type of its parameter:
///
/// ```
/// use tooldef::guard::{Answer, Question};
///
/// # async fn show_form(_: &str, _: &tooldef::Schema) -> std::io::Result<Option<String>> { Ok(None) }
/// let builder = tooldef::ToolManager::builder().asker(|question: Question| async move {
///     Ok(match show_form(question.text(), question.form()).await? {
///         Some(json) => Answer::new(json),
///         None => Answer::decline("The user closed the form."),
///     })
/// });
/// ```
pub trait Asker: Send + Sync + 'static {
    /// Answers one question. A batch may ask several at once.
    ///
    /// # Errors
    ///
    /// If the person could not be asked. The call is then denied.
    fn answer(&self, question: Question) -> impl Future<Output = Result<Answer, ToolError>> + Send;
}

impl<F, Fut> Asker for F
where
    F: Fn(Question) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<Answer, ToolError>> + Send,
{
    fn answer(&self, question: Question) -> impl Future<Output = Result<Answer, ToolError>> + Send {
        self(question)
    }
}

/// The object-safe twin of [`Asker`].
pub(crate) trait DynAsker: Send + Sync {
    fn ask(&self, question: Question) -> BoxFuture<'_, Result<Answer, ToolError>>;
}

impl<A: Asker> DynAsker for A {
    fn ask(&self, question: Question) -> BoxFuture<'_, Result<Answer, ToolError>> {
        Box::pin(async move { self.answer(question).await })
    }
}

/// A question for an [`Asker`].
///
/// Its text may hold a model's: escape it for wherever it is shown. [`Asker`] has an example.
#[derive(Clone, Debug)]
pub struct Question {
    pub(crate) call: CheckedCall,
    pub(crate) text: String,
    pub(crate) form: Schema,
    pub(crate) problem: Option<String>,
}

impl Question {
    /// The call that needs the answer.
    pub fn call(&self) -> &CheckedCall {
        &self.call
    }

    /// What to ask.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The schema of the answer.
    pub fn form(&self) -> &Schema {
        &self.form
    }

    /// What was wrong with the last answer, if the question is being put again.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }
}

/// A person's answer to a [`Question`].
///
/// ```
/// use tooldef::{guard::Answer, serde_json::json};
///
/// let reason = Answer::text("Late").by("ada");
/// let address = Answer::new(json!({"city": "Oslo", "floor": 3}));
/// let nothing = Answer::decline("The user closed the form.");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Answer {
    /// The answer's text, or the message of one who declined.
    pub(crate) given: Result<String, String>,
    pub(crate) by: Option<String>,
}

impl Answer {
    /// An answer as JSON text or a `Value`, which is validated and repaired like a call's arguments.
    /// Text that is not JSON is taken as a string, so `Late` will do for `"Late"`.
    pub fn new(json: impl Display) -> Self {
        Self {
            given: Ok(json.to_string()),
            by: None,
        }
    }

    /// An answer that a person typed, which is a string even if it reads as JSON, as `null` and `[1]` do.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::new(Json::from(text.as_ref()))
    }

    /// The person will not answer, so the call is denied. The model reads the message.
    pub fn decline(message: impl Into<String>) -> Self {
        Self {
            given: Err(message.into()),
            by: None,
        }
    }

    /// Says who answered, for the [event](crate::event::EventKind::QuestionAnswered).
    pub fn by(mut self, who: impl Into<String>) -> Self {
        self.by = Some(who.into());
        self
    }
}

impl From<&str> for Answer {
    fn from(json: &str) -> Self {
        Self::new(json)
    }
}

impl From<String> for Answer {
    fn from(json: String) -> Self {
        Self::new(json)
    }
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self::new(value)
    }
}
