use core::fmt::Write;

use heapless::String;
use heapless::binary_heap::{BinaryHeap, Min};
use heapless::index_set::FnvIndexSet;

use crate::joined;

/// From a byte `n`: the 5-smooth numbers after the first `n`, as text, for as long as they fit.
pub fn compute(input: &[u8]) -> [u8; 64] {
    let (mut queue, mut queued) =
        (BinaryHeap::<u32, Min, 128>::new(), FnvIndexSet::<_, 128>::new());
    let mut text = String::<64>::new();
    queue.push(1).unwrap();
    for index in 0.. {
        let least = queue.pop().unwrap();
        if index >= input[0].into() && write!(text, "{least}, ").is_err() {
            break;
        }
        queued.swap_remove(&least);
        for multiple in [2, 3, 5].map(|factor| factor * least) {
            if queued.insert(multiple).unwrap() {
                queue.push(multiple).unwrap();
            }
        }
    }
    joined(&[text.as_bytes()])
}

kernel_of!(compute -> [u8; 64]);
