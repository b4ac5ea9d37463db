//! Statics are ordered, and fail, like buffers.

use warpsmith::Result;
use warpsmith::prelude::*;

use crate::support::*;

fn state(stream: &Stream) -> Result<Vec<u32>> {
    let mut out = stream.zeros(1)?;
    kernels::get_state(0, &mut out).launch(stream, 1)?;
    stream.download(&out)
}

#[harness::test(alone)]
fn kernels_that_share_a_static_are_ordered() -> Result<()> {
    let (a, b) = (stream()?, stream()?);
    let one = Shape::new(1, 1);
    let (mut sequence, ()) = a.record(|to| kernels::set_state(0, 3).launch(to, one))?;
    kernels::set_state(0, 1).launch(&a, one)?;
    assert_eq!(state(&b)?, [1]);

    delay(&a)?;
    kernels::set_state(0, 2).launch(&a, one)?;
    assert_eq!(state(&b)?, [2]);

    let mut before = b.zeros(1)?;
    delay(&b)?;
    kernels::get_state(0, &mut before).launch(&b, 1)?;
    sequence.replay(&a)?;
    assert_eq!((state(&a)?, b.download(&before)?), (vec![3], vec![2]));

    // Two readers do not wait for each other.
    let gate = gate(&b)?;
    kernels::get_state(0, &mut before).launch(&b, 1)?;
    assert_eq!(state(&a)?, [3]);
    drop(gate);
    b.synchronize()
}

#[harness::test(alone)]
fn a_failure_follows_a_static_until_it_is_accepted() -> Result<()> {
    let (a, b) = (stream()?, stream()?);
    let (one, mut out) = (Shape::new(1, 1), a.zeros(1)?);
    kernels::set_state(0, 5).launch(&a, one)?;
    kernels::get_state(1, &mut a.zeros(1)?).launch(&a, 1)?;
    assert_eq!(state(&b)?, [5], "a reader's panic leaves it whole");

    kernels::set_state(2, 6).launch(&a, one)?;
    for stream in [&b, &a, &b] {
        assert_code(state(stream), 2);
    }
    for _ in 0..2 {
        kernels::swap_other_state(8, &mut out).launch(&a, 1)?;
    }
    assert_eq!(a.download(&out)?, [8]);
    b.accept_failed_statics()?;
    assert_eq!(state(&a)?, [5]);
    Ok(())
}
