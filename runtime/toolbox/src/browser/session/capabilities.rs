//! What each browser is asked to be.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::process::is_root;
use crate::browser::{Browser, BrowserKind};

/// The port of our proxy, and the folder for downloads.
type Confinement = Option<(u16, PathBuf)>;

/// Refuses settings that the browser would ignore, or that would undo the policy.
pub(super) fn check(browser: &Browser) -> Result<(), String> {
    let sets_proxy = |argument: &&String| {
        let name = argument.trim_start_matches('-');
        name.starts_with("proxy-") || name.starts_with("no-proxy-server")
    };
    let proxy = browser.arguments.iter().find(sets_proxy);
    let fault = match browser.kind {
        BrowserKind::Firefox | BrowserKind::Safari if browser.device.is_some() => {
            "only Chrome and Edge can emulate a `device`"
        }
        BrowserKind::Safari if browser.binary.is_some() || !browser.arguments.is_empty() => {
            "Safari takes no `binary` or `arguments`"
        }
        _ if browser.remote.is_some() && browser.driver.is_some() => {
            "a `remote` browser has no `driver`"
        }
        _ if browser.is_confined() && proxy.is_some() => {
            "a proxy in `arguments` would take the browser past the address policy"
        }
        _ => return Ok(()),
    };
    Err(fault.to_owned())
}

pub(super) fn of(browser: &Browser, binary: Option<&Path>, ours: Confinement) -> Value {
    let (name, options) = match browser.kind {
        BrowserKind::Chrome => (
            "chrome",
            Some(("goog:chromeOptions", chromium(browser, ours))),
        ),
        BrowserKind::Edge => (
            "MicrosoftEdge",
            Some(("ms:edgeOptions", chromium(browser, ours))),
        ),
        BrowserKind::Firefox => (
            "firefox",
            Some(("moz:firefoxOptions", firefox(browser, ours))),
        ),
        BrowserKind::Safari => ("safari", None),
    };
    let mut wanted = Map::new();
    wanted.insert("browserName".into(), name.into());
    // Left open, so that we can read a dialog and answer it.
    wanted.insert("unhandledPromptBehavior".into(), "ignore".into());
    if let Some((key, mut options)) = options {
        if let Some(binary) = binary {
            options["binary"] = binary.to_string_lossy().into();
        }
        wanted.insert(key.into(), options);
    }
    wanted.into()
}

fn chromium(browser: &Browser, ours: Confinement) -> Value {
    let mut options = json!({});
    let mut arguments = vec!["--window-size=1280,900".to_owned()];
    arguments.extend(browser.headless.then(|| "--headless=new".to_owned()));
    if let Some(device) = &browser.device {
        options["mobileEmulation"] = json!({ "deviceName": device });
    }
    if let Some((port, downloads)) = ours {
        arguments.push(format!("--proxy-server=socks5://127.0.0.1:{port}"));
        let fixed = [
            // Loopback would otherwise go round the proxy.
            "--proxy-bypass-list=<-loopback>",
            // The proxy looks names up, so the browser has no cause to.
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ];
        arguments.extend(fixed.map(String::from));
        // It refuses to start as root with its sandbox on.
        arguments.extend(is_root().then(|| "--no-sandbox".to_owned()));
        options["prefs"] = json!({
            "webrtc.ip_handling_policy": "disable_non_proxied_udp",
            "download.default_directory": downloads.to_string_lossy(),
            "download.prompt_for_download": false,
            "plugins.always_open_pdf_externally": true,
            "profile.default_content_setting_values.automatic_downloads": 1,
            "credentials_enable_service": false,
            "profile.password_manager_leak_detection": false,
        });
    }
    arguments.extend_from_slice(&browser.arguments);
    options["args"] = arguments.into();
    options
}

fn firefox(browser: &Browser, ours: Confinement) -> Value {
    let mut arguments = Vec::from_iter(browser.headless.then(|| "-headless".to_owned()));
    arguments.extend_from_slice(&browser.arguments);
    let mut options = json!({ "args": arguments });
    if let Some((port, downloads)) = ours {
        options["prefs"] = json!({
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": port,
            "network.proxy.socks_version": 5,
            "network.proxy.socks_remote_dns": true,
            "network.proxy.socks5_remote_dns": true,
            // Each of these is a way round the proxy.
            "network.proxy.allow_hijacking_localhost": true,
            "network.proxy.allow_bypass": false,
            "network.proxy.failover_direct": false,
            "network.trr.mode": 5,
            "network.dns.disablePrefetch": true,
            "network.http.http3.enable": false,
            "network.webtransport.enabled": false,
            "media.peerconnection.enabled": false,
            "browser.download.folderList": 2,
            "browser.download.dir": downloads.to_string_lossy(),
            "browser.download.alwaysOpenPanel": false,
            "pdfjs.disabled": true,
        });
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_browser_under_root_loses_its_sandbox() {
        let has_flag = |ours| {
            chromium(&Browser::new(), ours)
                .to_string()
                .contains("--no-sandbox")
        };
        assert_eq!(has_flag(Some((1, PathBuf::new()))), is_root());
        assert!(!has_flag(None));
    }
}
