//! Reads a PostgreSQL URL, with the meaning that libpq gives to `sslmode` and `sslrootcert`.

use std::error::Error;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::StoreError;

/// No error quotes the URL, which may hold a password.
pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect), StoreError> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(malformed("it must begin with postgres://"));
    }
    // The driver knows neither root certificates nor the modes that verify. A `?` before the first
    // `@` is part of the password.
    let host = url.find('@').unwrap_or(0);
    let query = url[host..].find('?').map_or(url.len(), |at| host + at);
    let (mut mode, mut roots, mut others) = (None, None, Vec::new());
    for pair in url.get(query + 1..).unwrap_or_default().split('&') {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => {
                roots = Some(percent_decode_str(value).decode_utf8_lossy());
            }
            _ => others.push(pair),
        }
    }
    let mut config: Config = format!("{}?{}", &url[..query], others.join("&"))
        .parse()
        .map_err(|error: tokio_postgres::Error| malformed(error.source().unwrap_or(&error)))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(malformed("it names no host"));
    }
    config.ssl_mode(match mode {
        Some("disable") => SslMode::Disable,
        None if roots.is_some() => SslMode::Require,
        None | Some("allow" | "prefer") => SslMode::Prefer,
        Some("require") => SslMode::Require,
        Some("verify-ca" | "verify-full") => {
            roots.get_or_insert("system".into());
            SslMode::Require
        }
        Some(_) => {
            return Err(malformed(
                "`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full",
            ));
        }
    });
    Ok((config, MakeRustlsConnect::new(tls(roots.as_deref())?)))
}

fn malformed(cause: impl std::fmt::Display) -> StoreError {
    StoreError::new(format!("the PostgreSQL URL is malformed: {cause}"))
}

fn tls(roots: Option<&str>) -> Result<ClientConfig, StoreError> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone());
    let builder = (builder.with_safe_default_protocol_versions()).map_err(StoreError::new)?;
    let builder = match roots {
        Some(roots) => builder.with_root_certificates(load(roots).map_err(|cause| {
            StoreError::new(format!(
                "cannot use the root certificates `{roots}`: {cause}"
            ))
        })?),
        None => {
            (builder.dangerous()).with_custom_certificate_verifier(Arc::new(Unverified(provider)))
        }
    };
    let mut config = builder.with_no_client_auth();
    // For `sslnegotiation=direct`.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn load(roots: &str) -> Result<RootCertStore, Box<dyn Error>> {
    let certificates = if roots == "system" {
        rustls_native_certs::load_native_certs().certs
    } else {
        let pem = std::fs::read(roots)?;
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
        CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?
    };
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(certificates);
    if store.is_empty() {
        return Err("there are none in PEM form".into());
    }
    Ok(store)
}

/// Encrypts, and accepts any certificate whose key the server holds.
#[derive(Debug)]
struct Unverified(Arc<CryptoProvider>);

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.0.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signed, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.0.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signed, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
