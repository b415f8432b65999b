//! The values of `format` that are enforced for Rust types.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A `format` that an attribute can put on a plain `String`, where no `Deserialize` would check it.
///
/// The checks are no stricter than the Rust types that have the same format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StringFormat {
    Email,
    Uri,
    Ip,
    Ipv4,
    Ipv6,
}

impl StringFormat {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "email" => Self::Email,
            "uri" => Self::Uri,
            "ip" => Self::Ip,
            "ipv4" => Self::Ipv4,
            "ipv6" => Self::Ipv6,
            _ => return None,
        })
    }

    pub(crate) fn accepts(self, text: &str) -> bool {
        match self {
            Self::Email => text.rsplit_once('@').is_some_and(|(local, domain)| {
                let quoted = local.len() > 1 && local.starts_with('"') && local.ends_with('"');
                let is_atom = |part: &str| {
                    !part.is_empty()
                        && !part.contains(|c: char| c.is_whitespace() || "@<>(),;\"".contains(c))
                };
                (quoted || local.split('.').all(is_atom)) && domain.split('.').all(is_atom)
            }),
            Self::Uri => text.split_once(':').is_some_and(|(scheme, _)| {
                scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                    && scheme
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
            }),
            Self::Ip => text.parse::<IpAddr>().is_ok(),
            Self::Ipv4 => text.parse::<Ipv4Addr>().is_ok(),
            Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Email => "an email address",
            Self::Uri => "an absolute URL",
            Self::Ip => "an IP address",
            Self::Ipv4 => "an IPv4 address",
            Self::Ipv6 => "an IPv6 address",
        }
    }
}
