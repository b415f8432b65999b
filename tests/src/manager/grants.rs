//! Grants, their scopes and their expiry.

use tokio::time::sleep;
use tooldef::guard::{ApprovalRequest, Decision};
use tooldef::testing::ScriptedApprover;
use tooldef::{Conversation, ErrorKind, ToolCall, ToolManagerBuilder, tool};

use super::support::*;

/// Read the ledger.
#[tool(register = false, grant = "books")]
async fn ledger() -> &'static str {
    "balanced"
}

fn builder() -> ToolManagerBuilder {
    careful_shop().0.tool(LedgerTool)
}

async fn may_read(chat: &Conversation) -> bool {
    let result = chat.call("ledger", "{}").await;
    if result.is_error() {
        assert_refused(&result, ErrorKind::Denied);
    }
    !result.is_error()
}

#[tokio::test(start_paused = true)]
async fn a_grant_is_one_callers_and_can_be_listed_revoked_or_expire() {
    let tools = builder().build().unwrap();
    let chat = tools.conversation().with_caller("a");
    assert!(!may_read(&chat).await);

    chat.grants().grant("mail", HOUR).await.unwrap();
    assert!(!may_read(&chat).await);
    chat.grants().grant("books", HOUR).await.unwrap();
    assert!(may_read(&tools.conversation().with_caller("a")).await);
    assert!(!may_read(&tools.conversation().with_caller("b")).await);
    let listed = chat.grants().list().await.unwrap();
    assert_eq!(
        listed.iter().map(|grant| grant.scope()).collect::<Vec<_>>(),
        ["books", "mail"]
    );

    assert!(chat.grants().revoke("books").await.unwrap());
    assert!(!may_read(&chat).await);
    chat.grants().grant("books", HOUR).await.unwrap();
    sleep(HOUR + SECOND).await;
    assert!(!may_read(&chat).await);
    assert!(chat.grants().list().await.unwrap().is_empty());
}

#[tokio::test]
async fn no_callers_name_reaches_anothers_grants() {
    let tools = builder().build().unwrap();
    let anonymous = tools.conversation();
    anonymous
        .grants()
        .grant("books", std::time::Duration::MAX)
        .await
        .unwrap();
    tools
        .conversation()
        .with_caller("a")
        .grants()
        .grant("b:books", HOUR)
        .await
        .unwrap();
    assert!(may_read(&anonymous).await);
    for chat in [
        tools.conversation(),
        tools.conversation().with_caller("a:b"),
        tools.conversation().with_caller(""),
    ] {
        assert!(!may_read(&chat).await);
        assert!(chat.grants().list().await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_grant_is_asked_for_only_if_the_host_says_so() {
    let approver = ScriptedApprover::new([Decision::approve(), Decision::approve_for(HOUR)]);
    assert!(
        !may_read(
            &builder()
                .approver(approver.clone())
                .build()
                .unwrap()
                .conversation()
        )
        .await
    );
    assert!(approver.requests().is_empty());

    let chat = builder()
        .approver(approver.clone())
        .ask_for_grants(true)
        .build()
        .unwrap()
        .conversation();
    for _ in 0..3 {
        assert!(may_read(&chat).await);
    }
    assert_eq!(
        approver
            .requests()
            .iter()
            .map(ApprovalRequest::grant)
            .collect::<Vec<_>>(),
        [Some("books"); 2]
    );
}

#[tokio::test]
async fn a_grant_that_ends_during_confirmation_stops_the_call() {
    let chat = builder()
        .configure("ledger", |spec| spec.with_confirmation(true))
        .build()
        .unwrap()
        .conversation();
    let grants = chat.grants();
    grants.grant("books", HOUR).await.unwrap();
    let chat = chat.with_approver(move |_| {
        let grants = grants.clone();
        async move {
            assert!(grants.revoke("books").await?);
            Ok(Decision::approve())
        }
    });
    assert_says(&chat.call("ledger", "{}").await, "no grant");
}

#[tokio::test(start_paused = true)]
async fn with_the_store_down_guarded_calls_are_denied_and_others_run() {
    for store in [BrokenStore::Failing, BrokenStore::Silent] {
        let builder = builder()
            .store(store)
            .ask_for_grants(true)
            .approver(|_| async { Ok(Decision::approve()) });
        let chat = builder.build().unwrap().conversation();
        let batch = || {
            [ToolCall::new("refund", amount(1))]
                .into_iter()
                .chain(calls(["ledger", "nap"]))
        };
        for results in [
            chat.call_batch(batch()).await,
            finished(chat.call_batch_or_pause(batch()).await),
        ] {
            assert_refused(&results[0], ErrorKind::Denied);
            assert_refused(&results[1], ErrorKind::Denied);
            assert!(!results[2].is_error());
        }
    }
}

#[tokio::test]
async fn an_empty_name_is_anonymous_and_shares_nothing() {
    let tools = builder().build().unwrap();
    let nameless = || tools.conversation().with_caller("");
    let chat = nameless();
    assert_eq!(chat.caller(), None);
    chat.grants().grant("books", HOUR).await.unwrap();
    assert!(may_read(&chat).await);
    assert!(!may_read(&nameless()).await);
}
