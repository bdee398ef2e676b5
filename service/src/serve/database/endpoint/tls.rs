//! What `sslmode` asks for, and whom to trust for the database's certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::in_home;
use super::settings::Settings;

pub struct Tls {
    pub connector: MakeRustlsConnect,
    /// The first way to try, and the one to fall back on.
    pub modes: (SslMode, Option<SslMode>),
    /// The setting that makes TLS a must, if one does.
    required_by: Option<String>,
}

impl Tls {
    /// Where TLS is a must, both the chain and the host's name are checked.
    pub fn new(settings: &Settings, ca_flag: Option<&Path>) -> anyhow::Result<Self> {
        let ca = settings.get("sslrootcert").map(Path::new).or(ca_flag);
        let must = |setting: &str| ((SslMode::Require, None), Some(setting.to_owned()));
        let (modes, required_by) = match settings.get("sslmode").unwrap_or("prefer") {
            "disable" => ((SslMode::Disable, None), None),
            "require" | "verify-ca" | "verify-full" => must(settings.source("sslmode")),
            "allow" | "prefer" if settings.get("sslrootcert").is_some() => {
                must(settings.source("sslrootcert"))
            }
            "allow" | "prefer" if ca.is_some() => must("--database-ca"),
            "allow" => ((SslMode::Disable, Some(SslMode::Require)), None),
            "prefer" => ((SslMode::Prefer, Some(SslMode::Disable)), None),
            _ => {
                let expected = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(settings.wrong("sslmode", expected));
            }
        };

        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc"
        )]
        let provider = crypto::ring::default_provider();
        let any_certificate = Arc::new(AnyCertificate(provider.signature_verification_algorithms));
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?;
        let mut config = match required_by {
            Some(_) => builder.with_root_certificates(authorities(ca)?),
            None => builder.dangerous().with_custom_certificate_verifier(any_certificate),
        }
        .with_no_client_auth();
        // `sslnegotiation=direct` needs it.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self { connector: MakeRustlsConnect::new(config), modes, required_by })
    }

    /// What to add to the message of a failed connection, if it failed over TLS.
    pub fn advice(&self, message: &str, host: &str) -> String {
        // A certificate with only a common name fails in one of these ways, by how it was made.
        const UNNAMED: [&str; 3] =
            ["not valid for name", "UnsupportedCertVersion", "CaUsedAsEndEntity"];
        match &self.required_by {
            Some(_) if UNNAMED.iter().any(|sign| message.contains(sign)) => {
                let kind = if host.parse::<std::net::IpAddr>().is_ok() { "IP" } else { "DNS" };
                format!(
                    "; a common name is not enough: issue the server a certificate with \
                     subjectAltName={kind}:{host} and basicConstraints=CA:FALSE"
                )
            }
            Some(setting) if message.contains("TLS") => {
                format!("; {setting} asks for verified TLS")
            }
            _ => String::new(),
        }
    }
}

fn authorities(named: Option<&Path>) -> anyhow::Result<RootCertStore> {
    let own = |name| in_home(name).filter(|file| file.exists());
    ensure!(
        own(".postgresql/root.crl").is_none(),
        "~/.postgresql/root.crl exists, but sslcrl is not supported; run as a user without that file"
    );
    let file = named.map(PathBuf::from).or_else(|| own(".postgresql/root.crt"));
    let certificates = match file.filter(|file| file != Path::new("system")) {
        Some(file) => CertificateDer::pem_file_iter(&file)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read certificates from {}", file.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    ensure!(
        !roots.is_empty(),
        "found no certificate to trust; give a PEM file as sslrootcert or --database-ca"
    );
    Ok(roots)
}

/// For `allow` and `prefer`, which would also talk with no TLS at all.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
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
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
