//! A race, unwritten memory or zeros as a type that has invalid values.

use warpsmith::prelude::*;
use warpsmith_device::prelude::*;

#[derive(Clone, Copy, Plain)]
enum Sign {
    Minus = -1,
    Plus = 1,
}

#[derive(Clone, Copy, Plain)]
struct Flagged(u8, bool);

#[kernel]
fn unwritten() {
    shared![Flagged; ..];
}

#[kernel]
fn absent_lane() {
    warp::shuffle(Sign::Plus, 31);
}

fn zeros(stream: &Stream) {
    stream.zeros::<Sign>(1);
}

fn main() {}
