//! Checks around a call: guards, grants, and a person's answers and approval.
//!
//! All of them fail closed. A guard or an approver that returns an error, panics or stays silent
//! stops the call.
//!
//! An [`Approver`] answers while the call waits. Where the answer comes in a later request, or days
//! later, use [`Conversation::respond_or_pause`](crate::Conversation::respond_or_pause).
//! [Safety](crate::guide::safety) has the rules of both.
//!
//! ```
//! use tooldef::guard::{ApprovalRequest, Decision, Verdict};
//! use tooldef::{ToolManager, tool};
//!
//! /// Pay an order back.
//! #[tool]
//! async fn refund(order: String, amount: u32) -> String {
//!     format!("Refunded {amount} on {order}.")
//! }
//!
//! # tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
//! let tools = ToolManager::builder()
//!     .tool(RefundTool)
//!     .before(|call| async move {
//!         Ok(if call.caller().is_some() { Verdict::pass() } else { Verdict::block("Sign in first.") })
//!     })
//!     .confirm_if("Refund {amount} on {order}?", |call| call.field::<u32>("amount").is_ok_and(|amount| amount > 100))
//!     .approver(|_request: ApprovalRequest| async { Ok(Decision::deny("Offer a voucher instead.")) })
//!     .build()?;
//!
//! let chat = tools.conversation().with_caller("customer-7");
//! assert!(!chat.call("refund", r#"{"order":"A1","amount":20}"#).await.is_error());
//! assert!(chat.call("refund", r#"{"order":"A1","amount":500}"#).await.text().contains("voucher"));
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod approval;
mod asker;
mod call;
mod grants;
mod hooks;
mod owner;
mod redact;
mod remembered;
mod template;
mod terminal;

pub use approval::{ApprovalRequest, Approver, Decision};
pub(crate) use approval::{Choice, DynApprover};
pub(crate) use asker::DynAsker;
pub use asker::{Answer, Asker, Question};
pub(crate) use call::Checked;
pub use call::CheckedCall;
#[cfg(feature = "oauth")]
pub(crate) use grants::TokenScopes;
pub use grants::{Grant, Grants};
pub(crate) use hooks::{After, Around, Before, Ruling};
pub use hooks::{Next, Verdict};
pub(crate) use owner::Owner;
pub use redact::Redactor;
pub(crate) use remembered::Remembered;
pub(crate) use template::{placeholders, render};
pub use terminal::TerminalApprover;
