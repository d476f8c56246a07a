use std::pin::Pin;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use futures::FutureExt;
use futures::future::{join_all, try_join_all};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const LONG: Duration = Duration::from_secs(120);

/// A capital letter is a write lock, and a small one a read lock.
fn set(letters: &str) -> Vec<Lock> {
    let lock = |c: char| Lock { name: c.to_lowercase().to_string(), exclusive: c.is_uppercase() };
    letters.chars().map(lock).collect()
}

/// Each stands for a process with ten slots, of which one token gets eight for one skill.
async fn hosts<const N: usize>() -> (tempfile::TempDir, [Arc<Admission>; N]) {
    let folder = tempfile::tempdir().unwrap();
    let store = crate::store::open(folder.path().to_str().unwrap()).await.unwrap();
    (folder, std::array::from_fn(|_| Arc::new(Admission::new(&store, 10))))
}

fn wants<'a>(token: &'a str, skill: &'a str) -> Wants<'a> {
    Wants {
        token: Some(token),
        skill,
        tool: skill,
        concurrency: None,
        locks: &[],
        ancestors: None,
        wait: LONG,
    }
}

fn below(pass: &Pass) -> Option<Ancestors> {
    Some(Ancestors { held: pass.held.clone(), standing: pass.standing })
}

impl Admission {
    async fn acquire(
        &self,
        locks: &[Lock],
        parent: Option<&Pass>,
        wait: Duration,
    ) -> Result<Pass, Failure> {
        self.enter(Wants { locks, ancestors: parent.and_then(below), wait, ..wants("bot", "pay") })
            .await
    }

    /// As many calls as start at once.
    fn fill(&self, token: &str, skill: &str) -> Vec<Pass> {
        Vec::from_iter(std::iter::from_fn(|| self.enter(wants(token, skill)).now_or_never()?.ok()))
    }
}

async fn is_free(host: &Admission, letters: &str, parent: Option<&Pass>) -> bool {
    let held = host.acquire(&set(letters), parent, Duration::ZERO).await;
    held.inspect_err(|failure| assert_eq!(failure.kind, ErrorKind::Busy)).is_ok()
}

/// Polls it once, and gives it back if it has to wait.
async fn waiting<F: Future>(call: F) -> Pin<Box<F>> {
    let mut call = Box::pin(call);
    assert!(futures::poll!(&mut call).is_pending());
    call
}

#[tokio::test]
async fn a_flood_leaves_slots_to_other_skills_and_to_other_tokens() {
    let (_folder, [host]) = hosts().await;
    let passes = [("bot", "look"), ("bot", "pay"), ("bot", "mail"), ("rival", "look")];
    let passes = passes.map(|(token, skill)| host.fill(token, skill));
    assert_eq!(passes.each_ref().map(Vec::len), [8, 1, 0, 1]);
    let nested = Wants { ancestors: below(&passes[0][0]), ..wants("bot", "look") };
    assert!(host.enter(nested).await.is_ok());
    drop(passes);
    assert!(host.line.lock().is_empty());
}

#[tokio::test]
async fn tokens_take_turns_at_a_lock_and_at_a_share() {
    let (_folder, [host]) = hosts().await;
    let lock = set("A");
    for (locks, concurrency) in [(&lock[..], None), (&[], Some(1))] {
        let enter = |token| host.enter(Wants { locks, concurrency, ..wants(token, "pay") });
        let (first, order) = (enter("flood").await, Mutex::new(Vec::new()));
        let calls = ["flood", "flood", "flood", "quiet"].map(async |token| {
            let _pass = enter(token).await.unwrap();
            order.lock().push(token);
        });
        let calls = waiting(join_all(calls)).await;
        drop(first);
        calls.await;
        assert_eq!(*order.lock(), ["flood", "quiet", "flood", "flood"]);
    }
}

#[tokio::test]
async fn only_the_flooder_finds_the_line_full() {
    let (_folder, [host]) = hosts().await;
    let enter = |token| host.enter(Wants { concurrency: Some(1), ..wants(token, "pay") });
    let (_running, mut line) = (enter("flood").await, Vec::new());
    for _ in 0..MAX_WAITING {
        line.push(waiting(enter("flood")).await);
    }
    assert!(enter("flood").await.is_err_and(|it| it.message.contains("calls waiting")));
    drop(waiting(enter("quiet")).await);
    line.pop();
    drop(waiting(enter("flood")).await);
}

