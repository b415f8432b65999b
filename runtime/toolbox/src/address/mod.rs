//! Which addresses a model may reach through a tool.
//!
//! [browser]: crate::browser
//! [fetch-url]: crate::fetch
//!
#![doc = include_str!("../../docs/addresses.md")]

mod ranges;
mod rule;

use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, io};

use serde::Deserialize;
use url::{Host, Url};

use rule::Rule;

/// Decides where a tool may connect. By default that is the public internet, and nothing else.
///
/// The [module](self) lists the rules. It deserializes from a table with the lists `allow`, `deny` and `only`.
///
/// ```
/// use tooldef_toolbox::address::AddressPolicy;
///
/// let policy = AddressPolicy::new().allow("10.1.0.0/16")?.deny("*.example.org")?;
/// assert!(policy.check_url("https://example.com/").is_ok());
/// assert!(policy.check_url("http://10.1.2.3/").is_ok());
/// assert!(policy.check_url("http://10.2.0.1/").is_err());
/// assert!(policy.check_address("example.com", "192.168.0.1:443".parse()?).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AddressPolicy {
    allow: Vec<Rule>,
    deny: Vec<Rule>,
    only: Vec<Rule>,
    #[serde(skip)]
    resolver: Option<Arc<dyn Resolve>>,
}

impl AddressPolicy {
    /// Every public address, and no other.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens what `rule` covers, even at a private, loopback or link-local address.
    ///
    /// # Errors
    ///
    /// If the rule is in none of the [forms](self#lists).
    pub fn allow(mut self, rule: &str) -> Result<Self, AddressError> {
        self.allow.push(rule.parse()?);
        Ok(self)
    }

    /// Closes what `rule` covers, whatever the other lists say.
    ///
    /// # Errors
    ///
    /// If the rule is in none of the [forms](self#lists).
    pub fn deny(mut self, rule: &str) -> Result<Self, AddressError> {
        self.deny.push(rule.parse()?);
        Ok(self)
    }

    /// Closes everything that neither this nor another such rule covers. It opens nothing.
    ///
    /// # Errors
    ///
    /// If the rule is in none of the [forms](self#lists).
    pub fn only(mut self, rule: &str) -> Result<Self, AddressError> {
        self.only.push(rule.parse()?);
        Ok(self)
    }

    /// Looks names up with `resolver`, and not with the system's. Its answers are judged alike.
    #[must_use]
    pub fn resolver(mut self, resolver: impl Resolver) -> Self {
        self.resolver = Some(Arc::new(resolver));
        self
    }

    /// Whether `url` may be used, as far as that can be told without looking its name up.
    ///
    /// A URL that passes can still lead to a closed address, which only
    /// [`check_address`](Self::check_address) tells.
    ///
    /// # Errors
    ///
    /// If it is not an `http` or `https` URL, or its host is closed.
    pub fn check_url(&self, url: &str) -> Result<(), AddressError> {
        let url = Url::parse(url).map_err(|cause| {
            AddressError::invalid(format!(
                "the URL cannot be read ({cause}); give a whole one, such as https://example.com/page"
            ))
        })?;
        match (url.scheme(), url.host_str(), url.port_or_known_default()) {
            ("http" | "https", Some(host), Some(port)) => self.check_host(&host_of(host)?, port),
            (scheme, ..) => Err(AddressError::invalid(format!(
                "only http and https URLs can be used, not `{scheme:.40}:`"
            ))),
        }
    }

    /// Whether `host`, a name or an address as in a URL, may be connected to at `address`.
    ///
    /// # Errors
    ///
    /// If it may not, or `host` is malformed.
    pub fn check_address(&self, host: &str, address: SocketAddr) -> Result<(), AddressError> {
        self.check_ip(&host_of(host)?, address.ip(), address.port())
    }

