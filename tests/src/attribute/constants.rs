//! Keys that take constants.

use std::time::Duration;

use tooldef::{ErrorKind, Tool, tool};

use super::{call, manager, setup_error};

const NAME: &str = "take_a_nap";
const SHORT: Duration = Duration::from_secs(2);
const NEVER: Option<Duration> = None;
const REST: &str = "rest";
const HOME: &[&str] = &["home", "sofa"];
const DAY: [&str; 1] = ["day"];

/// Sleep.
#[tool(name = NAME, timeout = SHORT, tags = [REST, "quiet"], tags = HOME, tags(DAY), register = false)]
async fn nap(seconds: u64) -> u64 {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    seconds
}

#[tokio::test(start_paused = true)]
async fn name_tags_and_timeout_take_constants() {
    let spec = NapTool.spec();
    assert_eq!(spec.name(), NAME);
    assert_eq!(
        Vec::from_iter(spec.tags()),
        ["rest", "quiet", "home", "sofa", "day"]
    );

    let tools = manager(NapTool);
    assert_eq!(tools.call_typed(NapArgs { seconds: 1 }).await.unwrap(), 1);
    let error = tools.call_typed(NapArgs { seconds: 3 }).await.unwrap_err();
    assert_eq!(error.result().error_kind(), Some(ErrorKind::TimedOut));
}

#[tokio::test(start_paused = true)]
async fn a_constant_timeout_may_be_none_but_not_zero() {
    /// Sleep.
    #[tool(name = concat!("hiber", "nate"), timeout = NEVER, register = false)]
    async fn long() {
        tokio::time::sleep(Duration::from_secs(86_400)).await;
    }

    /// Blink.
    #[tool(timeout = Duration::ZERO, register = false)]
    async fn blink() {}

    let result = call(LongTool, "{}").await;
    assert_eq!((result.name(), result.is_error()), ("hibernate", false));
    assert!(setup_error(BlinkTool).contains("timeout"));
}
