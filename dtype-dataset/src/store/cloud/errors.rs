//! The client's errors, without the credentials that they may quote.

use std::{env, iter};

use dtype_core::{Error, ErrorKind};

/// Converts a client error. It is not kept as the `source`, since printing that would show the credentials.
pub(super) fn failed(error: object_store::Error) -> Error {
    let mut text = error.to_string();
    let root = iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    if let Some(cause) = root.map(ToString::to_string).filter(|cause| !text.contains(cause)) {
        text = format!("{text}: {cause}");
    }
    Error::new(ErrorKind::Io, redact(&text, secrets()))
}

fn secrets() -> impl Iterator<Item = String> {
    env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str()?;
        let is_secret = ["AWS_", "AZURE_", "GOOGLE_"].iter().any(|family| name.starts_with(family))
            && ["KEY", "SECRET", "TOKEN"].iter().any(|word| name.contains(word));
        // Masking a very short secret wherever it occurs in ordinary words would reveal it.
        value.into_string().ok().filter(|value| is_secret && value.len() >= 6)
    })
}

fn redact(text: &str, secrets: impl Iterator<Item = String>) -> String {
    // A response body may echo the request with its key and token, so only its error code is kept.
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    let code = code.map(|(code, _)| code).filter(|code| code.bytes().all(|c| c.is_ascii_alphanumeric()));
    let after_status = text.find("status code: ").and_then(|start| {
        let status = start + "status code: ".len();
        Some(status + text[status..].find(':')?)
    });
    let end = after_status.into_iter().chain(text.find(['<', '{'])).min().unwrap_or(text.len());
    let words =
        text[..end].trim_end_matches([':', ' ']).split(' ').map(|word| match word.split_once("://") {
            Some((scheme, rest)) => {
                let rest = rest.rsplit('@').next().unwrap_or("");
                format!("{scheme}://{}", rest.split('?').next().unwrap_or(""))
            }
            None => without_query(word).to_owned(),
        });
    let text = words.chain(code.map(|code| format!("({code})"))).collect::<Vec<_>>().join(" ");
    secrets.fold(text, |text, secret| text.replace(&secret, "***"))
}

/// `text` without its query string, which starts at the first `?name=`.
pub(super) fn without_query(text: &str) -> &str {
    let starts_query = |rest: &str| {
        rest.split_once('=').is_some_and(|(name, _)| {
            !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c))
        })
    };
    let start =
        text.match_indices('?').map(|(start, _)| start).find(|start| starts_query(&text[start + 1..]));
    &text[..start.unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_keep_the_cause_and_lose_the_credentials() {
        for (text, expected) in [
            ("GET https://me:p/w@host/a?sig=abc&se=1 in 3ms", "GET https://host/a in 3ms"),
            (
                "status code: 403 Forbidden: <Error><Code>InvalidToken</Code><Token-0>abc</Token-0></Error>",
                "status code: 403 Forbidden (InvalidToken)",
            ),
            ("status code: 400 Bad Request: your token abc", "status code: 400 Bad Request"),
            (r#"no file called {"private_key": "abc"}"#, "no file called"),
            ("cannot parse hunter22 as a key", "cannot parse *** as a key"),
        ] {
            assert_eq!(redact(text, iter::once("hunter22".to_owned())), expected);
        }
    }
}
