//! Borrowed memory, here that of our own buffers, taken by address.

use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

#[harness::test(except(Vulkan) = "its buffers are shared by handle, not by address")]
fn the_stream_follows_uses_on_other_streams(stream: &Stream) -> Result<()> {
    let mut theirs = stream.upload(&[1.0; 64])?;
    let address = stream.lend(|lender| lender.write(&mut theirs))?;
    let other = stream.device().stream()?;
    stream.borrow(|borrower| {
        // SAFETY: the buffer is next used on `stream`, after the borrow.
        kernels::increment_late(30, unsafe { borrower.write(address, 64) }?).launch(&other, 64)
    })?;
    assert_eq!(stream.download(&theirs)?, [2.0; 64]);
    Ok(())
}

#[harness::test(except(Vulkan) = "its buffers are shared by handle, not by address")]
fn a_sequence_cannot_outlive_the_borrow(stream: &Stream) -> Result<()> {
    let mut theirs = stream.upload(&[1.0])?;
    let address = stream.lend(|lender| lender.write(&mut theirs))?;
    let mut sequence = stream.borrow(|borrower| {
        // SAFETY: as above.
        let values = unsafe { borrower.write(address, 1) }?;
        let (mut sequence, _) =
            stream.record(|recorder| kernels::increment_late(0, values).launch(recorder, 1))?;
        sequence.replay(stream).map(|()| sequence)
    })?;
    assert!(sequence.replay(stream).unwrap_err().to_string().contains("a borrow has ended"));
    assert_eq!(stream.download(&theirs)?, [2.0]);
    Ok(())
}

#[harness::test]
fn a_null_address_is_refused_unless_it_is_empty(stream: &Stream) {
    stream.borrow(|borrower| {
        // SAFETY: no memory is reached.
        let [none, one] = [0, 1].map(|len| unsafe { borrower.read(std::ptr::null::<u32>(), len) });
        assert!(stream.download(none.unwrap()).unwrap().is_empty());
        assert_eq!(one.unwrap_err().kind(), ErrorKind::InvalidInput);
    });
}
