//! What release 1 showed to the outside, as lists of facts. Today's lists have to include them.
//!
//! Each `NAME.txt` is what the function of that name found in release 1's binary. To cover more,
//! extend the function and delete the file: its external test then writes it again.

mod commands;
mod errors;
mod facts;
mod schemas;
mod text;

use std::fs;

use self::commands::json;
use self::errors::errors;
use self::facts::Facts;
use self::schemas::{keys, routes};
use self::text::{flags, metrics, wit};
use super::Release;
use crate::harness::repository;

macro_rules! surfaces {
    ($($name:ident)+) => {
        mod today_includes_release_1 {
            $(#[tokio::test]
            async fn $name() {
                super::includes(stringify!($name), &super::$name(super::Release::Today).await);
            })+
        }
        mod external {
            $(#[tokio::test]
            #[ignore = "external: needs release 1"]
            async fn $name() {
                super::is_recorded(stringify!($name), &super::$name(super::Release::First).await);
            })+
        }
    };
}

surfaces!(errors flags json keys metrics routes wit);

fn file(name: &str) -> std::path::PathBuf {
    repository().join(format!("tests/released/surface/{name}.txt"))
}

fn includes(name: &str, today: &Facts) {
    let released = Facts::parse(&fs::read_to_string(file(name)).unwrap());
    let breaches = released.breaches(today);
    assert!(breaches.is_empty(), "this breaks users of release 1:\n{}", breaches.join("\n"));
}

/// So no edit of a file can make a breach pass.
fn is_recorded(name: &str, released: &Facts) {
    let Ok(recorded) = fs::read_to_string(file(name)) else {
        fs::write(file(name), released.to_string()).unwrap();
        panic!("{name}.txt was missing, and is now written; read it, and commit it");
    };
    assert_eq!(recorded, released.to_string());
}
