//! The addresses that are not on the public internet, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const LOOPBACK: &str = "a loopback";
const PRIVATE: &str = "a private";
const LINK_LOCAL: &str = "a link-local";
const MULTICAST: &str = "a multicast";
const RESERVED: &str = "a reserved";

/// What sort of address `ip` is, with its article, unless it is public.
pub(super) fn special(ip: IpAddr) -> Option<&'static str> {
    match (ip, carried(ip)) {
        (IpAddr::V4(ip), _) | (_, Some(ip)) => special_v4(ip),
        (IpAddr::V6(ip), None) => special_v6(ip),
    }
}

/// The IPv4 address to which a NAT64 gateway or a 6to4 relay takes what is sent to `ip`.
pub(super) fn carried(ip: IpAddr) -> Option<Ipv4Addr> {
    let IpAddr::V6(ip) = ip else { return None };
    match ip.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

fn special_v4(ip: Ipv4Addr) -> Option<&'static str> {
    Some(match ip.octets() {
        [127, ..] => LOOPBACK,
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => PRIVATE,
        // Carrier-grade NAT, which overlay networks and some clouds' own services use too.
        [100, 64..=127, ..] => PRIVATE,
        // Looks public, but is the host agent inside every Azure network.
        [168, 63, 129, 16] => PRIVATE,
        [169, 254, ..] => LINK_LOCAL,
        [224..=239, ..] => MULTICAST,
        // 0.0.0.0 reaches this machine.
        [0 | 240..=255, ..] => RESERVED,
        // Protocols, 6to4 relays and benchmarks.
        [192, 0, 0, _] | [192, 88, 99, _] | [198, 18..=19, ..] => RESERVED,
        // Documentation.
        [192, 0, 2, _] | [198, 51, 100, _] | [203, 0, 113, _] => RESERVED,
        _ => return None,
    })
}

fn special_v6(ip: Ipv6Addr) -> Option<&'static str> {
    Some(match ip.segments() {
        [0, 0, 0, 0, 0, 0, 0, 1] => LOOPBACK,
        [0xfc00..=0xfdff | 0xfec0..=0xfeff, ..] => PRIVATE,
        [0xfe80..=0xfebf, ..] => LINK_LOCAL,
        [0xff00..=0xffff, ..] => MULTICAST,
        // Protocols, Teredo among them, and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => RESERVED,
        [0x2000..=0x3fff, ..] => return None,
        // Nothing else is global. That takes in IPv4-compatible addresses and local NAT64.
        _ => RESERVED,
    })
}
