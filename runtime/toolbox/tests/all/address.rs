//! The policy as pure functions: nothing here looks a name up or opens a socket.

use std::net::SocketAddr;

use serde_json::{Value, json};
use tooldef_toolbox::address::{AddressErrorKind, AddressPolicy};

fn policy(lists: Value) -> AddressPolicy {
    serde_json::from_value(lists).unwrap()
}

fn open(policy: &AddressPolicy, host: &str, ip: &str, port: u16) -> bool {
    let address = SocketAddr::new(ip.parse().unwrap(), port);
    policy.check_address(host, address).is_ok()
}

#[test]
fn only_public_addresses_are_open_by_default() {
    let policy = AddressPolicy::new();
    for (sort, addresses) in [
        ("loopback", "127.0.0.1 127.255.255.254 ::1 ::ffff:127.0.0.1"),
        ("loopback", "64:ff9b::7f00:1 2002:7f00:1::"),
        ("private", "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1"),
        ("private", "100.64.0.0 100.127.255.255 168.63.129.16"),
        ("private", "fc00::1 fdff::1 fec0::1 2002:c0a8:101::1"),
        ("link-local", "169.254.0.9 fe80::1 febf::1 64:ff9b::a9fe:9"),
        ("multicast", "224.0.0.1 239.255.255.255 ff02::1"),
        ("reserved", "0.0.0.0 0.1.2.3 240.0.0.1 255.255.255.255 ::"),
        ("reserved", "192.0.0.1 192.0.2.1 198.18.0.1 198.19.255.255"),
        ("reserved", "198.51.100.1 203.0.113.1 192.88.99.1"),
        ("reserved", "::127.0.0.1 ::8.8.8.8 ::ffff:0:7f00:1 100::1"),
        ("reserved", "64:ff9b:1::1 2001::1 2001:db8::1 3fff::1"),
    ] {
        for ip in addresses.split(' ') {
            let address = SocketAddr::new(ip.parse().unwrap(), 80);
            let error = policy.check_address("a.test", address).expect_err(ip);
            assert_eq!(error.kind(), AddressErrorKind::Refused);
            let expected =
                format!("a.test is at a {sort} address, and only public ones are allowed");
            assert_eq!(error.to_string(), expected, "{ip}");
        }
    }
    let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 \
        128.0.0.0 169.253.255.255 172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0 223.255.255.255 \
        2001:200::1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::1";
    for ip in public.split(' ') {
        assert!(open(&policy, "a.test", ip, 80), "{ip}");
    }
}

#[test]
fn no_spelling_hides_an_address() {
    let hosts = "127.1 2130706433 0x7f000001 0x7F.1 0177.0.0.1 127.0.0.1. 127.0.0.1.. 0 \
        %31%32%37.0.0.1 １２７。０。０。１ [::ffff:7f00:1] [0:0:0:0:0:0:0:1] localhost LOCALHOST. \
        app.localhost example.com@127.0.0.1 127.0.0.1\\@example.com 127.0.0.1#@example.com";
    for host in hosts.split(' ') {
        let checked = AddressPolicy::new().check_url(&format!("http://{host}/"));
        let kind = checked.expect_err(host).kind();
        assert_eq!(kind, AddressErrorKind::Refused, "{host}");
    }
}

#[test]
fn only_whole_http_urls_pass() {
    let policy = policy(json!({"allow": ["*"]}));
    for (url, cause) in [
        ("file:///notes.txt", "not `file:`"),
        ("ftp://example.com/", "not `ftp:`"),
        ("javascript:1", "not `javascript:`"),
        ("view-source:http://example.com", "not `view-source:`"),
        ("example.com/page", "give a whole one"),
        ("http://", "cannot be read"),
        ("http://a..test/", "not a host"),
    ] {
        let error = policy.check_url(url).unwrap_err();
        assert_eq!(error.kind(), AddressErrorKind::Invalid);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(policy.check_url("HTTPS://[::1]:8443/a?b#c"), Ok(()));
}

#[test]
fn allow_opens_no_more_than_it_names() {
    let policy = policy(json!({"allow": [
        "Wiki.Test", "*.corp.test", "10.1.0.0/16", "127.0.0.1:3000", "[fd00::1]:81", "fd11::/16",
    ]}));
    for (host, ip, port, expected) in [
        ("wiki.test.", "192.168.0.1", 80, true),
        ("a.wiki.test", "192.168.0.1", 80, false),
        ("a.b.corp.test", "192.168.0.1", 80, true),
        ("corp.test", "192.168.0.1", 80, false),
        ("notcorp.test", "192.168.0.1", 80, false),
        ("a.test", "10.1.255.255", 80, true),
        ("a.test", "::ffff:10.1.0.1", 80, true),
        ("a.test", "2002:a01:1::", 80, false),
        ("a.test", "10.2.0.0", 80, false),
        ("localhost", "127.0.0.1", 3000, true),
        ("localhost", "127.0.0.1", 3001, false),
        ("[fd00::1]", "fd00::1", 81, true),
        ("fd00::1", "fd00::1", 80, false),
        ("a.test", "fd11::5", 80, true),
    ] {
        assert_eq!(open(&policy, host, ip, port), expected, "{host} {ip}");
    }
    assert!(policy.check_url("http://localhost:3000").is_ok());
    assert!(policy.check_url("http://localhost").is_err());
}

#[test]
fn deny_wins_under_every_spelling() {
    let policy = policy(json!({
        "allow": ["*"],
        "deny": ["bücher.test", "*.ads.test", "8.8.8.0/24", "::ffff:9.9.9.0/120", "*:25"],
    }));
    for host in "BÜCHER.test. xn--bcher-kva.test x.ads.test 0x8080808 9.9.9.9 a.test:25".split(' ')
    {
        let error = policy.check_url(&format!("http://{host}")).expect_err(host);
        assert!(error.to_string().ends_with("is on the deny list"));
    }
    for ip in ["::ffff:8.8.8.8", "64:ff9b::808:808", "2002:808:808::"] {
        assert!(!open(&policy, "a.test", ip, 80), "{ip}");
    }
    assert!(open(&policy, "a.test", "8.8.9.0", 80));
}

#[test]
fn only_closes_the_rest_and_opens_nothing() {
    let named = AddressPolicy::new().only("*.docs.test").unwrap();
    assert!(named.check_url("https://a.docs.test").is_ok());
    assert!(named.check_url("https://other.test").is_err());
    assert!(open(&named, "a.docs.test", "8.8.8.8", 443));
    assert!(!open(&named, "a.docs.test", "10.0.0.1", 443));

    let ranged = named.only("8.8.8.0/24").unwrap();
    assert!(ranged.check_url("https://other.test").is_ok());
    assert!(open(&ranged, "other.test", "8.8.8.8", 443));
    assert!(!open(&ranged, "other.test", "9.9.9.9", 443));
}

#[test]
fn a_rule_that_would_match_nothing_is_an_error() {
    let rules = "|https://a.test|a.test/path|.a.test|a.*.test|*a.test|10.*|*.10.0.0.1|10.0.0.0/33|\
        a.test:http|a.test:65536|a.test,b.test|::1:99999|fd00::1:2:3:4:5:6:80";
    for rule in rules.split('|') {
        let error = AddressPolicy::new().deny(rule).expect_err(rule);
        assert!(error.to_string().contains("is not a rule"), "{error}");
    }
    for lists in [json!({"deny": ["a b"]}), json!({"denied": []})] {
        assert!(serde_json::from_value::<AddressPolicy>(lists).is_err());
    }
}
