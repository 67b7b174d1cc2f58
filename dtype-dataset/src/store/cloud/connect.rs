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
    Ok(match scheme {
        "s3" => {
            let mut builder = profile::apply(AmazonS3Builder::from_env().with_bucket_name(bucket))?;
            let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
                .iter()
                .find_map(|key| builder.get_config_value(key));
            for (key, value) in defaults("AWS", endpoint) {
                builder = builder.with_config(AmazonS3ConfigKey::Client(key), value);
            }
            Arc::new(
                builder
                    .with_retry(retries.of_bodies())
                    .with_http_connector(retries)
                    .build()
                    .map_err(failed)?,
            )
        }
        "gs" => {
            let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
            for (key, value) in defaults("GOOGLE", builder.get_config_value(&GoogleConfigKey::BaseUrl)) {
                builder = builder.with_config(GoogleConfigKey::Client(key), value);
            }
            Arc::new(
                builder
                    .with_retry(retries.of_bodies())
                    .with_http_connector(retries)
                    .build()
                    .map_err(failed)?,
            )
        }
        _ => {
            let mut builder = MicrosoftAzureBuilder::from_env().with_container_name(bucket);
            for (key, value) in defaults("AZURE", builder.get_config_value(&AzureConfigKey::Endpoint)) {
                builder = builder.with_config(AzureConfigKey::Client(key), value);
            }
            Arc::new(
                builder
                    .with_retry(retries.of_bodies())
                    .with_http_connector(retries)
                    .build()
                    .map_err(failed)?,
            )
        }
    })
}

/// Where we differ from `object_store`, unless a variable that starts with `family` says otherwise.
fn defaults(family: &str, endpoint: Option<String>) -> impl Iterator<Item = (ClientConfigKey, &'static str)> {
    // Many transfers share the line, so each may take long.
    let timeout = (ClientConfigKey::Timeout, "120s");
    // Whoever writes `http://` means it, as the stores' own tools assume too.
    let http =
        endpoint.filter(|url| url.starts_with("http://")).map(|_| (ClientConfigKey::AllowHttp, "true"));
    let is_unset = move |key: &ClientConfigKey| {
        env::var_os(format!("{family}_{}", key.as_ref().to_uppercase())).is_none()
    };
    http.into_iter().chain([timeout]).filter(move |(key, _)| is_unset(key))
}
