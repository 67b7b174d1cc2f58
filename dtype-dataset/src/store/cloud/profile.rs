//! AWS's shared `credentials` and `config` files, which `object_store` does not read.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs, io};

use configparser::ini::Ini;
use dtype_core::{Locate, Result, err};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

type Section = HashMap<String, Option<String>>;

/// Sign-in methods that we do not support. Ignoring one would fall back to another identity.
const INDIRECT: [&str; 5] =
    ["role_arn", "sso_session", "sso_start_url", "credential_process", "login_session"];

/// Fills in from the AWS profile the settings that the environment leaves unset.
pub(super) fn apply(mut builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
    let chosen = env::var("AWS_PROFILE").ok().filter(|name| !name.is_empty());
    let name = chosen.as_deref().unwrap_or("default");
    let refusal = |reason: &str| err!(Usage, "the AWS profile `{name}` {reason}");
    let heading = if name == "default" { name.to_owned() } else { format!("profile {name}") };
    let sections = [
        section("AWS_CONFIG_FILE", "config", &heading)?,
        section("AWS_SHARED_CREDENTIALS_FILE", "credentials", name)?,
    ];
    if chosen.is_some() && sections.iter().all(Option::is_none) {
        return Err(refusal("is in neither the credentials file nor the config file"));
    }
    let profile: Section = sections.into_iter().flatten().flatten().collect();

    let mut settings = vec![("region", Key::Region), ("endpoint_url", Key::Endpoint)];
    let signs_in = [Key::AccessKeyId, Key::SecretAccessKey, Key::WebIdentityTokenFile]
        .iter()
        .any(|key| builder.get_config_value(key).is_some());
    // The spellings that `object_store` takes for true.
    let is_true = |value: String| ["1", "true", "on", "yes", "y"].contains(&&*value.to_ascii_lowercase());
    if !signs_in && !builder.get_config_value(&Key::SkipSignature).is_some_and(is_true) {
        if let Some(way) = INDIRECT.iter().find(|way| profile.contains_key(**way)) {
            return Err(refusal(&format!(
                "uses `{way}`, but only keys are read from a profile; run `eval \"$(aws configure export-credentials --format env)\"`"
            )));
        }
        settings.extend([
            ("aws_access_key_id", Key::AccessKeyId),
            ("aws_secret_access_key", Key::SecretAccessKey),
            ("aws_session_token", Key::Token),
        ]);
    }
    for (setting, key) in settings {
        if let (None, Some(Some(value))) = (builder.get_config_value(&key), profile.get(setting)) {
            builder = builder.with_config(key, value);
        }
    }
    Ok(builder)
}

/// A section of the file that `variable` names, or else of `~/.aws/FILE`.
fn section(variable: &str, file: &str, heading: &str) -> Result<Option<Section>> {
    let usual = || Some(env::home_dir()?.join(".aws").join(file));
    let Some(path) = env::var_os(variable).map(PathBuf::from).or_else(usual) else { return Ok(None) };
    let text = match fs::read_to_string(&path) {
        // In a container, `$HOME` often belongs to another user.
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
            return Ok(None);
        }
        text => text.in_file(path.display())?,
    };
    let mut ini = Ini::new_cs();
    // Indented lines are settings of one service, and a secret may hold `#` or `;`.
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    // The parser's message is left out, since it may quote a secret.
    let mut sections = ini
        .read(text.trim_start_matches('\u{feff}').to_owned())
        .map_err(|_| err!(Format, "not a valid INI file").in_file(path.display()))?;
    Ok(sections.remove(heading))
}
