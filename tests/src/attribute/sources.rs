//! Parameters that are not the model's: `#[value]`, `#[plan]` and `#[ask]`, with `confirm_if` and `visible_if`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tooldef::guard::Decision;
use tooldef::{
    Answers, Context, Conversation, ErrorKind, IntoToolError, Outcome, Paused, Status, ToolCall,
    ToolError, ToolManager, ToolResult, Toolset, tool, toolset,
};

use super::{call, manager, schema, setup_error, text};

#[derive(Clone)]
struct User {
    name: &'static str,
    is_staff: Arc<AtomicBool>,
}

fn user(name: &'static str, is_staff: bool) -> User {
    User {
        name,
        is_staff: Arc::new(is_staff.into()),
    }
}

#[derive(Serialize, Deserialize)]
struct Quote {
    cents: u32,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Reason {
    Broken,
    Late,
}

#[derive(Debug)]
struct NoOrder;

impl std::fmt::Display for NoOrder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("row not found")
    }
}

impl std::error::Error for NoOrder {}

impl IntoToolError for NoOrder {
    fn into_tool_error(self) -> ToolError {
        ToolError::new("There is no such order.")
    }
}

/// Each quote is a cent dearer than the last, so a plan that is made twice shows.
#[derive(Default)]
struct Shop(AtomicU32);

impl Shop {
    async fn quote(&self, order: u32) -> Result<Quote, NoOrder> {
        if order == 404 {
            return Err(NoOrder);
        }
        Ok(Quote {
            cents: order * 1000 + self.0.fetch_add(1, SeqCst),
        })
    }
}

/// Pay an order back.
#[tool(confirm = "Refund {quote.cents} cents, as {reason}?", confirm_if = quote.cents > 5000, visible_if = user.is_staff.load(SeqCst), register = false)]
async fn refund(
    order: u32,
    #[state] shop: &Shop,
    #[value] user: &User,
    #[ask("Why is order {order}, of {quote.cents} cents, coming back?")] reason: Reason,
    #[plan(shop.quote(order).await?)] quote: Quote,
) -> Result<String, ToolError> {
    Ok(format!("{} paid {} for {reason:?}", user.name, quote.cents))
}

fn shop() -> ToolManager {
    ToolManager::builder()
        .tool(RefundTool)
        .state(Shop::default())
        .build()
        .unwrap()
}

async fn start(chat: &Conversation, name: &str, arguments: &str) -> Outcome<Vec<ToolResult>> {
    chat.call_batch_or_pause([ToolCall::new(name, arguments).with_id("c")])
        .await
}

/// The state as another process would have it, once it is known to ask this.
#[track_caller]
fn asks(outcome: Outcome<Vec<ToolResult>>, question: &str) -> Paused {
    let paused = match outcome {
        Outcome::Paused(paused) => paused,
        Outcome::Finished(results) => panic!("finished with: {}", results[0].text()),
    };
    assert_eq!(paused.pending().next().unwrap().question(), Some(question));
    serde_json::from_str(&serde_json::to_string(&paused).unwrap()).unwrap()
}

#[track_caller]
fn finished(outcome: Outcome<Vec<ToolResult>>) -> ToolResult {
    let Outcome::Finished(mut results) = outcome else {
        panic!("it paused");
    };
    results.remove(0)
}

async fn answer(chat: &Conversation, paused: &Paused, json: &str) -> Outcome<Vec<ToolResult>> {
    chat.resume(paused, Answers::new().answer("c", json))
        .await
        .unwrap()
}

async fn approve(chat: &Conversation, paused: &Paused) -> ToolResult {
    let answers = Answers::new().decide("c", Decision::approve());
    finished(chat.resume(paused, answers).await.unwrap())
}

fn offered(chat: &Conversation) -> Vec<String> {
    let specs = chat.offered().unwrap();
    specs.iter().map(|spec| spec.name().to_owned()).collect()
}

