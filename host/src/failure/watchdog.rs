//! Ends the waits of GPU kernels whose inputs have failed, and those that last too long on Vulkan.
//!
//! A kernel that panics may leave a lock held or a flag unset, and a later kernel would spin on that
//! for ever. The host may be anywhere by then, even in another library's wait, so a thread looks now
//! and then. It makes no driver call, and runs only while such a kernel has not been settled.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::Segment;
use crate::spin_limit;
use crate::sync::{lock, spawn};

const PERIOD: Duration = Duration::from_millis(200);

/// `None` while there is no thread.
static WATCHED: Mutex<Option<Vec<Arc<Segment>>>> = Mutex::new(None);

pub(super) fn watch(segment: Arc<Segment>) {
    let mut watched = lock(&WATCHED);
    if watched.is_none() && spawn("warpsmith-watchdog", patrol).is_err() {
        // The next such launch tries again, and its segment comes after this one.
        return;
    }
    let watched = watched.get_or_insert_default();
    watched.pop_if(|last| Arc::ptr_eq(&last.progress, &segment.progress));
    watched.push(segment);
}

fn patrol() {
    loop {
        thread::sleep(PERIOD);
        let mut watched = lock(&WATCHED);
        let mut segments = watched.take().unwrap_or_default();
        segments.retain(|segment| !segment.is_settled());
        if segments.is_empty() {
            return;
        }
        *watched = Some(segments.clone());
        drop(watched);
        Segment::stop_doomed_launches(segments.clone());
        if let Ok(limit) = spin_limit::get() {
            // The first look may find what an earlier launch has left.
            let most = (limit.div_duration_f64(PERIOD) as u32).saturating_add(1);
            Segment::each_launch(segments, |slot| slot.limit_wait(most));
        }
    }
}