    /// The addresses of `host` that may be connected to; never none.
    ///
    /// Connect to these very addresses, since a second look-up may give others.
    #[allow(dead_code, reason = "its callers are behind features")]
    pub(crate) async fn resolve(
        &self,
        host: &str,
        port: u16,
    ) -> Result<Vec<SocketAddr>, AddressError> {
        let host = host_of(host)?;
        self.check_host(&host, port)?;
        let unresolved = |cause: &dyn fmt::Display| AddressError {
            kind: AddressErrorKind::Unresolved,
            message: format!("the host {host} was not found: {cause}"),
        };
        let found = match &host {
            Host::Domain(name) => self.look_up(name).await.map_err(|e| unresolved(&e))?,
            Host::Ipv4(ip) => vec![(*ip).into()],
            Host::Ipv6(ip) => vec![(*ip).into()],
        };
        let mut fault = unresolved(&"it has no address");
        let mut open = Vec::new();
        for ip in found {
            match self.check_ip(&host, ip, port) {
                Ok(()) => open.push(SocketAddr::new(ip, port)),
                Err(refusal) => fault = refusal,
            }
        }
        if open.is_empty() {
            Err(fault)
        } else {
            Ok(open)
        }
    }

    async fn look_up(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        match &self.resolver {
            Some(resolver) => resolver.addresses(name).await,
            None => Ok((tokio::net::lookup_host((name, 0)).await?)
                .map(|address| address.ip())
                .collect()),
        }
    }

    fn check_host(&self, host: &Host, port: u16) -> Result<(), AddressError> {
        match host {
            Host::Ipv4(ip) => self.check_ip(host, (*ip).into(), port),
            Host::Ipv6(ip) => self.check_ip(host, (*ip).into(), port),
            // Such a name is loopback by definition, and browsers do not look it up.
            Host::Domain(name) if name.rsplit('.').next() == Some("localhost") => self
                .check_ip(host, Ipv4Addr::LOCALHOST.into(), port)
                .or_else(|_| self.check_ip(host, Ipv6Addr::LOCALHOST.into(), port)),
            Host::Domain(_) => {
                let named = |rule: &Rule| rule.covers(host, None, port);
                let possible = |rule: &Rule| named(rule) || rule.is_range_on(port);
                self.check_lists(host, port, named, possible)
            }
        }
    }

    fn check_ip(&self, host: &Host, ip: IpAddr, port: u16) -> Result<(), AddressError> {
        let ip = ip.to_canonical();
        let covers = |rule: &Rule| rule.covers(host, Some(ip), port);
        // A way round to an IPv4 address is closed with it, but not opened with it.
        let carried = ranges::carried(ip).map(IpAddr::V4);
        let denies = |rule: &Rule| covers(rule) || rule.covers(host, carried, port);
        self.check_lists(host, port, denies, covers)?;
        match ranges::special(ip) {
            // The address stays unsaid, or a model could map the network by its names.
            Some(sort) if !self.allow.iter().any(covers) => Err(AddressError::refused(format!(
                "{host} is at {sort} address, and only public ones are allowed"
            ))),
            _ => Ok(()),
        }
    }

    fn check_lists(
        &self,
        host: &Host,
        port: u16,
        denies: impl Fn(&Rule) -> bool,
        admits: impl Fn(&Rule) -> bool,
    ) -> Result<(), AddressError> {
        let fault = if self.deny.iter().any(denies) {
            "is on the deny list"
        } else if !self.only.is_empty() && !self.only.iter().any(admits) {
            "is not among the hosts that may be reached"
        } else {
            return Ok(());
        };
        Err(AddressError::refused(format!("{host}:{port} {fault}")))
    }
}

impl fmt::Debug for AddressPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AddressPolicy")
            .field("allow", &self.allow)
            .field("deny", &self.deny)
            .field("only", &self.only)
            .finish_non_exhaustive()
    }
}

/// One spelling for each host: lower case, Punycode, no final dot, and `0x7f.1` as 127.0.0.1.
fn host_of(text: &str) -> Result<Host, AddressError> {
    if let Ok(ip) = text.parse() {
        return Ok(Host::Ipv6(ip));
    }
    let host = match Host::parse(text) {
        Ok(Host::Domain(name)) => Host::parse(name.trim_end_matches('.')),
        other => other,
    };
    match host {
        Ok(Host::Domain(name)) if name.len() > 253 || name.split('.').any(str::is_empty) => None,
        other => other.ok(),
    }
    .ok_or_else(|| AddressError::invalid(format!("`{}` is not a host", shown(text))))
}

