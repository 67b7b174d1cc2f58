//! A client for a bucket, configured from the environment.

use std::env;
use std::sync::Arc;

use dtype_core::Result;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{ClientConfigKey, ObjectStore};

use super::errors::failed;
use super::profile;
use super::retry::Retries;
use crate::store::network::Network;

pub(super) fn client(scheme: &str, bucket: &str, network: &Network) -> Result<Arc<dyn ObjectStore>> {
    if let Some(client) = &network.client {
        return Ok(client.clone());
    }
    let retries = Retries::new(network);
    // The three builders have the same methods, but no trait in common.
    macro_rules! build {
        ($builder:ident, $key:ident, $family:literal, $endpoint:expr) => {{
            for (key, value) in defaults($family, $endpoint) {
                $builder = $builder.with_config($key::Client(key), value);
            }
            let builder = $builder.with_retry(retries.body_retry_config()).with_http_connector(retries);
            Ok(Arc::new(builder.build().map_err(failed)?))
        }};
    }
    match scheme {
        "s3" => {
            let mut builder = profile::apply(AmazonS3Builder::from_env().with_bucket_name(bucket))?;
            let endpoints = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
            let endpoint = endpoints.iter().find_map(|key| builder.get_config_value(key));
            build!(builder, AmazonS3ConfigKey, "AWS", endpoint)
        }
        "gs" => {
            let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
            build!(builder, GoogleConfigKey, "GOOGLE", builder.get_config_value(&GoogleConfigKey::BaseUrl))
        }
        _ => {
            let mut builder = MicrosoftAzureBuilder::from_env().with_container_name(bucket);
            build!(builder, AzureConfigKey, "AZURE", builder.get_config_value(&AzureConfigKey::Endpoint))
        }
    }
}

/// Our overrides of `object_store`'s defaults, except those set by a variable such as `AWS_TIMEOUT`.
fn defaults(family: &str, endpoint: Option<String>) -> impl Iterator<Item = (ClientConfigKey, &'static str)> {
    // Concurrent transfers share the bandwidth, so each may take long.
    let timeout = (ClientConfigKey::Timeout, "120s");
    // An explicit `http://` endpoint allows plain HTTP, as it does in the vendors' own tools.
    let http =
        endpoint.filter(|url| url.starts_with("http://")).map(|_| (ClientConfigKey::AllowHttp, "true"));
    let is_unset = move |key: &ClientConfigKey| {
        env::var_os(format!("{family}_{}", key.as_ref().to_uppercase())).is_none()
    };
    http.into_iter().chain([timeout]).filter(move |(key, _)| is_unset(key))
}
