//! Why a step failed.

use thirtyfour::error::{WebDriverError, WebDriverErrorInner as Cause};
use tooldef::ToolError;

use crate::address::AddressError;

/// What drivers say, under no code of its own, when a page is replaced during a command.
const LEFT_THE_PAGE: [&str; 4] = [
    "aborted by navigation",
    "does not belong to the document",
    "Document was unloaded",
    "no such execution context",
];

#[derive(Debug)]
pub(super) struct Fault {
    /// A clause, which may repeat what a page says and so must be masked.
    pub(super) message: String,
    pub(super) weight: Weight,
    /// The policy stopped it before the browser was asked, so the open page has no part in it.
    pub(super) is_refusal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    /// The page was not ready, so the same attempt may work in a moment.
    Passing,
    /// The step failed.
    Step,
    /// The call has used up what it may, so no loop goes on.
    Call,
    /// The browser is gone or stuck, or its page must not be read.
    Browser,
}

impl Fault {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self::of(Weight::Step, message)
    }

    pub(super) fn of(weight: Weight, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            weight,
            is_refusal: false,
        }
    }

    /// The same fault, with no hope in trying again.
    pub(super) fn settled(self) -> Self {
        match self.weight {
            Weight::Passing => Self::new(self.message),
            _ => self,
        }
    }

    /// The same fault as a sentence about `place`.
    pub(super) fn at(self, place: &str) -> Self {
        Self::of(self.weight, format!("{place} failed: {}", self.message))
    }

    pub(super) fn after(self, opening: &str) -> Self {
        Self::of(self.weight, format!("{opening} {}", self.message))
    }
}

impl From<AddressError> for Fault {
    fn from(error: AddressError) -> Self {
        Self {
            is_refusal: true,
            ..Self::new(error.to_string())
        }
    }
}

impl From<ToolError> for Fault {
    fn from(error: ToolError) -> Self {
        Self::new(error.message().trim_end_matches('.'))
    }
}

impl From<WebDriverError> for Fault {
    fn from(error: WebDriverError) -> Self {
        let (weight, info) = match error.into_inner() {
            Cause::ElementClickIntercepted(info)
            | Cause::ElementNotInteractable(info)
            | Cause::NoSuchElement(info)
            | Cause::StaleElementReference(info) => (Weight::Passing, info),
            Cause::ScriptTimeout(_) | Cause::WebDriverTimeout(_) => {
                return Self::of(Weight::Passing, "the page took too long");
            }
            Cause::InvalidSessionId(info) | Cause::NoSuchWindow(info) => (Weight::Browser, info),
            Cause::InsecureCertificate(_) => {
                return Self::new("the site's certificate is not trusted");
            }
            Cause::InvalidArgument(info)
            | Cause::InvalidCookieDomain(info)
            | Cause::InvalidElementState(info)
            | Cause::InvalidSelector(info)
            | Cause::JavascriptError(info)
            | Cause::MoveTargetOutOfBounds(info)
            | Cause::NotInSpec(info)
            | Cause::SessionNotCreated(info)
            | Cause::UnableToCaptureScreen(info)
            | Cause::UnableToSetCookie(info)
            | Cause::UnexpectedAlertOpen(info)
            | Cause::UnknownCommand(info)
            | Cause::UnknownError(info)
            | Cause::UnsupportedOperation(info) => (Weight::Step, info),
            Cause::HttpError(cause) => return Self::of(Weight::Browser, cause),
            Cause::RequestFailed(cause) => return Self::new(cause),
            other => return Self::new(other.to_string()),
        };
        // The rest is the driver's version and its stack.
        let lines = info.value.message.lines().map(str::trim);
        let said: Vec<_> = lines
            .take_while(|line| {
                !line.starts_with("(Session info") && !line.starts_with("Build info")
            })
            .collect();
        let said = said.join(" ");
        match LEFT_THE_PAGE.iter().any(|sign| said.contains(sign)) {
            true => Self::of(Weight::Passing, said),
            false => Self::of(weight, said),
        }
    }
}
