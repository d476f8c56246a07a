//! Passwords, TLS, privileges and schemas.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::fleet::postgres::{PASSWORD, Postgres};
use crate::harness::{Project, Ran, assert_contains};

/// Lists the calls at `url`, with the most talkative log.
pub fn connect(project: &Project, url: &str) -> Ran {
    let ran = project.cli(["calls", "--state", url, "--log-level", "debug"]).run();
    assert!(!ran.stderr.contains(PASSWORD) && !ran.stdout.contains(PASSWORD), "{ran:#?}");
    ran
}

#[track_caller]
pub fn check(ran: Ran, expected: Result<(), &str>) {
    assert_eq!(ran.code == 0, expected.is_ok(), "{ran:#?}");
    assert_contains(ran.stderr, expected.err().unwrap_or(""));
}

#[test]
#[ignore = "external: needs Postgres"]
fn sslmode_means_what_it_does_in_psql() {
    let project = Project::new();
    let [ours, _] = ["ours", "theirs"].map(|name| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let pem = authority.pem();
        project.write(&format!("{name}.pem"), &pem);
        project.write(&format!("{name} crlf.pem"), format!("\r\n{}", pem.replace('\n', "\r\n")));
        project.write(&format!("{name}-bom.pem"), format!("\u{feff}{pem}"));
        authority
    });
    let mut postgres = Postgres::start();
    let url = postgres.url("postgres");
    check(connect(&project, &format!("{url}?sslmode=require")), Err("TLS"));

    postgres.crash();
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &ours);
    postgres.write("data/server.crt", &certificate.unwrap().pem());
    postgres.write("data/server.key", &key.serialize_pem());
    postgres.write("data/postgresql.auto.conf", "ssl = on");
    postgres.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256");
    postgres.resume();

    let by_name = url.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1&";
    let by_address = url + "?";
    for (url, settings, expected) in [
        (&by_address, "", Ok(())),
        (&by_address, "sslmode=disable", Err("no encryption")),
        (&by_address, "sslmode=require&channel_binding=require", Ok(())),
        (&by_address, "sslmode=require&sslrootcert=theirs.pem", Err("UnknownIssuer")),
        (&by_address, "sslmode=verify-ca&sslrootcert=ours.pem", Ok(())),
        (&by_address, "sslmode=verify-full&sslrootcert=ours.pem", Err("not valid for name")),
        (&by_name, "sslmode=verify-full&sslrootcert=ours.pem", Ok(())),
        (&by_name, "sslmode=verify-full&sslrootcert=ours%20crlf.pem", Ok(())),
        (&by_name, "sslmode=verify-full&sslrootcert=ours-bom.pem", Ok(())),
        (&by_name, "sslmode=verify-full&sslrootcert=theirs.pem", Err("UnknownIssuer")),
        (&by_name, "sslmode=verify-full", Err("UnknownIssuer")),
    ] {
        check(connect(&project, &format!("{url}{settings}")), expected);
    }
}

#[test]
#[ignore = "external: needs Postgres"]
fn a_database_that_cannot_be_used_is_explained() {
    let (mut project, mut postgres) = (Project::new(), Postgres::start());
    let url = postgres.url("postgres");
    check(connect(&project, &url.replace("@", "-not@")), Err("password authentication failed"));
    check(connect(&project, &postgres.url("absent")), Err("\"absent\" does not exist"));
    postgres.sql("postgres", "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    check(connect(&project, &postgres.url("latin")), Err("UTF8"));

    // A role that owns the schema needs no other right.
    postgres.sql("postgres", &format!("CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'"));
    let as_app = url.replace(&format!("admin:{PASSWORD}"), "app");
    project.env("PGPASSWORD", PASSWORD);
    check(connect(&project, &as_app), Err("permission denied"));
    postgres.sql("postgres", "CREATE SCHEMA skillhost AUTHORIZATION app");
    check(connect(&project, &as_app), Ok(()));
    project.cli(["forget", "--user", "ada", "--state", &as_app]).ok();

    postgres.sql("postgres", "UPDATE skillhost.schema_version SET value = 99");
    check(connect(&project, &url), Err("upgrade skillhost"));
    postgres.crash();
    check(connect(&project, &url), Err("cannot use Postgres at 127.0.0.1"));
}

#[test]
#[ignore = "external: needs Postgres"]
fn variables_and_the_password_file_fill_in_what_the_url_leaves_out() {
    let (mut project, mut postgres) = (Project::new(), Postgres::start());
    let (home, port) = (project.root().to_str().unwrap().to_owned(), postgres.port.to_string());
    project.env("HOME", &home).env("PGHOST", "127.0.0.1").env("PGPORT", &port);
    project.env("PGUSER", "admin").env("PGDATABASE", "postgres");
    project
        .write(".pgpass", format!("*:1:*:*:wrong\n127.0.0.1:{port}:postgres:admin:{PASSWORD}\n"));
    for (mode, expected) in [(0o644, Err("mode 0600")), (0o600, Ok(()))] {
        fs::set_permissions(project.path(".pgpass"), Permissions::from_mode(mode)).unwrap();
        check(connect(&project, "postgres://"), expected);
    }

    project.env("PGSSLMODE", "verify-full");
    check(connect(&project, "postgres://"), Err("does not support TLS"));
    check(connect(&project, "postgres://?sslmode=prefer"), Ok(()));

    // A server that has TLS, but lets this client in only without it.
    postgres.crash();
    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    postgres.write("data/server.crt", &own.cert.pem());
    postgres.write("data/server.key", &own.signing_key.serialize_pem());
    postgres.write("data/postgresql.auto.conf", "ssl = on");
    postgres.write("data/pg_hba.conf", "hostnossl all all 127.0.0.1/32 scram-sha-256");
    postgres.resume();
    check(connect(&project, "postgres://?sslmode=prefer"), Ok(()));
    check(connect(&project, "postgres://?sslmode=require"), Err("no pg_hba.conf entry"));
}
