//! Advances the engine's epoch while guests run, and sleeps while none does.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

/// The longest that a guest keeps a thread before it yields.
pub(super) const TICK: Duration = Duration::from_millis(1);
/// Under steady traffic, ticking on is cheaper than a system call to wake up for each call.
const IDLE_TICKS: u32 = 100;

pub(super) struct Ticker {
    state: Arc<State>,
    thread: Thread,
}

#[derive(Default)]
struct State {
    running: AtomicUsize,
    parked: AtomicBool,
    stopped: AtomicBool,
}

impl Ticker {
    pub fn start(engine: Engine) -> io::Result<Self> {
        let state = Arc::<State>::default();
        let shared = state.clone();
        let thread = thread::Builder::new().name("skillhost-tick".into());
        let thread = thread.spawn(move || shared.tick(&engine))?.thread().clone();
        Ok(Self { state, thread })
    }

    /// Ticks come for as long as `guest` runs.
    pub fn during<T>(&self, guest: impl FnOnce() -> T) -> T {
        struct Running<'a>(&'a AtomicUsize);
        impl Drop for Running<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, SeqCst);
            }
        }

        // This side writes `running` and reads `parked`, and the thread does the reverse, so at
        // least one of them sees the other.
        self.state.running.fetch_add(1, SeqCst);
        let _running = Running(&self.state.running);
        if self.state.parked.load(SeqCst) {
            self.thread.unpark();
        }
        guest()
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}

impl State {
    fn tick(&self, engine: &Engine) {
        let mut idle = 0;
        while !self.stopped.load(SeqCst) {
            thread::sleep(TICK);
            engine.increment_epoch();
            idle = if self.running.load(SeqCst) == 0 { idle + 1 } else { 0 };
            if idle == IDLE_TICKS {
                self.parked.store(true, SeqCst);
                if self.running.load(SeqCst) == 0 {
                    thread::park();
                }
                self.parked.store(false, SeqCst);
                idle = 0;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;

    fn wait_until(condition: impl Fn() -> bool) {
        let start = Instant::now();
        while !condition() {
            assert!(start.elapsed() < Duration::from_secs(60));
            thread::sleep(TICK);
        }
    }

    #[test]
    fn it_parks_when_idle_wakes_for_a_guest_and_ends_when_dropped() {
        let ticker = Ticker::start(Engine::default()).unwrap();
        let state = ticker.state.clone();
        wait_until(|| state.parked.load(SeqCst));
        ticker.during(|| wait_until(|| !state.parked.load(SeqCst)));
        wait_until(|| state.parked.load(SeqCst));
        drop(ticker);
        wait_until(|| Arc::strong_count(&state) == 1);
    }
}