#[tokio::test]
async fn calls_that_wait_for_another_process_fill_the_line_too() {
    let (_folder, [host, other]) = hosts().await;
    let (write, read, mut line) = (set("A"), set("a"), Vec::new());
    let _held = other.acquire(&write, None, LONG).await.unwrap();
    for _ in 0..MAX_WAITING {
        line.push(waiting(tokio::task::unconstrained(host.acquire(&read, None, LONG))).await);
    }
    let refusal = host.acquire(&read, None, LONG).await.err().unwrap();
    assert!(refusal.message.contains("calls waiting"), "{refusal}");
    drop(line);
    assert!(host.line.lock().is_empty());
}

#[tokio::test]
async fn a_call_that_waits_holds_no_slot_share_or_other_lock() {
    let (_folder, hosts) = hosts::<2>().await;
    let ([host, _], [both, free]) = (&hosts, [set("AB"), set("C")]);
    for (holder, taken, other) in [(0, "A", "B"), (0, "B", "A"), (1, "A", "B"), (1, "B", "A")] {
        let held =
            hosts[holder].enter(Wants { locks: &set(taken), ..wants("rival", "mail") }).await;
        let limited =
            |locks| host.enter(Wants { locks, concurrency: Some(1), ..wants("bot", "pay") });
        let waiter = waiting(limited(&both)).await;
        assert!(is_free(&hosts[0], other, None).await && is_free(&hosts[1], other, None).await);
        assert!(limited(&free).await.is_ok());
        drop(held);
        assert!(waiter.await.is_ok());
    }

    let (full, locks) = (host.fill("bot", "pay"), set("A"));
    let waiter = waiting(host.acquire(&locks, None, LONG)).await;
    assert!(is_free(&hosts[1], "A", None).await && is_free(host, "A", full.first()).await);
    drop(full);
    assert!(waiter.await.is_ok());
}

#[tokio::test]
async fn the_call_that_closes_a_circle_is_refused_at_once() {
    let (_folder, [host]) = hosts().await;
    let [a, b] = ["A", "B"].map(set);
    let first = host.acquire(&a, None, LONG).await.unwrap();
    let second = host.acquire(&b, None, LONG).await.unwrap();
    let share =
        |ancestors| host.enter(Wants { concurrency: Some(1), ancestors, ..wants("bot", "mail") });
    let third = share(None).await.unwrap();
    let of_first = waiting(host.acquire(&b, Some(&first), LONG)).await;
    let of_second = waiting(share(below(&second))).await;
    assert_eq!(host.acquire(&a, Some(&third), LONG).await.err().unwrap().kind, ErrorKind::Busy);
    drop(third);
    assert!(of_second.await.is_ok());
    drop(second);
    assert!(of_first.await.is_ok());
}

#[tokio::test]
async fn a_drain_turns_root_calls_away_and_lets_nested_ones_in() {
    let (_folder, [host, other]) = hosts().await;
    let [a, b] = ["A", "B"].map(set);
    let running = host.acquire(&a, None, LONG).await.unwrap();
    let abroad = other.acquire(&b, None, LONG).await.unwrap();
    let roots = waiting(join_all([&a, &b].map(|locks| host.acquire(locks, None, LONG)))).await;
    host.drain();
    for root in roots.await.into_iter().chain([host.acquire(&[], None, LONG).await]) {
        assert_eq!(root.err().unwrap().kind, ErrorKind::Unavailable);
    }
    let nested = waiting(host.acquire(&b, Some(&running), LONG)).await;
    drop(abroad);
    assert!(nested.await.is_ok());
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
        assert_eq!(crate::locks::conflict(&set(first), &set(second)), expected);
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
        assert!(one.line.lock().is_empty());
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
    assert!(hosts.iter().all(|locks| locks.line.lock().is_empty()));
    assert_eq!(std::fs::read_dir(folder.path().join("locks")).unwrap().count(), 0);
}
