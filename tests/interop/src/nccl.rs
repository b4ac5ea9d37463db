//! NCCL's collectives, in a group of one.

use warpsmith::interop::nccl::{Communicator, Id, Reduction};
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

#[harness::test(only(Cuda), alone)]
fn collectives_are_ordered_and_checked(stream: &Stream) -> Result<()> {
    let id = match Id::new() {
        Err(error) if error.kind() == ErrorKind::Unsupported => harness::skip(error),
        id => id?,
    };
    // SAFETY: there is no other rank to disagree with.
    let (mut group, outside) =
        unsafe { (Communicator::join(stream, id, 0, 1)?, Communicator::join(stream, id, 1, 1)) };
    assert!(outside.unwrap_err().to_string().contains("rank 1 of 1"));

    let other = stream.device().stream()?;
    let (mut first, mut second) = (stream.upload(&[1.0, 2.0, 3.0])?, stream.zeros(3)?);
    kernels::increment_late(30, &mut first).launch(&other, 3)?;
    group.all_gather(&first, &mut second)?;
    kernels::increment_late(30, &mut second).launch(&other, 3)?;
    group.reduce_scatter(&second, &mut first, Reduction::Max)?;
    group.all_reduce(&mut first, Reduction::Mean)?;
    group.broadcast(&mut first, 0)?;
    assert_eq!(other.download(&first)?, [3.0, 4.0, 5.0]);

    for (refusal, reason) in [
        (group.all_gather(first.slice(1..)?, &mut second), "parts of 2 elements"),
        (group.broadcast(&mut first, 1), "from rank 1"),
        (group.all_reduce(&mut stream.zeros::<i16>(1)?, Reduction::Sum), "int16"),
    ] {
        assert!(refusal.as_ref().unwrap_err().to_string().contains(reason), "{refusal:?}");
    }
    Ok(())
}