fn shown(text: &str) -> String {
    text.chars().take(80).flat_map(char::escape_debug).collect()
}

/// Finds the addresses of a host name, in place of the system's resolver.
///
/// ```
/// use std::{io, net::IpAddr};
/// use tooldef_toolbox::address::{AddressPolicy, Resolver};
///
/// struct Staging;
///
/// impl Resolver for Staging {
///     async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
///         match name {
///             "shop.test" => Ok(vec![IpAddr::from([10, 0, 0, 7])]),
///             _ => Err(io::ErrorKind::NotFound.into()),
///         }
///     }
/// }
///
/// let policy = AddressPolicy::new().resolver(Staging).allow("shop.test")?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Resolver: Send + Sync + 'static {
    /// The addresses of `name`, which is in lower-case ASCII and has no final dot.
    ///
    /// # Errors
    ///
    /// If the name is unknown, or cannot be looked up.
    fn resolve(&self, name: &str) -> impl Future<Output = io::Result<Vec<IpAddr>>> + Send;
}

type Lookup<'a> = Pin<Box<dyn Future<Output = io::Result<Vec<IpAddr>>> + Send + 'a>>;

/// The object-safe twin of [`Resolver`].
trait Resolve: Send + Sync {
    fn addresses<'a>(&'a self, name: &'a str) -> Lookup<'a>;
}

impl<R: Resolver> Resolve for R {
    fn addresses<'a>(&'a self, name: &'a str) -> Lookup<'a> {
        Box::pin(self.resolve(name))
    }
}

/// A URL or an address may not be used, or a rule cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressError {
    kind: AddressErrorKind,
    message: String,
}

/// What sort of fault an [`AddressError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressErrorKind {
    /// The URL, host or rule is malformed, or the URL is neither `http` nor `https`.
    Invalid,
    /// The policy closes the host or its address.
    Refused,
    /// The name has no address, or could not be looked up.
    Unresolved,
}

impl AddressError {
    /// The sort of fault.
    pub fn kind(&self) -> AddressErrorKind {
        self.kind
    }

    fn invalid(message: String) -> Self {
        let kind = AddressErrorKind::Invalid;
        Self { kind, message }
    }

    fn refused(message: String) -> Self {
        let kind = AddressErrorKind::Refused;
        Self { kind, message }
    }
}

impl fmt::Display for AddressError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for AddressError {}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing connects to these addresses.
    struct Table;

    impl Resolver for Table {
        async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
            let addresses = match name {
                "mixed.test" => "10.0.0.1 8.8.8.8 ::1 2606:4700::1",
                "inner.test" => "10.0.0.1 ::ffff:192.168.0.1",
                "bare.test" => "",
                "gone.test" => return Err(io::Error::other("no such name")),
                _ => panic!("{name} was looked up"),
            };
            Ok(addresses.split_whitespace().flat_map(str::parse).collect())
        }
    }

    #[tokio::test]
    async fn only_the_addresses_that_pass_are_handed_on() {
        let policy = AddressPolicy::new().resolver(Table);
        let policy = policy.deny("closed.test").unwrap();
        let open = policy.resolve("Mixed.test.", 81).await.unwrap();
        assert_eq!(format!("{open:?}"), "[8.8.8.8:81, [2606:4700::1]:81]");
        for (host, kind) in [
            ("inner.test", AddressErrorKind::Refused),
            ("closed.test", AddressErrorKind::Refused),
            ("0x7f.1", AddressErrorKind::Refused),
            ("bare.test", AddressErrorKind::Unresolved),
            ("gone.test", AddressErrorKind::Unresolved),
        ] {
            assert_eq!(policy.resolve(host, 80).await.unwrap_err().kind(), kind);
        }
    }
}
