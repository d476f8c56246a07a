//! Readying a connection, and the schema behind it.

use tokio_postgres::Client;

use super::location::Location;
use crate::error::Error;
use crate::store::schema;

/// An advisory lock in the two-number space, where no skill's lock can be.
const MIGRATING: &str = "1936419180, 1";

/// What only Postgres has, made along with the first migration.
const FOUNDATION: &str = "
    CREATE TABLE schema_version (value BIGINT NOT NULL);
    INSERT INTO schema_version VALUES (0);
    CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN NOTIFY skillhost; RETURN NULL; END';
    CREATE TRIGGER announce AFTER UPDATE ON generation EXECUTE FUNCTION announce();
";

/// Since when, at the latest, the server has kept the locks that it has. A restart changes the key.
/// A crash or a promotion need not, but each empties an unlogged table.
const REIGNS: &str = "
    CREATE UNLOGGED TABLE reigns (server TIMESTAMPTZ PRIMARY KEY, began TIMESTAMPTZ NOT NULL);
";

pub(super) async fn configure(client: &Client) -> Result<(), tokio_postgres::Error> {
    // The server gives up on a silent replica, and frees its locks, after 15 s. The replica has by
    // then given up on the server, and cancelled the calls that held them. A replica that is paused
    // in a transaction must not hold up the others' deploys and counts for long.
    let settings = "
        SET search_path = skillhost;
        SET default_transaction_isolation = 'read committed';
        SET tcp_keepalives_idle = 6; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3;
        SET tcp_user_timeout = '15s';
        SET idle_in_transaction_session_timeout = '10s';
        SET lock_timeout = '15s';
    ";
    client.batch_execute(settings).await
}

pub(super) async fn is_current(client: &Client, location: &Location) -> Result<bool, Error> {
    let failed = |error| location.failed(error);
    Ok(schema::missing(version(client).await.map_err(failed)?, &location.name)?.is_empty()
        && has_table(client, schema::last_addition()).await.map_err(failed)?
        && has_table(client, "reigns").await.map_err(failed)?)
}

/// On an error the caller drops the connection, which undoes everything and frees the lock.
pub(super) async fn migrate(client: &Client, location: &Location) -> Result<(), Error> {
    let failed = |error| location.failed(error);
    // Replicas that start together take turns, and all but the first find nothing left to do.
    let wait = format!("SET lock_timeout = 0; SELECT pg_advisory_lock({MIGRATING})");
    client.batch_execute(&wait).await.map_err(failed)?;
    let found = version(client).await.map_err(failed)?;
    let facts = "SELECT to_regnamespace('skillhost') IS NULL, current_setting('server_encoding')";
    let facts = client.query_typed_one(facts, &[]).await.map_err(failed)?;
    let encoding: &str = facts.get(1);
    if !["UTF8", "SQL_ASCII"].contains(&encoding) {
        return Err(Error::Invalid(format!(
            "the database in {} holds only {encoding} text; make one with ENCODING 'UTF8'",
            location.name
        )));
    }
    // `IF NOT EXISTS` would need the right to create one even where it exists.
    let mut script = if facts.get(0) { "CREATE SCHEMA skillhost;" } else { "" }.to_owned();
    for migration in schema::missing(found, &location.name)? {
        script += &migration.replace(" BLOB ", " BYTEA ");
    }
    script += schema::ADDITIONS;
    if found == 0 {
        script += FOUNDATION;
    }
    if !has_table(client, "reigns").await.map_err(failed)? {
        // Nobody can have held a lock in a store that is new.
        let began = if found == 0 { "'epoch'" } else { "pg_postmaster_start_time()" };
        script += REIGNS;
        script += &format!("INSERT INTO reigns VALUES (pg_postmaster_start_time(), {began});");
    }
    // Statements that are sent together are one transaction.
    script += &format!("UPDATE schema_version SET value = {}", schema::VERSION);
    client.batch_execute(&script).await.map_err(failed)?;
    client.batch_execute(&format!("SELECT pg_advisory_unlock({MIGRATING})")).await.map_err(failed)
}

async fn version(client: &Client) -> Result<i64, tokio_postgres::Error> {
    if !has_table(client, "schema_version").await? {
        return Ok(0);
    }
    client.query_typed_one("SELECT value FROM skillhost.schema_version", &[]).await?.try_get(0)
}

async fn has_table(client: &Client, name: &str) -> Result<bool, tokio_postgres::Error> {
    let exists = format!("SELECT to_regclass('skillhost.{name}') IS NOT NULL");
    client.query_typed_one(&exists, &[]).await?.try_get(0)
}