#[tokio::test]
async fn the_tool_gets_the_plan_that_was_shown_and_the_answer_that_was_given() {
    let chat = shop().conversation().with_value(user("Ada", true));
    let paused = asks(
        start(&chat, "refund", r#"{"order":9}"#).await,
        "Why is order 9, of 9000 cents, coming back?",
    );
    let paused = asks(
        answer(&chat, &paused, r#""Late""#).await,
        "Refund 9000 cents, as Late?",
    );
    assert_eq!(
        approve(&chat, &paused).await.text(),
        "Ada paid 9000 for Late"
    );

    let paused = asks(
        start(&chat, "refund", r#"{"order":1}"#).await,
        "Why is order 1, of 1001 cents, coming back?",
    );
    let small = finished(answer(&chat, &paused, r#""Broken""#).await);
    assert_eq!(small.text(), "Ada paid 1001 for Broken");
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_whose_plan_fails() {
    let chat = shop().conversation().with_value(user("Ada", true));
    let result = finished(start(&chat, "refund", r#"{"order":404}"#).await);
    assert_eq!(result.status(), Status::NotRun);
    assert!(
        result.text().contains("There is no such order."),
        "{}",
        result.text()
    );
}

#[tokio::test]
async fn a_model_sees_and_sends_only_its_own_parameters() {
    assert_eq!(
        Vec::from_iter(schema(RefundTool)["properties"].as_object().unwrap().keys()),
        ["order"]
    );
    let chat = shop().conversation().with_value(user("Ada", true));
    for extra in [
        json!({"order": 1, "quote": {"cents": 5}}),
        json!({"order": 1, "reason": "Late"}),
    ] {
        let result = chat.call("refund", &extra.to_string()).await;
        assert_eq!(result.error_kind(), Some(ErrorKind::InvalidArguments));
    }
    let (shop, bo) = (Shop::default(), user("Bo", false));
    let by_hand = refund(1, &shop, &bo, Reason::Late, Quote { cents: 5 });
    assert_eq!(by_hand.await.unwrap(), "Bo paid 5 for Late");
}

#[tokio::test]
async fn a_lost_right_or_a_missing_value_hides_the_tool() {
    let (tools, ada) = (shop(), user("Ada", true));
    let chat = tools.conversation().with_value(ada.clone());
    assert_eq!(offered(&chat), ["refund"]);
    ada.is_staff.store(false, SeqCst);
    for chat in [chat, tools.conversation()] {
        assert!(offered(&chat).is_empty());
        assert_eq!(
            finished(start(&chat, "refund", r#"{"order":1}"#).await).status(),
            Status::NotRun
        );
    }
}

#[tokio::test]
async fn a_value_is_borrowed_cloned_or_optional() {
    /// Greet.
    #[tool(register = false)]
    fn greet(
        #[value] user: User,
        #[value] mark: Option<char>,
        #[value] title: Option<&String>,
    ) -> String {
        format!("{title:?} {} {mark:?}", user.name)
    }

    /// Count.
    #[tool(register = false)]
    async fn count(#[value] visits: Option<u8>) -> Option<u8> {
        visits
    }

    let tools = ToolManager::builder()
        .tool(GreetTool)
        .tool(CountTool)
        .build()
        .unwrap();
    let ada = || tools.conversation().with_value(user("Ada", false));
    assert_eq!(ada().call("greet", "{}").await.text(), "None Ada None");
    let chat = ada()
        .with_value('!')
        .with_value("Dr".to_owned())
        .with_value(3_u8);
    assert_eq!(
        chat.call("greet", "{}").await.text(),
        r#"Some("Dr") Ada Some('!')"#
    );
    assert_eq!(chat.call("count", "{}").await.text(), "3");

    let anonymous = tools.call("greet", "{}").await;
    assert_eq!(anonymous.status(), Status::NotRun);
    assert!(
        format!("{:?}", anonymous.error()).contains("sources::User"),
        "{anonymous:?}"
    );
}

#[tokio::test]
async fn a_plan_waits_only_for_the_answers_that_it_uses() {
    #[derive(Default)]
    struct Post(Mutex<Vec<&'static str>>);

    #[toolset]
    impl Post {
        fn made<T>(&self, name: &'static str, plan: T) -> T {
            self.0.lock().unwrap().push(name);
            plan
        }

        /// Send.
        #[tool]
        async fn send(
            &self,
            #[ask("Where to?")] city: &str,
            #[ask("Is {price} for {label} fine?")] fine: bool,
            #[plan(self.made("label", format!("to {city}")))] label: &str,
            #[plan(self.made("price", label.len() + grams))] price: usize,
            #[plan(self.made("stamp", 'x'))] stamp: char,
            grams: usize,
        ) -> String {
            format!("{label} {price} {stamp} {fine}")
        }
    }

    let post = Arc::new(Post::default());
    let chat = ToolManager::builder()
        .toolset(post.clone())
        .build()
        .unwrap()
        .conversation();
    let paused = asks(start(&chat, "send", r#"{"grams":20}"#).await, "Where to?");
    assert_eq!(*post.0.lock().unwrap(), ["stamp"]);
    let paused = asks(
        answer(&chat, &paused, r#""Oslo""#).await,
        "Is 27 for to Oslo fine?",
    );
    assert_eq!(
        finished(answer(&chat, &paused, "true").await).text(),
        "to Oslo 27 x true"
    );
    assert_eq!(*post.0.lock().unwrap(), ["stamp", "label", "price"]);
}

#[tokio::test]
async fn a_sync_functions_plan_runs_off_the_async_thread_unless_it_waits() {
    fn thread() -> String {
        format!("{:?}", std::thread::current().id())
    }

    /// Say where.
    #[tool(confirm_if = name.is_empty(), register = false)]
    fn locate(
        name: &str,
        #[plan(format!("{name}{}", thread()))] blocking: String,
        #[plan(async { thread() }.await)] waiting: &str,
    ) -> (String, String) {
        (blocking, waiting.to_owned())
    }

    let (blocking, waiting): (String, String) =
        call(LocateTool, r#"{"name":"in "}"#).await.parse().unwrap();
    assert!(blocking.starts_with("in Thread") && !blocking.ends_with(&thread()));
    assert_eq!(waiting, thread());
    assert_eq!(
        call(LocateTool, r#"{"name":""}"#).await.error_kind(),
        Some(ErrorKind::Denied)
    );
}

#[tokio::test]
async fn expressions_see_parameters_as_the_function_does() {
    #[derive(Deserialize, JsonSchema)]
    struct Page {
        size: usize,
    }

    fn total(parts: &[usize]) -> usize {
        parts.iter().sum()
    }

    /// Add up.
    #[tool(register = false)]
    async fn add<'a>(
        #[arg(rename = "Words")] words: Option<&'a [&'a str]>,
        #[arg(default = 100)] r#in: usize,
        #[arg(flatten)] page: &Page,
        #[plan(total(&[words.map_or(0, <[_]>::len), r#in, page.size, ctx.tool_name().len()]))]
        total: usize,
        #[plan((0..2).map(|later| later + total).collect())] next: &[usize],
        #[plan(None)] later: Option<&str>,
        #[context] ctx: &Context,
    ) -> String {
        format!("{total} {next:?} {later:?}")
    }

    assert_eq!(
        text(AddTool, r#"{"Words":["a","b"],"size":10}"#).await,
        "115 [115, 116] None"
    );
}

#[tokio::test]
async fn a_question_mark_converts_as_a_returned_error_does() {
    fn find(n: u8) -> Result<u8, NoOrder> {
        if n == 1 { Err(NoOrder) } else { Ok(n) }
    }

    fn report(n: u8) -> anyhow::Result<u8> {
        if n == 2 {
            Err(std::fmt::Error.into())
        } else {
            Ok(n)
        }
    }

    /// Check.
    #[tool(confirm_if = n.checked_sub(5).ok_or("Too few.")? > 9, register = false)]
    async fn check(
        text: &str,
        #[plan(text.parse()?)] n: u8,
        #[plan(vec![find(n)?, report(n)?])] both: Vec<u8>,
        #[plan(Some(n).and_then(|n| Some(n.checked_add(1)? * 2)))] own: Option<u8>,
    ) -> String {
        format!("{both:?} {own:?}")
    }

    let tools = manager(CheckTool);
    let check = async |text: &str| {
        tools
            .call("check", &json!({ "text": text }).to_string())
            .await
    };
    assert_eq!(check("5").await.text(), "[5, 5] Some(12)");
    assert!(check("1").await.text().contains("There is no such order."));
    assert!(
        check("2")
            .await
            .error()
            .unwrap()
            .downcast_ref::<std::fmt::Error>()
            .is_some()
    );
    assert!(check("x").await.text().contains("invalid digit"));
    // A condition that fails never lets the call through unasked.
    assert_eq!(check("3").await.status(), Status::NotRun);
}

#[tokio::test]
async fn a_blocks_condition_and_a_methods_must_both_hold() {
    struct Till {
        is_open: AtomicBool,
        limit: u32,
    }

    #[toolset(visible_if = self.is_open.load(SeqCst))]
    impl Till {
        /// Count.
        #[tool]
        fn count(self: &Arc<Self>) {}

        /// Take.
        #[tool(visible_if = user.is_some_and(|it| it.name == "Ada"), confirm_if = cents > self.limit)]
        async fn take(self: Arc<Self>, cents: u32, #[value] user: Option<&User>) {}
    }

    let till = |limit| {
        Arc::new(Till {
            is_open: true.into(),
            limit,
        })
    };
    let (small, large) = (till(5), till(500));
    let builder = ToolManager::builder()
        .toolset(small)
        .toolset(large.clone().prefixed("large"));
    let tools = builder.build().unwrap();
    assert_eq!(offered(&tools.conversation()), ["count", "large_count"]);

    let chat = tools.conversation().with_value(user("Ada", false));
    assert!(!chat.call("large_take", r#"{"cents":50}"#).await.is_error());
    assert_eq!(
        chat.call("take", r#"{"cents":50}"#).await.error_kind(),
        Some(ErrorKind::Denied)
    );
    large.is_open.store(false, SeqCst);
    assert_eq!(offered(&chat), ["count", "take"]);
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Parcel {
    net_grams: u32,
    r#type: String,
    inner: Option<Box<Parcel>>,
    #[serde(default)]
    notes: BTreeMap<String, Vec<u8>>,
}

#[tokio::test]
async fn a_question_reaches_into_options_maps_and_renamed_fields() {
    /// Send.
    #[tool(
        confirm = "{it.inner.type} {it.netGrams} {it.inner[netGrams]} {it.notes[a b][1]} {it.inner.inner.type}",
        register = false
    )]
    async fn send(#[arg(rename = "it")] _parcel: &Parcel) {}

    let inner = json!({"netGrams": 2, "type": "box"});
    let parcel =
        json!({"it": {"netGrams": 9, "type": "bag", "inner": inner, "notes": {"a b": [4, 5]}}});
    let chat = manager(SendTool).conversation();
    asks(
        start(&chat, "send", &parcel.to_string()).await,
        "box 9 2 5 (not given)",
    );
}

#[test]
fn a_field_that_serde_renames_fails_the_build_with_its_key() {
    /// Weigh.
    #[tool(confirm = "{parcel.inner.net_grams} g?", register = false)]
    async fn weigh(#[plan(Parcel::default())] parcel: Parcel) {}

    let error = setup_error(WeighTool);
    assert!(
        error.contains("{parcel.inner.net_grams}") && error.contains("`netGrams`"),
        "{error}"
    );
}
