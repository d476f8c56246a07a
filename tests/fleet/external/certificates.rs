//! Certificates as `openssl` makes them by the recipes in Postgres's manual.

use std::process::Command;

use super::connecting::{check, connect};
use crate::fleet::postgres::Postgres;
use crate::harness::Project;

fn openssl(project: &Project, arguments: &str) {
    let mut command = Command::new("openssl");
    let output = command.args(arguments.split(' ')).current_dir(project.root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn self_sign(project: &Project, file: &str, name: &str) {
    let files = format!("-out {file}.crt -keyout {file}.key");
    openssl(project, &format!("req -new -x509 -days 9 -nodes -text {files} -subj /CN={name}"));
}

fn issue(project: &Project, file: &str, name: &str, issuer: &str, flags: &str) {
    openssl(
        project,
        &format!("req -new -nodes -out {file}.csr -keyout {file}.key -subj /CN={name}"),
    );
    let issuer = format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial");
    openssl(project, &format!("x509 -req -in {file}.csr -text {issuer} -out {file}.crt {flags}"));
}

/// Restarts the server with the first file's key, and all of their certificates.
fn present(postgres: &mut Postgres, project: &Project, files: &[&str]) {
    postgres.crash();
    let chain: String = files.iter().map(|file| project.read(&format!("{file}.crt"))).collect();
    postgres.write("data/server.crt", &chain);
    postgres.write("data/server.key", &project.read(&format!("{}.key", files[0])));
    postgres.resume();
}

fn by_name(postgres: &Postgres, host: &str, settings: &str) -> String {
    let url = postgres.url("postgres").replace("127.0.0.1", host);
    format!("{url}?hostaddr=127.0.0.1&{settings}")
}

#[test]
#[ignore = "external: needs Postgres and openssl"]
fn a_server_certificate_passes_where_it_does_in_psql() {
    let (project, mut postgres) = (Project::new(), Postgres::initialise());
    postgres.write("data/postgresql.auto.conf", "ssl = on");
    project.write("ca.cnf", "basicConstraints = critical,CA:true");
    project.write("leaf.cnf", "basicConstraints = CA:false");
    project.write("named.cnf", "subjectAltName = DNS:other.test");
    self_sign(&project, "root", "root.test");
    self_sign(&project, "namesake", "root.test");
    self_sign(&project, "alone", "db.test");
    issue(&project, "plain", "db.test", "root", "-days 9");
    issue(&project, "expired", "db.test", "root", "-days -1");
    issue(&project, "named", "db.test", "root", "-days 9 -extfile named.cnf");
    issue(&project, "middle", "middle.test", "root", "-days 9 -extfile ca.cnf");
    issue(&project, "deep", "db.test", "middle", "-days 9");
    issue(&project, "leaf", "leaf.test", "root", "-days 9 -extfile leaf.cnf");
    issue(&project, "under-leaf", "db.test", "leaf", "-days 9");

    let full = |root| format!("sslmode=verify-full&sslrootcert={root}.crt");
    let old = full("root") + "&ssl_max_protocol_version=TLSv1.2";
    for (chain, host, settings, expected) in [
        (&["plain"][..], "db.test", "sslmode=require&channel_binding=require".to_owned(), Ok(())),
        (&["plain"], "db.test", full("root"), Ok(())),
        (&["plain"], "db.test", old, Ok(())),
        (&["plain"], "other.test", full("root"), Err("NotValidForName")),
        (&["plain"], "db.test", full("namesake"), Err("UnknownIssuer")),
        (&["plain"], "db.test", "sslmode=verify-full".to_owned(), Err("UnknownIssuer")),
        (&["alone"], "db.test", full("alone"), Ok(())),
        (&["alone"], "db.test", full("root"), Err("invalid peer certificate")),
        (&["expired"], "db.test", full("root"), Err("Expired")),
        (&["named"], "other.test", full("root"), Ok(())),
        (&["named"], "db.test", full("root"), Err("not valid for name")),
        (&["deep", "middle"], "db.test", full("root"), Ok(())),
        (&["deep"], "db.test", full("root"), Err("UnknownIssuer")),
        (&["under-leaf", "leaf"], "db.test", full("root"), Err("UnknownIssuer")),
    ] {
        present(&mut postgres, &project, chain);
        let url = by_name(&postgres, host, &settings);
        check(connect(&project, &url), expected);

        let mut psql = Command::new(postgres.command("psql").get_program());
        psql.args(["-X", &url, "-c", ""]).current_dir(project.root()).env("HOME", project.root());
        assert_eq!(
            psql.output().unwrap().status.success(),
            expected.is_ok(),
            "{chain:?} {settings}"
        );
    }
}

#[test]
#[ignore = "external: needs Postgres and openssl"]
fn a_client_certificate_logs_in() {
    let (mut project, mut postgres) = (Project::new(), Postgres::initialise());
    self_sign(&project, "root", "root.test");
    issue(&project, "server", "db.test", "root", "-days 9");
    issue(&project, "client", "admin", "root", "-days 9");
    openssl(&project, "pkey -in client.key -aes256 -passout pass:phrase -out locked.key");
    postgres.write("data/root.crt", &project.read("root.crt"));
    postgres.write("data/postgresql.auto.conf", "ssl = on\nssl_ca_file = 'root.crt'");
    postgres.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 cert");
    present(&mut postgres, &project, &["server"]);

    let home = project.root().to_str().unwrap().to_owned();
    project.env("HOME", &home);
    for (settings, expected) in [
        ("", Err("requires a valid client certificate")),
        ("sslcert=client.crt&sslkey=client.key", Ok(())),
        ("sslcert=client.crt", Err("needs `sslkey`")),
        ("sslcert=client.crt&sslkey=locked.key", Err("unencrypted")),
    ] {
        check(connect(&project, &by_name(&postgres, "db.test", settings)), expected);
    }

    for (from, to) in [
        ("client.crt", "postgresql.crt"),
        ("client.key", "postgresql.key"),
        ("root.crt", "root.crt"),
    ] {
        project.write(&format!(".postgresql/{to}"), project.read(from));
    }
    let url = by_name(&postgres, "db.test", "sslmode=verify-full");
    check(connect(&project, &url), Ok(()));
    project.write(".postgresql/root.crl", "");
    check(connect(&project, &url), Err("root.crl"));
}
