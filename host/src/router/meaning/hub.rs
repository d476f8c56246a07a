//! Fetches a model's files from Hugging Face, once.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use reqwest::StatusCode;

use super::encoder::FILES;
use super::{progress, recipe};
use crate::bundle;
use crate::error::Error;

/// A mirror may have to fetch a file itself before it sends the first byte.
const PATIENCE: Duration = Duration::from_secs(300);
/// In a model's folder once the hub has been asked for all files, so that those it lacks are not
/// asked for again.
const COMPLETE: &str = ".complete";

/// The settings that Hugging Face's own clients read from `HF_ENDPOINT` and `HF_TOKEN`.
pub(crate) struct Hub<'a> {
    pub endpoint: Option<&'a str>,
    pub token: Option<&'a str>,
}

impl Hub<'_> {
    /// The folder below `cache` that holds the model `owner/name`. What is there is not asked for.
    pub async fn fetch(&self, name: &str, cache: &Path) -> Result<PathBuf, Error> {
        let absent = || {
            Error::Invalid(format!(
                "router.model: `{name}` is neither a folder nor a Hugging Face model that has {}; \
                 check the name, and set HF_TOKEN if the model is private",
                FILES.join(", ")
            ))
        };
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        if !is_plain || !bundle::is_inside(name) || name.matches('/').count() != 1 {
            return Err(absent());
        }
        let folder = cache.join(name);
        // The weights come last, so a folder that has them is not one that was left halfway.
        let is_usable = FILES.iter().all(|file| folder.join(file).exists());
        if is_usable && folder.join(COMPLETE).exists() {
            return Ok(folder);
        }
        for file in recipe::FILES.into_iter().chain(FILES).filter(|it| !folder.join(it).exists()) {
            let Err(error) = self.download(name, file, &folder).await else { continue };
            let fault = format!("router.model: cannot download {file} of `{name}`: {error:#}");
            match error.downcast_ref().and_then(reqwest::Error::status) {
                Some(StatusCode::NOT_FOUND) if recipe::FILES.contains(&file) => {}
                _ if is_usable => {
                    tracing::warn!("{fault}; using the files that are in the cache");
                    return Ok(folder);
                }
                Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => {
                    return Err(absent());
                }
                _ => {
                    let advice = "try again, or name a folder that holds the model";
                    return Err(Error::Unavailable(format!("{fault}; {advice}")));
                }
            }
        }
        if let Err(error) = std::fs::write(folder.join(COMPLETE), "") {
            tracing::debug!(%error, "cannot mark the model as complete, so the hub is asked again");
        }
        Ok(folder)
    }

    async fn download(&self, name: &str, file: &str, folder: &Path) -> anyhow::Result<()> {
        let endpoint = self.endpoint.unwrap_or("https://huggingface.co").trim_end_matches('/');
        let client = reqwest::Client::builder().read_timeout(PATIENCE).build()?;
        let mut request = client.get(format!("{endpoint}/{name}/resolve/main/{file}"));
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await?.error_for_status()?;

        let length = response.content_length().unwrap_or_default();
        let bar = progress(&format!("Downloading {file}"), length, "{bytes}/{total_bytes}");
        let path = folder.join(file);
        let folder = path.parent().unwrap_or(folder);
        std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        // Only a whole file gets its name, so an interrupted download starts afresh.
        let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
        while let Some(chunk) = response.chunk().await? {
            temporary.write_all(&chunk)?;
            bar.inc(chunk.len() as u64);
        }
        temporary.as_file().sync_all()?;
        temporary.persist(&path)?;
        Ok(())
    }
}
