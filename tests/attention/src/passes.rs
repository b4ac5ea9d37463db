//! The forward and backward passes.

use warpsmith::Result;
use warpsmith::library::bf16;
use warpsmith::prelude::*;

use crate::case::*;
use crate::{needs_gpu, needs_kernels};

#[harness::test]
fn grouped_heads_at_ragged_lengths(stream: &Stream) -> Result<()> {
    needs_kernels();
    let case = Case { heads: [2, 1], lengths: [33, 70], size: 40, layout: BY_POSITION, ..SMALL };
    check::<bf16>(stream, case).map(drop)
}

#[harness::test]
fn queries_that_see_no_key_give_zeros(stream: &Stream) -> Result<()> {
    needs_kernels();
    let case = Case { lengths: [135, 9], is_causal: true, layout: UNALIGNED, ..SMALL };
    check::<bf16>(stream, case).map(drop)
}

#[harness::test]
fn huge_scores_give_the_right_result_or_nan(stream: &Stream) -> Result<()> {
    needs_kernels();
    let data = Data::<bf16>::new(stream, Case { lengths: [9, 70], ..SMALL })?;
    let attend = |scale| {
        let mut out = stream.zeros(9 * SMALL.size)?;
        stream.attention(data.inputs().scale(scale), data.view(0, &mut out))?;
        stream.download(&out)
    };
    let expected = data.expected(|_| 70, &|_, product| Some((product * 1e6, 0.0)));
    data.compare("out", 0, attend(1e6)?, &expected.out);
    assert!(attend(1e10)?.iter().all(|it| it.is_nan()));
    Ok(())
}

#[harness::test]
fn wide_heads_fit_little_shared_memory(stream: &Stream) -> Result<()> {
    needs_kernels();
    let mut properties = stream.device().properties().clone();
    // The code for `sm_90a` counts on that card's memory.
    if properties.compute_capability != Some((9, 0)) {
        properties.max_shared_bytes = 32 << 10;
    }
    let stream = stream.device().isolated_as(properties)?.stream()?;
    let case = Case { lengths: [18, 35], size: 128, is_causal: true, ..SMALL };
    check::<bf16>(&stream, case)?;
    check_decoding::<bf16>(&stream, Case { lengths: [1, 35], ..case }, &[34])
}

#[harness::test]
fn any_axis_may_be_empty(stream: &Stream) -> Result<()> {
    needs_kernels();
    for (batch, heads, lengths) in [(0, 1, [3, 5]), (1, 0, [3, 5]), (1, 1, [0, 5]), (1, 1, [3, 0])]
    {
        let case = Case { batch, heads: [heads; 2], lengths, size: 8, ..SMALL };
        check::<bf16>(stream, case)?;
        check_decoding::<bf16>(stream, case, &[lengths[1] as u32][..batch])?;
    }
    Ok(())
}

#[cfg(feature = "all")]
#[harness::test]
fn f16_at_both_sizes(stream: &Stream) -> Result<()> {
    for (size, is_causal) in [(64, true), (72, false)] {
        let case = Case { lengths: [5, 37], size, is_causal, layout: TRANSPOSED, ..SMALL };
        check::<warpsmith::library::f16>(stream, case)?;
        check_decoding::<warpsmith::library::f16>(
            stream,
            Case { lengths: [2, 37], ..case },
            &[20],
        )?;
    }
    Ok(())
}

#[harness::test]
fn a_sequence_replays_both_passes(stream: &Stream) -> Result<()> {
    needs_kernels();
    let data = Data::<bf16>::new(stream, SMALL)?;
    let (inputs, grad_out) = (data.inputs().scale(0.25), data.view(3, &data.device[3]));
    let (mut out, mut logs) = (data.poison(stream, 0)?, stream.zeros(3)?);
    let mut grads = [data.poison(stream, 0)?, data.poison(stream, 1)?, data.poison(stream, 2)?];
    let (mut sequence, ()) = stream.record(|on| {
        on.attention_forward(inputs, data.view(0, &mut out), &mut logs)?;
        let [q, k, v] = &mut grads;
        let to = [data.view(0, q), data.view(1, k), data.view(2, v)];
        on.attention_backward(inputs, data.view(0, &out), &logs, grad_out, to)
    })?;
    sequence.replay(stream)?;
    let expected = data.expected(|_| 5, &plain(16));
    for (i, grad) in grads.iter().enumerate() {
        data.compare("a gradient", i, stream.download(grad)?, &expected.grads[i]);
    }
    Ok(())
}

fn at_random(stream: &Stream, seed: u64) -> Result<()> {
    needs_gpu(stream);
    let mut rng = fastrand::Rng::with_seed(seed);
    for layout in [DENSE, BY_POSITION, UNALIGNED, TRANSPOSED] {
        let (key_heads, queries) = (rng.usize(1..3), rng.usize(1..300));
        let case = Case {
            batch: rng.usize(1..3),
            heads: [key_heads * rng.usize(1..3), key_heads],
            lengths: [queries, if rng.bool() { queries } else { rng.usize(2..300) }],
            size: if seed % 4 < 2 { [64, 64, 13, 32] } else { [128, 128, 65, 96] }[rng.usize(..4)],
            is_causal: seed % 2 == 1,
            layout,
        };
        check::<bf16>(stream, case)?;
    }
    Ok(())
}

/// More steps than a pipeline has stages, and more patches than a head has.
fn at_length(stream: &Stream, size: usize, is_causal: bool) -> Result<()> {
    needs_gpu(stream);
    let case = Case { heads: [2, 1], lengths: [400, 777], size, is_causal, ..SMALL };
    assert!(check::<bf16>(stream, case)? == check::<bf16>(stream, case)?, "the bits have changed");
    Ok(())
}

/// On a device of few multiprocessors, each block takes many patches. On `sm_90a`, narrow heads take tall
/// ones for 570 queries, and the usual ones for 250.
fn on_few_multiprocessors(
    stream: &Stream,
    size: usize,
    queries: usize,
    is_causal: bool,
) -> Result<()> {
    needs_gpu(stream);
    let mut properties = stream.device().properties().clone();
    properties.multiprocessors = 2;
    let stream = stream.device().isolated_as(properties)?.stream()?;
    let lengths = [queries, if is_causal { 800 } else { 200 }];
    check::<bf16>(&stream, Case { heads: [4, 2], lengths, size, is_causal, ..SMALL }).map(drop)
}

macro_rules! tests {
    ($($name:ident: $run:ident $arguments:tt;)*) => {$(
        #[harness::test]
        fn $name(stream: &Stream) -> Result<()> {
            tests!(@call $run stream $arguments)
        }
    )*};
    (@call $run:ident $stream:ident ($($argument:expr),*)) => { $run($stream, $($argument),*) };
}

tests! {
    narrow_heads_take_turns: on_few_multiprocessors(64, 570, false);
    narrow_causal_heads_take_turns: on_few_multiprocessors(64, 570, true);
    fewer_narrow_queries_take_turns: on_few_multiprocessors(64, 250, true);
    wide_causal_heads_take_turns: on_few_multiprocessors(128, 570, true);
    random_narrow_problems: at_random(0);
    random_narrow_causal_problems: at_random(1);
    random_wide_problems: at_random(2);
    random_wide_causal_problems: at_random(3);
    narrow_heads_give_the_same_bits_again: at_length(64, false);
    wide_causal_heads_give_the_same_bits_again: at_length(128, true);
}
