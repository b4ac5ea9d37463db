//! Threads that sleep until a stream reaches a point, and then wake a task or free memory.
//!
//! A driver's own callbacks would stall the stream, and might not make driver calls.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use super::Point;
use crate::Result;
use crate::sync::{lock, spawn};

type Job = (Arc<Point>, Box<dyn FnOnce() + Send>);

/// The waiters of one stream. It reaches its points in order, so one thread serves them all,
/// unless an earlier point is asked for while it sleeps on a later one.
#[derive(Default)]
pub(crate) struct Waiters(Mutex<Vec<Waiter>>);

struct Waiter {
    jobs: Sender<Job>,
    last: Arc<Point>,
}

impl Waiters {
    /// Runs `action` once `point` is reached or the device is lost.
    pub(crate) fn after(
        &self,
        point: &Arc<Point>,
        action: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        let mut waiters = lock(&self.0);
        let can_serve = |Waiter { last, .. }: &Waiter| {
            last.position() <= point.position() || last.fence.is_done().unwrap_or(true)
        };
        let index = match waiters.iter().position(can_serve) {
            Some(index) => index,
            None => {
                waiters.push(Waiter { jobs: start()?, last: Arc::clone(point) });
                waiters.len() - 1
            }
        };
        waiters[index].last = Arc::clone(point);
        let sent = waiters[index].jobs.send((Arc::clone(point), Box::new(action)));
        sent.expect("a waiter runs until its sender is dropped");
        Ok(())
    }
}

fn start() -> Result<Sender<Job>> {
    let (jobs, inbox) = channel::<Job>();
    spawn("warpsmith-waiter", move || {
        for (point, action) in inbox {
            // Whoever is woken meets the same error when it looks at the point.
            let _ = point.fence.sleep();
            // A waker's panic must not strand the other futures.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(action));
        }
    })?;
    Ok(jobs)
}
