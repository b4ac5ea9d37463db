use core::sync::atomic::AtomicU32;

use warpsmith_device::prelude::*;

use crate::put;

struct Node {
    value: u32,
    next: Option<&'static Node>,
}

static FIRST: Node = Node { value: 1, next: Some(&SECOND) };
static SECOND: Node = Node { value: 2, next: None };

#[kernel]
pub fn follow(links: u32, out: Disjoint<u32>) {
    put(out, (0..links).fold(&FIRST, |node, _| node.next.unwrap_or(&FIRST)).value);
}

static NAMES: [&str; 3] = ["zero", "one", "three"];

#[kernel]
pub fn last_letters(out: Disjoint<u8>) {
    for (i, out) in out {
        *out = NAMES[i].bytes().next_back().unwrap() + NAMES[i].len() as u8;
    }
}

static TICKETS: AtomicU32 = AtomicU32::new(5);

#[kernel]
pub fn take_tickets(out: Disjoint<u32>) {
    put(out, TICKETS.fetch_add(1, Ordering::Relaxed));
}
