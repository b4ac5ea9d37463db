//! Attention over a cache.

use warpsmith::library::bf16;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

use crate::case::*;
use crate::{needs_gpu, needs_kernels};

#[harness::test]
fn nothing_beyond_a_length_counts(stream: &Stream) -> Result<()> {
    needs_kernels();
    let case = Case { batch: 2, heads: [3, 1], lengths: [2, 70], is_causal: true, ..SMALL };
    check_decoding::<bf16>(stream, case, &[65, 1])
}

#[harness::test]
fn a_replay_follows_the_length(stream: &Stream) -> Result<()> {
    needs_kernels();
    // This much room is split in two.
    let data = Data::<bf16>::new(stream, Case { lengths: [1, 300], size: 8, ..SMALL })?;
    let (mut length, mut out) = (stream.zeros(1)?, data.poison(stream, 0)?);
    let (mut sequence, ()) = stream.record(|on| {
        on.attention_decode(data.inputs(), Some(length.as_slice()), data.view(0, &mut out))
    })?;
    for keys in [100, 0, 7] {
        stream.fill(&mut length, keys as u32)?;
        sequence.replay(stream)?;
        data.compare("out", 0, stream.download(&out)?, &data.expected(|_| keys, &plain(8)).out);
    }
    Ok(())
}

#[harness::test(faults)]
fn a_length_beyond_the_cache_is_a_panic(stream: &Stream) -> Result<()> {
    needs_kernels();
    let data = Data::<bf16>::new(stream, SMALL)?;
    let error = data.check_decoding(stream, data.inputs(), &[6], &plain(64)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert!(error.to_string().contains("has 6 keys, and its cache has room for 5"), "{error}");
    Ok(())
}

#[harness::test]
fn long_caches_in_many_parts(stream: &Stream) -> Result<()> {
    needs_gpu(stream);
    for (size, layout, heads) in
        [(64, DENSE, [70, 1]), (128, BY_POSITION, [8, 2]), (99, UNALIGNED, [1, 1])]
    {
        let case = Case { batch: 3, heads, lengths: [1, 1500], size, layout, is_causal: false };
        check_decoding::<bf16>(stream, case, &[1500, 1025, 3])?;
    }
    // So many blocks leave each a whole cache.
    let case = Case { batch: 40, heads: [4, 4], lengths: [1, 700], size: 8, ..SMALL };
    let data = Data::<bf16>::new(stream, case)?;
    let mut out = data.poison(stream, 0)?;
    stream.attention_decode(data.inputs(), None, data.view(0, &mut out))?;
    data.compare("out", 0, stream.download(&out)?, &data.expected(|_| 700, &plain(8)).out);
    Ok(())
}
