//! Reads a connection string and the `PG*` variables as libpq does. A setting that the service
//! cannot honour is refused by name. No message quotes the string, which may hold a password.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use percent_encoding::percent_decode_str;

/// Each setting that is honoured, with its variable.
const HONOURED: [(&str, &str); 23] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("fallback_application_name", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_count", ""),
    ("keepalives_retries", ""),
    ("tcp_user_timeout", ""),
];

/// libpq's other settings, each with its variable and the values that ask for nothing more.
const UNSUPPORTED: [(&str, &str, &[&str]); 21] = [
    ("service", "PGSERVICE", &[]),
    ("client_encoding", "PGCLIENTENCODING", &["UTF8", "UTF-8", "unicode", "auto"]),
    ("replication", "", &["0", "false", "off", "no"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("requiressl", "PGREQUIRESSL", &["0"]),
    ("sslcert", "PGSSLCERT", &[]),
    ("sslkey", "PGSSLKEY", &[]),
    ("sslcertmode", "PGSSLCERTMODE", &["disable", "allow"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    ("sslcompression", "PGSSLCOMPRESSION", &["0"]),
    ("sslsni", "PGSSLSNI", &["1"]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", &["TLSv1.3"]),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", &["3.0"]),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", &["3.0", "3.2", "latest"]),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("gssdelegation", "PGGSSDELEGATION", &["0"]),
    ("gsslib", "PGGSSLIB", &[]),
    ("krbsrvname", "PGKRBSRVNAME", &[]),
];

/// Variables that set a parameter of the session.
const SESSION: [(&str, &str); 3] =
    [("PGTZ", "timezone"), ("PGDATESTYLE", "datestyle"), ("PGGEQO", "geqo")];

#[derive(Default)]
pub struct Settings {
    values: BTreeMap<String, String>,
    /// The variable that a value came from, by the setting's name.
    variables: BTreeMap<&'static str, &'static str>,
}

impl Settings {
    pub fn read(text: &str) -> anyhow::Result<Self> {
        let mut settings = Self::default();
        match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
            Some(url) => settings.read_url(url)?,
            None if text.contains('=') || text.is_empty() => settings.read_pairs(text)?,
            None if text.contains("://") => bail!(
                "expected a URL such as postgres://user@host/database, or pairs such as host=db dbname=ci"
            ),
            None => settings.set("dbname", text)?,
        }
        for (name, variable) in known() {
            if !settings.values.contains_key(name)
                && let Ok(value) = std::env::var(variable)
            {
                settings.set(name, &value)?;
                settings.variables.insert(name, variable);
            }
        }
        for (name, _, harmless) in UNSUPPORTED {
            let is_harmless = |value: &str| harmless.iter().any(|h| h.eq_ignore_ascii_case(value));
            ensure!(
                settings.get(name).is_none_or(is_harmless),
                "{} is not supported; leave it out{}",
                settings.source(name),
                harmless.first().map(|value| format!(", or set it to {value}")).unwrap_or_default()
            );
        }
        for (variable, parameter) in SESSION {
            if let Ok(value) = std::env::var(variable)
                && !value.is_empty()
                && !value.eq_ignore_ascii_case("default")
            {
                let value = value.replace('\\', r"\\").replace(' ', r"\ ");
                let options = settings.values.entry("options".to_owned()).or_default();
                *options += &format!(" -c {parameter}={value}");
            }
        }
        Ok(settings)
    }

    /// An empty value is the default.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map(|list| list.split(',').collect()).unwrap_or_default()
    }

    /// The name under which the user gave a setting.
    pub fn source<'a>(&self, name: &'a str) -> &'a str {
        self.variables.get(name).copied().unwrap_or(name)
    }

    /// The error for a setting whose value will not do.
    pub fn wrong(&self, name: &str, expected: &str) -> anyhow::Error {
        let found = self.get(name).unwrap_or_default();
        anyhow::anyhow!("{} is {found:?}; expected {expected}", self.source(name))
    }

    fn set(&mut self, name: &str, value: &str) -> anyhow::Result<()> {
        let shown: String = name.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
        ensure!(known().any(|known| known.0 == name), "the setting {shown:?} is not supported");
        self.values.insert(name.to_owned(), value.to_owned());
        Ok(())
    }

    /// `user:password@host:port,host:port/dbname?name=value&name=value`, with every part optional.
    fn read_url(&mut self, url: &str) -> anyhow::Result<()> {
        let (credentials, rest) =
            url.split_once('@').filter(|(before, _)| !before.contains('/')).unwrap_or(("", url));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (places, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) =
            places.split(',').map(host_and_port).collect::<anyhow::Result<_>>()?;
        let (host, port) = (hosts.join(","), ports.join(","));
        for (name, value) in [
            ("user", user),
            ("password", password),
            ("host", &host),
            ("port", &port),
            ("dbname", dbname),
        ] {
            if !value.is_empty() {
                self.set(name, &decode(name, value)?)?;
            }
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair
                .split_once('=')
                .context("expected name=value after the URL's ? and each &")?
            {
                ("ssl", "true") => self.set("sslmode", "require")?,
                (name, value) => self.set(&decode("query", name)?, &decode("query", value)?)?,
            }
        }
        Ok(())
    }

    /// `name=value name = 'two words'`, in which a backslash escapes the next character.
    fn read_pairs(&mut self, mut text: &str) -> anyhow::Result<()> {
        while !text.trim().is_empty() {
            let (name, rest) = text
                .split_once('=')
                .filter(|(name, _)| !name.trim().contains(char::is_whitespace))
                .context("expected name=value; put a value that has spaces in single quotes")?;
            let rest = rest.trim_start();
            let quoted = rest.starts_with('\'');
            let (mut characters, mut value) = (rest[usize::from(quoted)..].chars(), String::new());
            loop {
                match characters.next() {
                    Some('\\') => value.extend(characters.next()),
                    Some('\'') if quoted => break,
                    Some(c) if quoted || !c.is_whitespace() => value.push(c),
                    None if quoted => bail!("a quoted value has no closing quote"),
                    _ => break,
                }
            }
            self.set(name.trim(), &value)?;
            text = characters.as_str();
        }
        Ok(())
    }
}

fn known() -> impl Iterator<Item = (&'static str, &'static str)> {
    HONOURED.into_iter().chain(UNSUPPORTED.map(|(name, variable, _)| (name, variable)))
}

fn host_and_port(place: &str) -> anyhow::Result<(&str, &str)> {
    let Some(bracketed) = place.strip_prefix('[') else {
        return Ok(place.split_once(':').unwrap_or((place, "")));
    };
    let bare = || Some((bracketed.strip_suffix(']')?, ""));
    bracketed.split_once("]:").or_else(bare).context("expected an IPv6 host such as [::1]:5432")
}

fn decode(part: &str, text: &str) -> anyhow::Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.with_context(|| format!("the URL's {part} is not UTF-8"))?.into_owned())
}
