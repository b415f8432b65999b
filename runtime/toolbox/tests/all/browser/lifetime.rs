//! No process outlives its call. A test knows its own by their group and their scratch folder.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, geteuid, kill_process, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;
use tooldef::{ErrorKind, ToolManager};
use tooldef_toolbox::browser::Browser;

use super::site::{Site, escape};
use super::{call, failure, go, read, turn};
use crate::user::User;

/// A script in the place of the driver, which notes its process group and its scratch folder.
struct Driver(TempDir);

impl Driver {
    fn running(command: &str) -> Self {
        let driver = Self(tempfile::tempdir().unwrap());
        let folder = driver.0.path().display();
        let script = format!(
            "#!/bin/sh\necho $TMPDIR >{folder}/scratch\ncat /proc/$$/stat >{folder}/stat\n{command}\n"
        );
        // A file that another thread's child holds open for writing cannot be run, so a child writes it.
        let write = ["-c", r#"printf %s "$1" >"$0""#];
        let written = Command::new("sh")
            .args(write)
            .arg(driver.path())
            .arg(script)
            .status();
        assert!(written.unwrap().success());
        fs::set_permissions(driver.path(), PermissionsExt::from_mode(0o755)).unwrap();
        driver
    }

    fn real() -> Self {
        Self::running(r#"exec chromedriver "$@""#)
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("driver")
    }

    fn noted(&self, name: &str) -> String {
        let text = fs::read_to_string(self.0.path().join(name));
        text.unwrap_or_default().trim().to_owned()
    }

    /// The names of live processes in its group, or anywhere with its scratch folder.
    fn processes(&self) -> Vec<String> {
        let (own, scratch) = (self.noted("stat"), self.noted("scratch"));
        let Some(group) = stat_field(&own, 2) else {
            return Vec::new();
        };
        let name_if_ours = |folder: PathBuf| {
            let read = |name| {
                Some(String::from_utf8_lossy(&fs::read(folder.join(name)).ok()?).into_owned())
            };
            let stat = read("stat")?;
            // Only processes of the browser's are looked into.
            let name = read("comm")?;
            let strayed = name.starts_with("chrom") && read("environ")?.contains(&scratch);
            (stat_field(&stat, 0)? != "Z" && (stat_field(&stat, 2)? == group || strayed))
                .then_some(name)
        };
        let folders = fs::read_dir("/proc").unwrap().flatten();
        folders
            .filter_map(|entry| name_if_ours(entry.path()))
            .collect()
    }

    async fn assert_gone(&self) {
        assert!(!self.noted("stat").is_empty(), "the driver never ran");
        eventually("the processes end", || self.processes().is_empty()).await;
        assert!(!Path::new(&self.noted("scratch")).exists());
    }
}

/// Counted from the state, which follows the name.
fn stat_field(stat: &str, index: usize) -> Option<&str> {
    stat.rsplit_once(") ")?.1.split(' ').nth(index)
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..2400 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("gave up waiting until {what}");
}

fn hang(site: &Site) -> String {
    json!({"steps": [{"action": "navigate", "url": site.url("/never"), "timeout": 600}]})
        .to_string()
}

#[tokio::test]
async fn a_dropped_call_ends_a_busy_browser() {
    let _turn = turn().await;
    let (site, driver) = (Site::start(), Driver::real());
    let (user, arguments) = (User::of(site.browser().driver(driver.path())), hang(&site));
    tokio::select! {
        result = user.0.call("browser", &arguments) => panic!("{}", result.text()),
        () = eventually("it is busy", || site.count("/never") > 0 && driver.processes().len() > 3) => {}
    }
    driver.assert_gone().await;
}

#[tokio::test]
async fn the_tools_own_timeout_says_so_and_ends_the_browser() {
    let (site, driver) = (Site::start(), Driver::real());
    let browser = site
        .browser()
        .driver(driver.path())
        .timeout(Duration::from_secs(1));
    let result = call(browser, serde_json::from_str(&hang(&site)).unwrap()).await;
    let (why, _) = failure(&result);
    assert!(
        why.contains("steps[0] (navigate) failed") && why.contains("1 seconds are up"),
        "{why}"
    );
    driver.assert_gone().await;
}

#[tokio::test]
async fn a_kept_browser_ends_once_it_is_idle_or_its_manager_is_gone() {
    let (_turn, site) = (turn().await, Site::start());
    for idle in [1, 600] {
        let driver = Driver::real();
        let browser = site.browser().driver(driver.path());
        let user = User::of(browser.keep_open(Duration::from_secs(idle)));
        user.text("browser", json!({"steps": []})).await;
        if idle == 600 {
            assert!(driver.processes().len() > 3);
            drop(user);
        }
        eventually("its folder goes", || {
            !Path::new(&driver.noted("scratch")).exists()
        })
        .await;
        driver.assert_gone().await;
    }
}

/// A driver that never listens and heeds no polite signal, and a child of the same sort.
const STUBBORN: &str = "trap '' TERM INT HUP; sleep 600 & sleep 600";

#[tokio::test]
async fn a_cancelled_or_timed_out_call_ends_a_stubborn_driver() {
    for cancel in [true, false] {
        let driver = Driver::running(STUBBORN);
        let tools = ToolManager::builder()
            .toolset(Browser::new().driver(driver.path()))
            .configure("browser", |spec| spec.with_timeout(Duration::from_secs(60)))
            .build()
            .unwrap();
        let chat = tools.conversation();
        let end = async {
            eventually("it runs", || driver.processes().len() >= 3).await;
            if cancel {
                chat.cancellation().cancel();
            } else {
                tokio::time::pause();
            }
        };
        let (result, ()) = tokio::join!(chat.call("browser", r#"{"steps": []}"#), end);
        let expected = if cancel {
            ErrorKind::Cancelled
        } else {
            ErrorKind::TimedOut
        };
        assert_eq!(result.error_kind(), Some(expected), "{}", result.text());
        if !cancel {
            tokio::time::resume();
        }
        driver.assert_gone().await;
    }
}

/// The test runs itself as the host, and kills that.
#[tokio::test]
async fn a_killed_host_takes_its_driver_along() {
    const VARIABLE: &str = "TOOLDEF_TEST_DRIVER";
    if let Some(driver) = std::env::var_os(VARIABLE) {
        let user = User::of(Browser::new().driver(driver));
        _ = user.0.call("browser", r#"{"steps": []}"#).await;
        return;
    }
    let driver = Driver::running(STUBBORN);
    let host = Command::new(std::env::current_exe().unwrap())
        .arg("a_killed_host_takes_its_driver_along")
        .env(VARIABLE, driver.path())
        .env("TMPDIR", driver.0.path())
        .stdout(Stdio::null())
        .process_group(0)
        .spawn();
    let host = Started(host.unwrap());
    eventually("it runs", || driver.processes().len() >= 3).await;
    kill_process(Pid::from_child(&host.0), Signal::KILL).unwrap();
    eventually("the processes end", || driver.processes().is_empty()).await;
}

#[tokio::test]
async fn a_driver_that_fails_is_quoted() {
    let driver = Driver::running("echo 'no luck' >&2; exit 1");
    let user = User::of(Browser::new().driver(driver.path()));
    let cause = "The browser did not start: the driver ended at once: no luck";
    user.refused("browser", json!({"steps": []}), cause).await;
    driver.assert_gone().await;
}

/// The leader of a process group, which ends with the test.
struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        _ = self.0.wait();
    }
}

/// The server is a chromedriver that the test starts, with Selenium's older prefix.
#[tokio::test]
async fn a_remote_browser_is_checked_between_steps_and_always_closed() {
    let (site, closed, driver) = (Site::start(), Site::start(), Driver::real());
    let server = Command::new(driver.path())
        .args(["--port=0", "--url-base=wd/hub"])
        .env("TMPDIR", driver.0.path())
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn();
    let mut server = Started(server.unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let port = lines.find_map(|line| {
        Some(
            line.ok()?
                .split_once("successfully on port ")?
                .1
                .replace('.', ""),
        )
    });
    // With no proxy of ours, this is what keeps the browser to loopback.
    let offline = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-background-networking",
        "--disable-component-update",
    ];
    let remote = (site.browser())
        .remote(format!("http://127.0.0.1:{}/wd/hub", port.unwrap()))
        .arguments(offline)
        .arguments(geteuid().is_root().then_some("--no-sandbox"));
    let only_the_server = || driver.processes().len() == 1;

    let detour = site.url(&format!(
        "/redirect?to={}",
        escape(&closed.page("<title>Private</title>Private"))
    ));
    let steps = json!([
        go(site.url("/nowhere")),
        read("body", "open"),
        {"action": "loop", "break_on_error": false, "actions": [go("{value}"), read("body", "closed")],
            "values": [format!("http://unknown.test:{}/", site.port), closed.url("/direct"), detour]},
    ]);
    let selectors = json!([{"name": "page", "selector": "body"}]);
    let result = call(
        remote.clone(),
        json!({"steps": steps, "selectors": selectors}),
    )
    .await;
    let (why, so_far) = failure(&result);
    assert!(
        why.contains("in round 3 failed") && why.contains("is not among the hosts"),
        "{why}"
    );
    super::assert_skipped(&so_far, &["was not found", "is not among the hosts"]);
    assert_eq!(
        (&so_far["data"], &so_far["title"]),
        (&json!({"open": "No such page"}), &Value::Null)
    );
    assert_eq!((closed.count("/direct"), closed.count("/page")), (0, 1));
    eventually("the browser closes", only_the_server).await;

    let _turn = turn().await;
    let user = User::of(remote);
    let steps =
        json!({"steps": [go(site.url("/here")), {"action": "wait", "duration": 600}]}).to_string();
    tokio::select! {
        result = user.0.call("browser", &steps) => panic!("{}", result.text()),
        () = eventually("it is busy", || site.count("/here") > 0 && !only_the_server()) => {}
    }
    eventually("the browser closes after a drop", only_the_server).await;
}

#[tokio::test]
#[ignore = "waits out the grace that a stuck browser gets, which takes most of a minute"]
async fn a_page_that_never_yields_ends_the_call_and_the_browser() {
    let (site, driver) = (Site::start(), Driver::real());
    let steps = json!([
        go(site.page("<p onclick='setTimeout(() => { for (;;); })'>Spin</p>")),
        read("p", "before"),
        {"action": "click", "selector": "p", "timeout": 1},
        {"action": "get_text", "timeout": 1},
    ]);
    let result = call(
        site.browser().driver(driver.path()),
        json!({ "steps": steps }),
    )
    .await;
    let (why, so_far) = failure(&result);
    assert!(
        why.contains("took too long") || why.contains("stopped answering"),
        "{why}"
    );
    assert_eq!(so_far["data"]["before"], "Spin");
    driver.assert_gone().await;
}
