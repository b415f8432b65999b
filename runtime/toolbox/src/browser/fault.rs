//! Why a step failed.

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
    pub(super) cause: Cause,
}

/// The causes that a caller treats apart from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// The policy stopped it before the browser was asked, so the open page has no part in it.
    Policy,
    /// The element was out of reach, so nothing was done to it.
    Element,
    /// A dialog is open, so the command was not run.
    Dialog,
    TabClosed,
    Other,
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
            cause: Cause::Other,
        }
    }

    /// From the code and the message of a WebDriver error.
    pub(super) fn from_driver(code: &str, message: &str) -> Self {
        // The rest is the driver's version and its stack.
        let is_cause =
            |line: &&str| !line.starts_with("(Session info") && !line.starts_with("Build info");
        let said = Vec::from_iter(message.lines().map(str::trim).take_while(is_cause)).join(" ");
        match code {
            "element click intercepted"
            | "element not interactable"
            | "no such element"
            | "stale element reference" => Self {
                cause: Cause::Element,
                ..Self::of(Weight::Passing, said)
            },
            "unexpected alert open" => Self {
                cause: Cause::Dialog,
                ..Self::new(said)
            },
            "no such window" => Self {
                cause: Cause::TabClosed,
                ..Self::new("the tab has closed")
            },
            "script timeout" | "timeout" => Self::of(Weight::Passing, "the page took too long"),
            "insecure certificate" => Self::new("the site's certificate is not trusted"),
            _ if LEFT_THE_PAGE.iter().any(|sign| said.contains(sign)) => {
                Self::of(Weight::Passing, said)
            }
            "invalid session id" => Self::of(Weight::Browser, said),
            _ if said.is_empty() => Self::new(format!("the driver gave the error `{code}`")),
            _ => Self::new(said),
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
            cause: Cause::Policy,
            ..Self::new(error.to_string())
        }
    }
}

impl From<ToolError> for Fault {
    fn from(error: ToolError) -> Self {
        Self::new(error.message().trim_end_matches('.'))
    }
}
