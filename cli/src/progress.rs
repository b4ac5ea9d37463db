//! Telling the user what is going on, in cargo's style.

use std::fmt::Display;
use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// Prints one line of status.
pub fn status(verb: &str, what: impl Display) {
    eprintln!("{verb:>12} {what}");
}

/// Announces a long step, and on a terminal counts the seconds while it runs.
pub fn step<T>(verb: &str, what: impl Display, work: impl FnOnce() -> T) -> T {
    status(verb, what);
    if !stderr().is_terminal() {
        return work();
    }
    let start = Instant::now();
    thread::scope(|scope| {
        let (_running, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                eprint!("{:>10} s\r", start.elapsed().as_secs());
            }
            eprint!("{:12}\r", "");
        });
        work()
    })
}
