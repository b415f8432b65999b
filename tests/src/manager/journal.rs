//! The journal: a side effect happens once, and is never forgotten.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use tooldef::guard::{Decision, Redactor, Verdict};
use tooldef::store::{Claim, MemoryStore, Store, StoreError, StoreFuture};
use tooldef::testing::ScriptedApprover;
use tooldef::{
    Answers, Conversation, ErrorKind, Format, Limits, Paused, Status, ToolError, ToolManager,
    ToolManagerBuilder, ToolResult, ToolSpec, View,
};

use super::support::*;

/// One process's connection to the shared store, which fails for good after so many operations.
struct Link {
    store: Arc<MemoryStore>,
    left: Arc<AtomicUsize>,
}

impl Link {
    fn pass<'a, T: Send + 'a>(&'a self, work: StoreFuture<'a, T>) -> StoreFuture<'a, T> {
        Box::pin(async move {
            let is_up = self
                .left
                .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1))
                .is_ok();
            tokio::task::yield_now().await;
            if is_up {
                work.await
            } else {
                Err(StoreError::new("connection reset"))
            }
        })
    }
}

impl Store for Link {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.pass(Box::pin(async { self.store.get(key).await }))
    }

    fn put<'a>(&'a self, key: &'a str, value: Vec<u8>, ttl: Duration) -> StoreFuture<'a, ()> {
        self.pass(Box::pin(
            async move { self.store.put(key, value, ttl).await },
        ))
    }

    fn take<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<Vec<u8>>> {
        self.pass(Box::pin(async { self.store.take(key).await }))
    }

    fn keys<'a>(&'a self, prefix: &'a str) -> StoreFuture<'a, Vec<String>> {
        self.pass(Box::pin(async { self.store.keys(prefix).await }))
    }

    fn claim<'a>(
        &'a self,
        key: &'a str,
        expected: Option<&'a [u8]>,
        value: Vec<u8>,
        ttl: Duration,
    ) -> Option<StoreFuture<'a, Claim>> {
        Some(self.pass(Box::pin(async move {
            self.store.claim(key, expected, value, ttl).unwrap().await
        })))
    }
}

#[derive(Default)]
struct Bank {
    store: Arc<MemoryStore>,
    /// The key of each payment.
    paid: Log,
}

impl Bank {
    /// `pay` takes a minute. `refund` is the same behind approval.
    fn process(
        &self,
        change: impl FnOnce(ToolManagerBuilder) -> ToolManagerBuilder,
    ) -> (Conversation, Arc<AtomicUsize>) {
        let pay = |name| {
            dynamic(name, |arguments, ctx| async move {
                ctx.state::<Log>()?.push(ctx.idempotency_key());
                sleep(60 * SECOND).await;
                Ok(format!("Paid {}.", arguments["to"]))
            })
        };
        let left = Arc::new(AtomicUsize::new(usize::MAX));
        let link = Link {
            store: self.store.clone(),
            left: left.clone(),
        };
        let builder = ToolManager::builder()
            .tool(pay("pay"))
            .tool(pay("refund").map_spec(|spec| spec.with_confirmation(true)));
        let builder = builder
            .state(self.paid.clone())
            .store(link)
            .journal(true)
            .timeout(None);
        (
            change(builder)
                .build()
                .unwrap()
                .conversation()
                .with_caller("ada")
                .with_id("t1"),
            left,
        )
    }

    fn chat(&self) -> Conversation {
        self.process(|builder| builder).0
    }

    async fn entries(&self) -> Vec<String> {
        let mut entries = Vec::new();
        for key in self.store.keys("journal:").await.unwrap() {
            entries.push(String::from_utf8(self.store.get(&key).await.unwrap().unwrap()).unwrap());
        }
        entries
    }
}

const TO_BOB: &str = r#"{"to":"Bob"}"#;
const PAID: &str = r#"Paid "Bob"."#;

async fn deliver(chat: &Conversation, name: &str, arguments: &str) -> ToolResult {
    let reply = chat
        .respond(Format::OPENAI, &response("r1", &[("c", name, arguments)]))
        .await;
    reply.unwrap().results()[0].clone()
}

async fn pause(chat: &Conversation) -> Paused {
    let body = response("r1", &[("c", "refund", TO_BOB)]);
    stored(&paused(
        chat.respond_or_pause(Format::OPENAI, &body).await.unwrap(),
    ))
}

