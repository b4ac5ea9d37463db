//! How streams order themselves.
//!
//! Each stream's operations are numbered on its [`Timeline`], and each allocation's [`Tracker`]
//! remembers the last position at which each stream read and wrote it. Nothing is recorded on the
//! device until another stream, or the host, has to wait for such a position; then a [`Point`] is
//! marked behind it. A point that has been reached is *settled*, as `failure` describes.
//!
//! A stream that is ordered after all other uses of an allocation *owns* it, and uses it under the
//! stream's lock alone. Any other use locks the trackers involved, in order of address, and under
//! them one stream at a time. So no two locks are ever taken in both orders.

mod point;
mod reclaim;
mod submit;
mod timeline;
mod tracker;
mod waiters;

pub(crate) use point::Point;
pub(crate) use reclaim::Orphans;
pub(crate) use submit::Touch;
pub(crate) use timeline::{State, Timeline};
pub(crate) use tracker::Tracker;
