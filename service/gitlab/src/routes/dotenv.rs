//! Reads a dotenv report, which is the only upload that the gateway looks into.

use anyhow::{Result, ensure};
use flate2::bufread::GzDecoder;
use legwork_service::dotenv::Dotenv;
use serde_json::Value;

use crate::secrets::Granted;

const GZIP: &[u8] = &[0x1f, 0x8b];

/// A runner packs each of the job's files by itself, one after the other.
pub fn outputs(mut upload: &[u8], secrets: &Granted) -> Result<Value> {
    let mut dotenv = Dotenv::default();
    if !upload.starts_with(GZIP) {
        dotenv.add(std::mem::take(&mut upload))?;
    }
    while !upload.is_empty() {
        // The reader stops at the limit, so nothing large is ever unpacked.
        dotenv.add(GzDecoder::new(&mut upload))?;
    }
    let variables = dotenv.finish()?;
    let texts = variables.iter().flat_map(|(name, value)| [Some(name.as_str()), value.as_str()]);
    ensure!(
        !texts.flatten().any(|text| secrets.shows_in(text)),
        "it holds one of the job's secrets, which would be stored in the database"
    );
    Ok(variables.into())
}
