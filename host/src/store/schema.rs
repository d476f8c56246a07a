//! The tables, and how an older store comes to have them.

use crate::error::Error;

/// A store at version `n` has had the first `n` of these. Released entries never change: add one.
///
/// Times are microseconds since the Unix epoch. `owner` is the user whom `forget` erases a row for.
/// Postgres reads `BLOB` as `BYTEA`.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE generation (value BIGINT NOT NULL);
    INSERT INTO generation VALUES (0);

    CREATE TABLE deployments (
        skill TEXT PRIMARY KEY, revision BIGINT NOT NULL, document TEXT NOT NULL
    );
    CREATE TABLE versions (
        skill TEXT NOT NULL, version TEXT NOT NULL, digest TEXT NOT NULL, files TEXT NOT NULL,
        PRIMARY KEY (skill, version)
    );
    CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE events (
        skill TEXT NOT NULL, revision BIGINT NOT NULL, at BIGINT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (skill, revision)
    );
    CREATE TABLE tallies (
        rollout TEXT NOT NULL, name TEXT NOT NULL, value BIGINT NOT NULL,
        PRIMARY KEY (rollout, name)
    );
    CREATE TABLE tallied (rollout TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (rollout, key));

    CREATE TABLE state (
        owner TEXT NOT NULL, skill TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (owner, skill, key)
    );

    CREATE TABLE claims (
        key TEXT PRIMARY KEY, request TEXT NOT NULL, owner TEXT, claimed_at BIGINT NOT NULL,
        outcome TEXT
    );
    CREATE INDEX claims_by_time ON claims (claimed_at);

    CREATE TABLE approvals (
        id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, owner TEXT, requested_at BIGINT NOT NULL,
        approved_by TEXT, body TEXT NOT NULL, arguments TEXT NOT NULL
    );
    CREATE UNIQUE INDEX approvals_pending ON approvals (fingerprint) WHERE approved_by IS NULL;
    CREATE INDEX approvals_by_fingerprint ON approvals (fingerprint);
    CREATE INDEX approvals_by_time ON approvals (requested_at);

    CREATE TABLE calls (
        call_id TEXT PRIMARY KEY, trace_id TEXT NOT NULL, started_at BIGINT NOT NULL,
        skill TEXT NOT NULL, owner TEXT, conversation TEXT, error TEXT, body TEXT NOT NULL,
        recording TEXT
    );
    CREATE INDEX calls_by_time ON calls (started_at);
    CREATE INDEX calls_by_trace ON calls (trace_id);
    CREATE INDEX calls_by_skill ON calls (skill, started_at);
    CREATE INDEX calls_by_owner ON calls (owner, started_at) WHERE owner IS NOT NULL;
    CREATE INDEX calls_by_conversation ON calls (conversation, started_at)
        WHERE conversation IS NOT NULL;
    CREATE INDEX calls_failed ON calls (started_at) WHERE error IS NOT NULL;
"];

/// Tables that an earlier release can do without, and so need no new version: it goes on opening
/// the store, and a fleet is upgraded one replica at a time. Add to the end.
pub(super) const ADDITIONS: &str = "
    CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS forgotten (alias TEXT PRIMARY KEY, at BIGINT NOT NULL);

    CREATE TABLE IF NOT EXISTS filings (
        id TEXT PRIMARY KEY, subject TEXT NOT NULL, filer TEXT NOT NULL, owner TEXT,
        filed_at BIGINT NOT NULL, approved_at BIGINT
    );
    CREATE INDEX IF NOT EXISTS filings_by_subject ON filings (subject);
    CREATE INDEX IF NOT EXISTS filings_by_filer ON filings (filer);
    CREATE INDEX IF NOT EXISTS filings_by_time ON filings (filed_at);
    CREATE TABLE IF NOT EXISTS denials (
        id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, owner TEXT, requested_at BIGINT NOT NULL,
        body TEXT NOT NULL, arguments TEXT NOT NULL, denied_by TEXT NOT NULL, reason TEXT NOT NULL,
        heard_by TEXT
    );
    CREATE INDEX IF NOT EXISTS denials_by_fingerprint ON denials (fingerprint);

    CREATE TABLE IF NOT EXISTS pauses (
        key TEXT PRIMARY KEY, request TEXT, owner TEXT, paused_at BIGINT NOT NULL, void TEXT,
        body TEXT
    );
    CREATE INDEX IF NOT EXISTS pauses_by_request ON pauses (request);
    CREATE TABLE IF NOT EXISTS pause_ties (
        tie TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (tie, key)
    );
    CREATE TABLE IF NOT EXISTS pause_rivals (
        key TEXT NOT NULL, call_id TEXT NOT NULL, PRIMARY KEY (key, call_id)
    );

    CREATE TABLE IF NOT EXISTS scores (
        call_id TEXT PRIMARY KEY, owner TEXT, at BIGINT NOT NULL, rollout TEXT NOT NULL,
        arm TEXT NOT NULL, percent BIGINT NOT NULL, pin TEXT NOT NULL, score BIGINT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS scores_by_rollout ON scores (rollout);
    CREATE INDEX IF NOT EXISTS scores_by_time ON scores (at);
    CREATE TABLE IF NOT EXISTS differences (
        call_id TEXT PRIMARY KEY, rollout TEXT NOT NULL, at BIGINT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS differences_by_rollout ON differences (rollout);
    CREATE TABLE IF NOT EXISTS troubles (
        skill TEXT NOT NULL, host TEXT NOT NULL, at BIGINT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (skill, host)
    );

    CREATE INDEX IF NOT EXISTS state_by_skill ON state (skill);
    CREATE TABLE IF NOT EXISTS state_sizes (
        skill TEXT PRIMARY KEY, bytes BIGINT, counted_at BIGINT NOT NULL, replaced BIGINT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS removed_versions (
        skill TEXT NOT NULL, version TEXT NOT NULL, digest TEXT NOT NULL,
        PRIMARY KEY (skill, version)
    );

    CREATE TABLE IF NOT EXISTS readings (
        rollout TEXT NOT NULL, slot BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (rollout, slot)
    );
    CREATE TABLE IF NOT EXISTS origins (
        approval TEXT PRIMARY KEY, at BIGINT NOT NULL, origin TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS captures (
        call_id TEXT PRIMARY KEY, owner TEXT, at BIGINT NOT NULL, prompt TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS captures_by_time ON captures (at);
";

/// The table that a store has only if it has all of [`ADDITIONS`].
pub(super) fn last_addition() -> &'static str {
    let last = ADDITIONS.rsplit("CREATE TABLE IF NOT EXISTS ").next();
    last.and_then(|it| it.split(' ').next()).unwrap_or_default()
}

pub(super) const VERSION: i64 = MIGRATIONS.len() as i64;

/// What a store at `version` has yet to run.
pub(super) fn missing(version: i64, store: &str) -> Result<&'static [&'static str], Error> {
    usize::try_from(version).ok().and_then(|done| MIGRATIONS.get(done..)).ok_or_else(|| {
        Error::Invalid(format!(
            "{store} was written by a newer skillhost (its schema is version {version}, and this \
             release knows up to {VERSION}); upgrade skillhost, or use another store"
        ))
    })
}
