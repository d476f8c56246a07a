use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use futures::future::try_join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const LONG: Duration = Duration::from_secs(120);

/// A capital letter is a write lock, and a small one a read lock.
fn set(letters: &str) -> Vec<Lock> {
    let lock = |c: char| Lock { name: c.to_lowercase().to_string(), exclusive: c.is_uppercase() };
    letters.chars().map(lock).collect()
}

/// Each stands for a process.
async fn hosts<const N: usize>() -> (tempfile::TempDir, [Arc<Locks>; N]) {
    let folder = tempfile::tempdir().unwrap();
    let store = crate::store::open(folder.path().to_str().unwrap()).await.unwrap();
    (folder, std::array::from_fn(|_| Arc::new(Locks::new(&store))))
}

async fn is_free(locks: &Locks, letters: &str, inherited: Option<&Held>) -> bool {
    let held = locks.acquire(&set(letters), inherited, Duration::ZERO).await;
    held.inspect_err(|failure| assert_eq!(failure.kind, ErrorKind::Busy)).is_ok()
}

#[tokio::test]
async fn only_a_write_conflicts() {
    let (_folder, hosts) = hosts::<2>().await;
    for (first, second, expected) in [
        ("a", "a", false),
        ("a", "A", true),
        ("A", "a", true),
        ("A", "B", false),
        ("aA", "a", true),
        ("Ab", "bC", false),
        ("", "A", false),
    ] {
        assert_eq!(conflict(&set(first), &set(second)), expected);
        let _held = hosts[0].acquire(&set(first), None, LONG).await.unwrap();
        for host in &hosts {
            assert_eq!(is_free(host, second, None).await, !expected, "{first} {second}");
        }
    }
}

#[tokio::test]
async fn a_call_that_gives_up_holds_nothing() {
    let (_folder, [one, other]) = hosts().await;
    for busy in ["A", "B"] {
        let held = other.acquire(&set(busy), None, LONG).await.unwrap();
        assert!(!is_free(&one, "AB", None).await);
        let wanted = set("AB");
        let cancelled =
            tokio::time::timeout(Duration::from_millis(20), one.acquire(&wanted, None, LONG));
        assert!(cancelled.await.is_err());
        drop(held);
        assert_eq!(one.queues.places(), 0);
        assert!(is_free(&other, "AB", None).await);
    }
}

#[tokio::test]
async fn a_child_re_enters_but_cannot_upgrade() {
    let (_folder, [locks]) = hosts().await;
    let root = locks.acquire(&set("Ab"), None, LONG).await.unwrap();
    let child = locks.acquire(&set("abC"), Some(&root), LONG).await.unwrap();
    assert!(is_free(&locks, "AC", Some(&child)).await);
    let upgrade = locks.acquire(&set("B"), Some(&child), LONG).await.err().unwrap();
    assert!(upgrade.message.contains("only for reading"), "{upgrade}");

    drop(root);
    assert!(!is_free(&locks, "a", None).await, "the child keeps its ancestors' locks");
    drop(child);
    assert!(is_free(&locks, "ABC", None).await);
}

#[tokio::test]
async fn readers_wait_behind_a_waiting_writer() {
    let (_folder, hosts) = hosts::<2>().await;
    let write = set("A");
    for writing_host in &hosts {
        let reader = hosts[0].acquire(&set("a"), None, LONG).await.unwrap();
        let mut writer = std::pin::pin!(writing_host.acquire(&write, None, LONG));
        assert!(futures::poll!(&mut writer).is_pending());
        assert!(!is_free(&hosts[0], "a", None).await);
        drop(reader);
        assert!(writer.await.is_ok());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn random_sets_never_overlap_or_deadlock() {
    let (folder, hosts) = hosts::<3>().await;
    // Readers count up from zero, and a writer counts far down.
    let holders = Arc::new([const { AtomicI32::new(0) }; 4]);
    let tasks = (0..12).map(|seed| {
        let (locks, holders) = (hosts[seed % 3].clone(), holders.clone());
        tokio::spawn(async move {
            let mut random = StdRng::seed_from_u64(seed as u64);
            for _ in 0..30 {
                let first = random.random_range(0..4);
                let picks =
                    [first, (first + random.random_range(1..4)) % 4].map(|n| (n, random.random()));
                let wanted =
                    picks.map(|(n, exclusive)| Lock { name: usize::to_string(&n), exclusive });
                let _held = locks.acquire(&wanted, None, LONG).await.unwrap();
                let weights = picks.map(|(n, exclusive)| (n, if exclusive { -1000 } else { 1 }));
                for (n, weight) in weights {
                    let others = holders[n].fetch_add(weight, SeqCst);
                    assert!(others == 0 || others > 0 && weight > 0);
                }
                tokio::task::yield_now().await;
                weights.iter().for_each(|&(n, weight)| _ = holders[n].fetch_sub(weight, SeqCst));
            }
        })
    });
    try_join_all(tasks).await.unwrap();
    assert!(hosts.iter().all(|locks| locks.queues.places() == 0));
    assert_eq!(std::fs::read_dir(folder.path().join("locks")).unwrap().count(), 0);
}
