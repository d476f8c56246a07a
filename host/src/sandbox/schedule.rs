//! Where a guest runs.
//!
//! A call starts on its caller's thread, which is all that most calls need. One that turns out to
//! compute for long moves to threads of lower priority, so that it cannot hold up short ones.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::ticker::{TICK, Ticker};

/// The processor time after which a call moves. Moving costs a small fraction of it.
const SHORT_CALL: Duration = TICK;

/// Shared by every host in the process, as its cores are.
static BACKGROUND: LazyLock<Option<tokio::runtime::Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .thread_name("skillhost-guest")
        .on_thread_start(give_way)
        .enable_all()
        .build()
        .inspect_err(|error| tracing::warn!("long calls will share threads with short: {error}"))
        .ok()
});

pub(super) fn background() -> Option<&'static tokio::runtime::Runtime> {
    BACKGROUND.as_ref()
}

/// Runs `guest`, which must yield at each tick. `None` if it was stopped for taking too long.
///
/// Ticks alone would not stop a guest that waits, nor a timer alone one that spins.
pub(super) async fn run<T: Send + 'static>(
    ticker: &Arc<Ticker>,
    timeout: Duration,
    mut guest: BoxFuture<'static, T>,
) -> Option<T> {
    let start = Instant::now();
    let mut timer =
        pin!(async { tokio::time::sleep(timeout.saturating_sub(start.elapsed())).await });
    let (mut busy, mut turns) = (Duration::ZERO, 0_u64);
    let here = poll_fn(|cx| {
        let resumed = Instant::now();
        if let Poll::Ready(output) = ticker.during(|| guest.as_mut().poll(cx)) {
            return Poll::Ready(Ok(Some(output)));
        }
        busy += resumed.elapsed();
        turns += 1;
        if start.elapsed() >= timeout || timer.as_mut().poll(cx).is_ready() {
            return Poll::Ready(Ok(None));
        }
        // One long turn may only mean that the system gave the core to another thread.
        match (busy > SHORT_CALL && turns > 1).then(background).flatten() {
            Some(background) => Poll::Ready(Err(background)),
            None => Poll::Pending,
        }
    });
    match here.await {
        Ok(output) => output,
        Err(background) => run_in(background, ticker.clone(), guest, timer).await,
    }
}

async fn run_in<T: Send + 'static>(
    background: &tokio::runtime::Runtime,
    ticker: Arc<Ticker>,
    guest: BoxFuture<'static, T>,
    timer: impl Future<Output = ()>,
) -> Option<T> {
    // Shared, so that a guest need not wait for its turn in order to be stopped.
    let guest = Arc::new(Mutex::new(Some(guest)));
    let shared = guest.clone();
    let mut task = AbortOnDropHandle::new(background.spawn(poll_fn(move |cx| {
        let mut guest = shared.lock();
        let Some(running) = guest.as_mut() else { return Poll::Pending };
        let output = ready!(ticker.during(|| running.as_mut().poll(cx)));
        *guest = None;
        Poll::Ready(output)
    })));
    let joined = tokio::select! {
        biased;
        joined = &mut task => joined,
        () = timer => {
            if guest.try_lock().and_then(|mut guest| guest.take()).is_some() {
                return None;
            }
            // It is running. Wait a tick, so that the calls below it are on record when this is.
            task.abort();
            task.await
        }
    };
    match joined.map_err(|error| error.try_into_panic()) {
        Ok(output) => Some(output),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_aborted)) => None,
    }
}

/// Lowers the priority of this thread and those that it starts, where threads have their own.
pub(super) fn give_way() {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{getpid, getpriority_process, setpriority_process};

        /// A third of the usual share, so that long work still ends on a busy machine.
        const NICENESS: i32 = 5;
        if let Ok(usual) = getpriority_process(Some(getpid())) {
            _ = setpriority_process(None, usual + NICENESS);
        }
    }
}
