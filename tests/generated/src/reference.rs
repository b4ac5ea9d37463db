//! What a kernel must do, worked out by plain Rust on one thread.

use std::cell::Cell;
use std::panic;
use std::sync::Once;

use kernels::{BLOCK, Case, Params};

/// A thread's result, or the line and message of its panic.
pub type Outcome = Result<u32, (u32, String)>;

thread_local! {
    /// While a panic is expected, its line.
    static LINE: Cell<Option<u32>> = const { Cell::new(None) };
}

pub fn run(
    case: &Case,
    x: &[u32],
    params: &Params,
    threads: u32,
    warp_size: usize,
) -> Vec<Outcome> {
    let (last, earlier) = case.phases.split_last().expect("there is a phase");
    let mut words: Vec<_> = (0..threads).map(|t| t.wrapping_mul(0x9E37_79B9)).collect();
    for (phase, exchange) in earlier.iter().zip(case.exchanges) {
        let given: Vec<_> =
            words.iter().zip(0..).map(|(&word, t)| phase(x, params, t, word)).collect();
        let blocks = given.chunks(BLOCK);
        words = blocks
            .flat_map(|block| (0..BLOCK).map(|rank| exchange.expected(block, rank, warp_size)))
            .collect();
    }
    words.into_iter().zip(0..).map(|(word, t)| quietly(|| last(x, params, t, word))).collect()
}

fn quietly(work: impl FnOnce() -> u32) -> Outcome {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| match LINE.get() {
            Some(_) => LINE.set(info.location().map(|at| at.line())),
            None => previous(info),
        }));
    });
    LINE.set(Some(0));
    let result = panic::catch_unwind(panic::AssertUnwindSafe(work));
    let line = LINE.take().unwrap_or(0);
    result.map_err(|payload| {
        let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
        (line, literal.or_else(|| payload.downcast_ref().cloned()).unwrap_or_default())
    })
}
