//! Tells the configured URL of each hold, rollback and promotion. Nothing waits for its answer.

use std::time::Duration;

use reqwest::redirect::Policy;
use serde_json::{Value, json};

use super::Rollouts;
use super::deployments::Snapshot;
use crate::egress::Outbound;
use crate::rollout::Milestone;
use crate::store::Event;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Between attempts: enough to get past a restart of the receiver.
const PAUSES: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(30)];

impl Rollouts {
    /// Only the host that made a change announces it.
    pub(super) fn announce(&self, after: &Snapshot, milestone: &Milestone, event: &Event) {
        let Some(url) = self.webhook.clone() else { return };
        let Snapshot { skill, revision, deployment } = after;
        let (kind, version) = match milestone {
            Milestone::Held(version) => ("held", version),
            Milestone::Promoted(version) => ("promoted", version),
            Milestone::RolledBack(version) => ("rolled_back", version),
        };
        let text = format!("{skill}: {}", event.reason.as_deref().unwrap_or_default());
        let body = json!({
            "event": kind,
            "skill": skill,
            "version": version,
            "stable": deployment.stable,
            "revision": revision,
            "at": humantime::format_rfc3339_millis(event.at).to_string(),
            "who": event.who,
            "reason": event.reason,
            // Chat services show this key, and would read `<!channel>` in it as markup.
            "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        });
        let (stopping, retries) =
            (self.stopping.clone(), if self.one_shot { 0 } else { PAUSES.len() });
        let outbound = self.outbound.clone();
        self.tasks.spawn(async move {
            let mut pauses = PAUSES.into_iter().take(retries);
            while let Err(error) = post(&outbound, &url, &body).await {
                tracing::warn!("the webhook did not take \"{text}\": {error:#}");
                let Some(pause) = pauses.next() else { return };
                if stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                    return;
                }
            }
        });
    }
}

async fn post(outbound: &Outbound, url: &str, body: &Value) -> anyhow::Result<()> {
    let client = outbound.client(!url.starts_with("http://"))?.timeout(TIMEOUT);
    // A redirect would turn the POST into a GET, and the news would be lost without a word.
    let client = client.redirect(Policy::none()).build()?;
    // The URL is often the receiver's only credential, so it stays out of the log.
    let sent = client.post(url).json(body).send().await.map_err(reqwest::Error::without_url);
    let status = sent?.status();
    anyhow::ensure!(status.is_success(), "it answered {status}");
    Ok(())
}
