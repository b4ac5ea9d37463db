//! Threads that sleep until a stream reaches a point, and then wake a task or free memory.
//!
//! A driver's own callbacks would stall the stream, and might not make driver calls.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, Weak};

use super::Point;
use crate::Result;
use crate::sync::{lock, spawn};

/// The waiters of one stream. It reaches its points in order, so one thread serves them all,
/// unless an earlier point is asked for while it sleeps on a later one.
#[derive(Default)]
pub(crate) struct Waiters(Mutex<Roster>);

#[derive(Default)]
struct Roster {
    waiters: Vec<Waiter>,
    /// A thread ends with its last sender. These keep the threads while the stream has a handle.
    kept: Vec<Arc<Sender<Job>>>,
    is_closed: bool,
}

struct Waiter {
    jobs: Weak<Sender<Job>>,
    last: Arc<Point>,
}

struct Job {
    point: Arc<Point>,
    action: Box<dyn FnOnce() + Send>,
    _sender: Arc<Sender<Job>>,
}

impl Waiters {
    /// Runs `action` once `point` is reached or the device is lost.
    pub(crate) fn after(
        &self,
        point: &Arc<Point>,
        action: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        let Roster { waiters, kept, is_closed } = &mut *lock(&self.0);
        waiters.retain(|waiter| waiter.jobs.strong_count() > 0);
        let take_on = |Waiter { jobs, last }: &mut Waiter| {
            let can_serve =
                last.position() <= point.position() || last.fence.is_done().unwrap_or(true);
            jobs.upgrade().filter(|_| can_serve).inspect(|_| *last = Arc::clone(point))
        };
        let jobs = match waiters.iter_mut().find_map(take_on) {
            Some(jobs) => jobs,
            None => {
                let jobs = Arc::new(start()?);
                waiters.push(Waiter { jobs: Arc::downgrade(&jobs), last: Arc::clone(point) });
                kept.extend((!*is_closed).then(|| Arc::clone(&jobs)));
                jobs
            }
        };
        let (point, action) = (Arc::clone(point), Box::new(action));
        let sent = jobs.send(Job { point, action, _sender: Arc::clone(&jobs) });
        sent.expect("a waiter runs until its sender is dropped");
        Ok(())
    }

    /// From now on, a thread ends as soon as it has nothing to wait for.
    pub(super) fn close(&self) {
        let mut roster = lock(&self.0);
        (roster.kept, roster.is_closed) = (Vec::new(), true);
    }
}

fn start() -> Result<Sender<Job>> {
    let (jobs, inbox) = channel::<Job>();
    spawn("warpsmith-waiter", move || {
        for job in inbox {
            // Whoever is woken meets the same error when it looks at the point.
            let _ = job.point.fence.sleep();
            // A waker's panic must not strand the other futures.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job.action));
        }
    })?;
    Ok(jobs)
}
