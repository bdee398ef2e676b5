//! A bucket, reached with the HTTP client that the rest of the workspace has.

use std::time::Duration;

use anyhow::ensure;
use http_body_util::BodyExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
    HttpResponseBody, HttpService,
};
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, RetryConfig};

/// Each set of settings that names a source of credentials. With none, the library would ask a
/// cloud's metadata address, wherever it runs.
const CREDENTIALS: [&[Setting]; 5] = [
    &[Setting::AccessKeyId, Setting::SecretAccessKey],
    &[Setting::WebIdentityTokenFile, Setting::RoleArn],
    &[Setting::ContainerCredentialsRelativeUri],
    &[Setting::ContainerCredentialsFullUri, Setting::ContainerAuthorizationTokenFile],
    &[Setting::MetadataEndpoint],
];

pub fn open(place: &str) -> anyhow::Result<PrefixStore<AmazonS3>> {
    let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
    ensure!(
        !bucket.is_empty() && !bucket.contains(['@', ':', '?']),
        "expected s3://BUCKET with or without /PREFIX; the server goes in AWS_ENDPOINT"
    );
    let settings = AmazonS3Builder::from_env();
    let is_set = |name| settings.get_config_value(name).is_some();
    ensure!(
        CREDENTIALS.iter().any(|names| names.iter().all(is_set)),
        "S3 needs credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
         or AWS_METADATA_ENDPOINT to use the machine's role"
    );
    let http = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(5))
        .read_timeout(Duration::from_secs(60))
        .build()?;
    // Runners try again by themselves, and must hear of an outage well within their lease.
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(15),
        ..Default::default()
    };
    let settings = settings.with_bucket_name(bucket).with_retry(retry);
    Ok(PrefixStore::new(settings.with_http_connector(Http(http)).build()?, prefix))
}

#[derive(Clone, Debug)]
struct Http(reqwest::Client);

impl HttpConnector for Http {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Http {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let request = request.map(|body| match body.as_bytes() {
            Some(bytes) => bytes.clone().into(),
            None => reqwest::Body::wrap(body),
        });
        let response = self.0.execute(request.try_into().map_err(failure)?).await;
        let response = axum::http::Response::<reqwest::Body>::from(response.map_err(failure)?);
        Ok(response.map(|body| HttpResponseBody::new(body.map_err(failure))))
    }
}

fn failure(error: reqwest::Error) -> HttpError {
    let kind = if error.is_builder() {
        HttpErrorKind::InvalidRequest
    } else if error.is_timeout() {
        HttpErrorKind::Timeout
    } else {
        HttpErrorKind::Request
    };
    HttpError::new(kind, error.without_url())
}
