//! One entry of a policy's lists.

use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Deserializer, de};
use url::Host;

use super::{AddressError, host_of, shown};

#[derive(Clone, Debug)]
pub(super) struct Rule {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Hosts {
    All,
    Name(String),
    /// With its leading dot.
    Suffix(String),
    Range(IpNet),
}

impl Rule {
    /// A range covers no host whose address is unknown.
    pub(super) fn covers(&self, host: &Host, ip: Option<IpAddr>, port: u16) -> bool {
        self.is_on(port)
            && match (&self.hosts, host) {
                (Hosts::All, _) => true,
                (Hosts::Range(range), _) => ip.is_some_and(|ip| range.contains(&ip)),
                (Hosts::Name(own), Host::Domain(name)) => own == name,
                (Hosts::Suffix(suffix), Host::Domain(name)) => name.ends_with(suffix),
                _ => false,
            }
    }

    pub(super) fn is_range_on(&self, port: u16) -> bool {
        self.is_on(port) && matches!(self.hosts, Hosts::Range(_))
    }

    fn is_on(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }

    fn read(text: &str) -> Option<Self> {
        if let Some(hosts) = Hosts::read(text) {
            return Some(Self { hosts, port: None });
        }
        let (hosts, port) = text.rsplit_once(':')?;
        // Without brackets, a port cannot be told from a slip in the address.
        if hosts.parse::<Ipv6Addr>().is_ok() {
            return None;
        }
        Some(Self {
            hosts: Hosts::read(hosts)?,
            port: Some(port.parse().ok()?),
        })
    }
}

impl Hosts {
    fn read(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::All);
        }
        if let Ok(range) = text.parse() {
            return Some(Self::range(range));
        }
        let under = text.strip_prefix("*.");
        match (host_of(under.unwrap_or(text)).ok()?, under) {
            // It would match nothing, and so leave open what it was meant to close.
            (Host::Domain(name), _) if name.contains(['*', ',', ';']) => None,
            (Host::Domain(name), Some(_)) => Some(Self::Suffix(format!(".{name}"))),
            (Host::Domain(name), None) => Some(Self::Name(name)),
            (Host::Ipv4(ip), None) => Some(Self::range(IpAddr::V4(ip).into())),
            (Host::Ipv6(ip), None) => Some(Self::range(IpAddr::V6(ip).into())),
            _ => None,
        }
    }

    /// IPv4-mapped addresses are judged as IPv4, so a range of them must be one too.
    fn range(range: IpNet) -> Self {
        let mapped = match (range.addr().to_canonical(), range) {
            (IpAddr::V4(ip), IpNet::V6(_)) => (range.prefix_len().checked_sub(96))
                .and_then(|length| Ipv4Net::new(ip, length).ok()),
            _ => None,
        };
        Self::Range(mapped.map_or(range, IpNet::V4))
    }
}

impl FromStr for Rule {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Self::read(text.trim()).ok_or_else(|| {
            AddressError::invalid(format!(
                "`{}` is not a rule; write a host, `*.` and a domain, an IP address or a CIDR range, \
                 with or without `:` and a port",
                shown(text)
            ))
        })
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        (String::deserialize(deserializer)?.parse()).map_err(de::Error::custom)
    }
}
