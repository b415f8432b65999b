//! TLS for PostgreSQL, with the meaning that libpq gives to `sslmode`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::{ConnectionError, read_certificates};

/// `roots` is a PEM file, or `system`. With none, the traffic is encrypted but the server is not verified.
pub(super) fn configure(roots: Option<&str>) -> Result<ClientConfig, ConnectionError> {
    let provider = crypto::aws_lc_rs::default_provider();
    let anyone = Arc::new(Anyone(provider.signature_verification_algorithms));
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(ConnectionError::url)?;
    let builder = match roots {
        Some(roots) => builder.with_root_certificates(load(roots)?),
        None => builder.dangerous().with_custom_certificate_verifier(anyone),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn load(roots: &str) -> Result<RootCertStore, ConnectionError> {
    let unusable = |cause: &dyn std::fmt::Display| {
        ConnectionError::file(format!(
            "cannot use the root certificates `{roots}`: {cause}"
        ))
    };
    let certificates = match roots {
        "system" => rustls_native_certs::load_native_certs().certs,
        path => {
            let text = read_certificates(path)?;
            let parsed: Result<_, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
            parsed.map_err(|error| unusable(&error))?
        }
    };
    let mut store = RootCertStore::empty();
    match store.add_parsable_certificates(certificates) {
        (0, _) => Err(unusable(&"there are none")),
        _ => Ok(store),
    }
}

/// Takes any certificate, from a server that holds its key.
#[derive(Debug)]
struct Anyone(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Anyone {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