async fn resume(chat: &Conversation, state: &Paused, decision: Decision) -> ToolResult {
    finished(
        chat.resume(state, Answers::new().decide("c", decision))
            .await
            .unwrap(),
    )
    .remove(0)
}

#[track_caller]
fn assert_uncertain(result: &ToolResult) {
    assert_eq!(result.status(), Status::Interrupted, "{}", result.text());
    assert_says(result, "ay have taken effect");
}

#[tokio::test(start_paused = true)]
async fn a_second_delivery_waits_past_many_leases_for_the_first_ones_result() {
    let bank = Bank::default();
    let (one, other) = (bank.chat(), bank.chat());
    let (first, second) =
        tokio::join!(deliver(&one, "pay", TO_BOB), deliver(&other, "pay", TO_BOB));
    let third = deliver(&bank.chat(), "pay", TO_BOB).await;
    assert_eq!(texts(&[first, second, third.clone()]), [PAID; 3]);
    assert_eq!(
        (bank.paid.take().len(), third.attempts(), third.arguments()),
        (1, 0, Some(TO_BOB))
    );

    assert_eq!(
        deliver(&bank.chat().with_caller("bob"), "pay", TO_BOB)
            .await
            .attempts(),
        1
    );
    sleep(7 * 24 * HOUR).await;
    assert!(bank.entries().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_process_is_gone_runs_again_only_if_it_is_idempotent() {
    for is_idempotent in [false, true] {
        let bank = Bank::default();
        let process = || {
            bank.process(|builder| {
                builder.configure("pay", move |spec| spec.with_idempotent(is_idempotent))
            })
        };
        let (dying, link) = process();
        let mut call = Box::pin(deliver(&dying, "pay", TO_BOB));
        timeout(SECOND, &mut call).await.unwrap_err();
        link.store(0, SeqCst);
        drop(call);

        let (chat, _) = process();
        let unfinished = chat.unfinished_calls().await.unwrap();
        let listed: Vec<_> = unfinished
            .iter()
            .map(|call| {
                (
                    call.name(),
                    call.id(),
                    call.caller(),
                    call.conversation_id(),
                    call.arguments(),
                )
            })
            .collect();
        assert_eq!(listed, [("pay", "c", Some("ada"), "t1", Some(TO_BOB))]);
        assert!(
            chat.clone()
                .with_caller("bob")
                .unfinished_calls()
                .await
                .unwrap()
                .is_empty()
        );

        let result = deliver(&chat, "pay", TO_BOB).await;
        let key = unfinished[0].idempotency_key();
        if is_idempotent {
            assert_eq!(
                (result.text(), bank.paid.take()),
                (PAID, vec![key.to_owned(); 2])
            );
        } else {
            assert_uncertain(&result);
            assert_eq!(bank.paid.take(), [key]);
        }
        assert_eq!(
            chat.manager().unfinished_calls().await.unwrap().len(),
            usize::from(!is_idempotent)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_that_is_dropped_while_it_pays_is_known_at_once_to_the_next() {
    let bank = Bank::default();
    let state = pause(&bank.chat()).await;
    timeout(SECOND, resume(&bank.chat(), &state, Decision::approve()))
        .await
        .unwrap_err();
    let began = Instant::now();
    assert_uncertain(&resume(&bank.chat(), &state, Decision::approve()).await);
    assert_uncertain(&bank.chat().abandon(&state).await[0]);
    assert!(began.elapsed() < SECOND);
    assert_eq!(bank.paid.take().len(), 1);
    assert!(!bank.chat().unfinished_calls().await.unwrap()[0].is_running());
}

#[tokio::test(start_paused = true)]
async fn whichever_operation_a_resume_loses_its_store_at_nothing_is_paid_twice_or_in_secret() {
    for operations in 0..30 {
        let bank = Bank::default();
        let state = pause(&bank.chat()).await;
        let (dying, link) = bank.process(|builder| builder);
        link.store(operations, SeqCst);
        _ = dying
            .resume(&state, Answers::new().decide("c", Decision::approve()))
            .await;

        let (one, other) = (bank.chat(), bank.chat());
        let (first, second) = tokio::join!(
            resume(&one, &state, Decision::approve()),
            resume(&other, &state, Decision::approve())
        );
        assert_eq!(bank.paid.take().len(), 1, "after {operations}");
        assert_eq!(first.text(), second.text());
        if first.text() != PAID {
            assert_uncertain(&first);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_cannot_be_recorded_is_not_run_but_a_read_only_one_is() {
    let bank = Bank::default();
    let (chat, link) = bank
        .process(|builder| builder.tool(named("look").map_spec(|spec| spec.with_read_only(true))));
    link.store(0, SeqCst);
    assert_refused(&deliver(&chat, "pay", TO_BOB).await, ErrorKind::Unavailable);
    assert_refused(&chat.call("pay", TO_BOB).await, ErrorKind::Unavailable);
    assert_eq!(chat.call("look", "{}").await.text(), "look");
    assert!(bank.paid.is_empty());
}

#[test]
fn a_journal_that_cannot_keep_its_promise_fails_the_build() {
    let fault =
        |builder: ToolManagerBuilder| builder.journal(true).build().unwrap_err().to_string();
    assert!(fault(ToolManager::builder().store(BrokenStore::Silent)).contains("Store::claim"));
    assert!(
        fault(ToolManager::builder().limits(Limits::new().journal_retention(HOUR)))
            .contains("pause_timeout")
    );
}

#[tokio::test(start_paused = true)]
async fn every_resume_goes_by_the_first_ones_answers() {
    for (first, later) in [
        (Decision::deny("No."), Decision::approve()),
        (Decision::edit(r#"{"to":"Eve"}"#), Decision::deny("No.")),
    ] {
        let bank = Bank::default();
        let state = pause(&bank.chat()).await;
        let result = resume(&bank.chat(), &state, first).await;
        for again in [
            resume(&bank.chat(), &state, later).await,
            deliver(&bank.chat(), "refund", TO_BOB).await,
        ] {
            assert_eq!(
                (again.status(), again.text(), again.arguments()),
                (result.status(), result.text(), result.arguments())
            );
        }
        assert_eq!(bank.paid.take().len(), usize::from(!result.is_error()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_on_resume_stands_and_a_run_is_never_denied_afterwards() {
    let blocking =
        |builder: ToolManagerBuilder| builder.before(|_| async { Ok(Verdict::block("Closed.")) });
    let bank = Bank::default();
    let state = pause(&bank.chat()).await;
    for chat in [bank.process(blocking).0, bank.chat()] {
        assert_refused(
            &resume(&chat, &state, Decision::approve()).await,
            ErrorKind::Blocked,
        );
    }

    let bank = Bank::default();
    let state = pause(&bank.chat()).await;
    let narrowed = bank.chat().view(View::new().deny(["refund"])).unwrap();
    for chat in [bank.chat(), bank.process(blocking).0, narrowed] {
        assert_eq!(
            resume(&chat, &state, Decision::approve()).await.text(),
            PAID
        );
    }
    assert_eq!(bank.paid.take().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn two_pauses_of_one_response_pay_once_and_a_third_delivery_asks_nobody() {
    let bank = Bank::default();
    for state in [pause(&bank.chat()).await, pause(&bank.chat()).await] {
        assert_eq!(
            resume(&bank.chat(), &state, Decision::approve())
                .await
                .text(),
            PAID
        );
    }
    let approver = ScriptedApprover::new([]);
    assert_eq!(
        deliver(
            &bank.chat().with_approver(approver.clone()),
            "refund",
            TO_BOB
        )
        .await
        .text(),
        PAID
    );
    assert_eq!((bank.paid.take().len(), approver.requests().len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn a_repeated_resume_that_pauses_again_comes_to_the_same_ticket() {
    let bank = Bank::default();
    let body = response(
        "r1",
        &[("c", "refund", TO_BOB), ("d", "refund", r#"{"to":"Eve"}"#)],
    );
    let state = paused(
        bank.chat()
            .respond_or_pause(Format::OPENAI, &body)
            .await
            .unwrap(),
    );
    let mut next = Vec::new();
    for _ in 0..2 {
        next.push(paused(
            bank.chat()
                .resume(&state, Answers::new().decide("c", Decision::approve()))
                .await
                .unwrap(),
        ));
    }
    for (state, decision) in next
        .iter()
        .zip([Decision::deny("No."), Decision::approve()])
    {
        let results = finished(
            bank.chat()
                .resume(state, Answers::new().decide("d", decision))
                .await
                .unwrap(),
        );
        assert_eq!(results[0].text(), PAID);
        assert_refused(&results[1], ErrorKind::Denied);
    }
    assert_eq!(bank.paid.take().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_process_with_the_journal_off_does_not_run_a_spent_ticket() {
    let bank = Bank::default();
    let state = pause(&bank.chat()).await;
    _ = resume(&bank.chat(), &state, Decision::approve()).await;
    let (plain, _) = bank.process(|builder| builder.journal(false));
    assert!(
        plain
            .resume(&state, Answers::new().decide("c", Decision::approve()))
            .await
            .unwrap_err()
            .was_resumed()
    );
}

#[tokio::test(start_paused = true)]
async fn a_recorded_result_is_redacted_and_bounded_and_passes_the_output_guards_again() {
    let bank = Bank::default();
    let careful = |builder: ToolManagerBuilder| {
        builder
            .redact(Redactor::new().secret("hunter2-hunter2"))
            .limits(Limits::new().journal_entry_bytes(4000))
    };
    let long = format!(r#"{{"to":"{}"}}"#, "é".repeat(9000));
    for arguments in [r#"{"to":"hunter2-hunter2"}"#, &long] {
        assert!(
            !deliver(&bank.process(careful).0, "pay", arguments)
                .await
                .text()
                .contains("[Cut")
        );
    }
    assert!(
        bank.entries()
            .await
            .iter()
            .all(|entry| entry.len() < 4000 && !entry.contains("hunter2"))
    );
    let again = deliver(&bank.process(careful).0, "pay", &long).await;
    assert_eq!(again.status(), Status::Succeeded);
    assert_says(&again, "more than could be stored");

    let (guarded, _) =
        bank.process(|builder| builder.after(|_, _| async { Ok(Verdict::block("Private.")) }));
    assert_says(
        &deliver(&guarded, "pay", &long).await,
        "ran, but its result was withheld",
    );
    assert_eq!(bank.paid.take().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_never_got_its_turn_is_forgotten() {
    let bank = Bank::default();
    let (chat, _) = bank
        .process(|builder| builder.limits(Limits::new().concurrency(1).queue_timeout(5 * SECOND)));
    let waiting = async {
        sleep(SECOND).await;
        timeout(SECOND, deliver(&chat, "pay", TO_BOB))
            .await
            .unwrap_err();
        deliver(&chat, "pay", TO_BOB).await
    };
    assert_refused(
        &tokio::join!(chat.call("pay", "{}"), waiting).1,
        ErrorKind::LimitExceeded,
    );
    assert_eq!(deliver(&chat, "pay", TO_BOB).await.text(), PAID);
}

#[tokio::test(start_paused = true)]
async fn a_retried_tool_repeats_only_those_of_its_calls_that_took_no_effect() {
    let bank = Bank::default();
    let tries = Arc::new(AtomicUsize::new(0));
    let notify = dynamic("notify", move |_, _| {
        let is_first = tries.fetch_add(1, SeqCst) == 0;
        async move {
            if is_first {
                Err(ToolError::transient("busy"))
            } else {
                Ok("Told.".to_owned())
            }
        }
    });
    let order = dynamic("order", |_, ctx| async move {
        ctx.call("pay", TO_BOB).await.into_result()?;
        let told = ctx.call("notify", "{}").await.into_result();
        Ok(told
            .map_err(|_| ToolError::transient("again"))?
            .as_str()
            .to_owned())
    });
    let (chat, _) = bank.process(|builder| {
        builder
            .tool(order)
            .tool(notify.map_spec(|spec| spec.with_attempts(1)))
    });
    assert_eq!(chat.call("order", "{}").await.text(), "Told.");
    assert_eq!(bank.paid.take().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_external_tools_result_is_recorded_too() {
    let bank = Bank::default();
    let process = || {
        bank.process(|builder| {
            builder.configure("refund", |spec: ToolSpec| {
                spec.with_confirmation(false).with_external(true)
            })
        })
        .0
    };
    let state = pause(&process()).await;
    for text in ["first", "second"] {
        let answers = Answers::new().supply("c", Ok(Value::from(text).into()));
        assert_eq!(
            texts(&finished(process().resume(&state, answers).await.unwrap())),
            ["first"]
        );
    }
    assert_eq!(deliver(&process(), "refund", TO_BOB).await.text(), "first");
}

#[tokio::test(start_paused = true)]
async fn abandoning_gives_what_the_journal_has_and_lets_nothing_run_afterwards() {
    let bank = Bank::default();
    let state = pause(&bank.chat()).await;
    _ = resume(&bank.chat(), &state, Decision::approve()).await;
    assert_eq!(texts(&bank.chat().abandon(&state).await), [PAID]);

    // The resume spends the ticket, and dies before it starts the call.
    let bank = Bank::default();
    let state = pause(&bank.chat()).await;
    let (dying, link) = bank.process(|builder| builder);
    link.store(3, SeqCst);
    _ = resume(&dying, &state, Decision::approve()).await;
    assert_refused(&bank.chat().abandon(&state).await[0], ErrorKind::Cancelled);
    assert_refused(
        &resume(&bank.chat(), &state, Decision::approve()).await,
        ErrorKind::Cancelled,
    );
    assert!(bank.paid.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_second_delivery_that_cannot_run_still_gets_the_result() {
    let bank = Bank::default();
    assert_eq!(deliver(&bank.chat(), "pay", TO_BOB).await.text(), PAID);
    let cancelled = bank.chat();
    cancelled.cancellation().cancel();
    let narrowed = bank.chat().view(View::new().deny(["pay"])).unwrap();
    for chat in [cancelled, narrowed] {
        assert_eq!(deliver(&chat, "pay", TO_BOB).await.text(), PAID);
        let other = deliver(&chat, "pay", r#"{"to":"Eve"}"#).await;
        assert_eq!(other.status(), Status::NotRun);
    }
    assert_eq!(bank.paid.take().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_ticket_of_a_second_delivery_does_not_outlive_the_record_of_the_payment() {
    for is_put_off in [false, true] {
        let bank = Bank::default();
        let (first, mut twin) = (pause(&bank.chat()).await, pause(&bank.chat()).await);
        _ = resume(&bank.chat(), &first, Decision::approve()).await;
        sleep(6 * 24 * HOUR).await;
        if is_put_off {
            twin = paused(bank.chat().resume(&twin, Answers::new()).await.unwrap());
        } else {
            _ = resume(&bank.chat(), &twin, Decision::approve()).await;
        }
        sleep(3 * 24 * HOUR).await;
        let again = resume(&bank.chat(), &twin, Decision::approve()).await;
        assert_eq!((again.text(), bank.paid.take().len()), (PAID, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn the_approval_of_a_read_only_call_is_used_once() {
    let bank = Bank::default();
    let (chat, _) =
        bank.process(|builder| builder.configure("refund", |spec| spec.with_read_only(true)));
    let state = pause(&chat).await;
    for _ in 0..2 {
        assert_eq!(
            resume(&chat, &state, Decision::approve()).await.text(),
            PAID
        );
    }
    assert_eq!(bank.paid.take().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_pauses_midway_keeps_its_grant_and_is_not_taken_for_lost() {
    let visit = dynamic("visit", |_, ctx| async move {
        let city: String = ctx.ask("Which city?").await?;
        Err(ToolError::new(format!("There is no {city}.")))
    });
    let visit = visit.map_spec(|spec| spec.with_idempotent(true).with_grant("maps"));
    let (chat, _) = Bank::default().process(|builder| builder.tool(visit).ask_for_grants(true));
    let body = response("r1", &[("c", "visit", "{}")]);
    let state = paused(chat.respond_or_pause(Format::OPENAI, &body).await.unwrap());
    let approval = Answers::new().decide("c", Decision::approve());
    let state = paused(chat.resume(&state, approval).await.unwrap());
    let answer = Answers::new().answer("c", r#""Atlantis""#);
    let results = finished(chat.resume(&state, answer).await.unwrap());
    assert_eq!(results[0].status(), Status::Failed, "{}", results[0].text());
    assert!(chat.unfinished_calls().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_is_revoked_while_a_call_is_queued_counts() {
    let bank = Bank::default();
    let limit = |spec: ToolSpec| spec.with_grant("bank").with_concurrency(1);
    let (chat, _) = bank.process(|builder| builder.configure("pay", limit));
    chat.grants().grant("bank", HOUR).await.unwrap();
    let revoke = async {
        sleep(SECOND).await;
        chat.grants().revoke("bank").await.unwrap();
    };
    let (results, _) = tokio::join!(chat.call_batch(calls(["pay", "pay"])), revoke);
    let queued = results.iter().find(|result| result.is_error()).unwrap();
    assert_refused(queued, ErrorKind::Denied);
    assert_eq!(bank.paid.take().len(), 1);
}
