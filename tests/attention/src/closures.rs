//! Closures on the scores.

use warpsmith::library::attention::Score;
use warpsmith::library::bf16;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

use crate::case::*;

/// Caps each score, adds a bias for its place, and hides the keys of other documents.
#[warpsmith::device::closure]
fn capped(cap: f32) -> impl Fn(Score, &[u32]) -> (f32, f32) {
    move |Score { value, batch, head, query, key, .. }, documents| {
        let bias = (batch + 2 * head) as f32 * 0.02 * (key as f32 - query as f32);
        let (tanh, is_seen) = ((value / cap).tanh(), documents[query] == documents[key] % 3);
        (if is_seen { cap * tanh + bias } else { f32::NEG_INFINITY }, 1.0 - tanh * tanh)
    }
}

#[harness::test]
fn a_named_closure_serves_every_pass(stream: &Stream) -> Result<()> {
    // The queries of document 3 see no key. The buffer ends with the keys.
    let documents = Vec::from_iter((0..37).map(|position| position % 4));
    let on_device = stream.upload(&documents)?;
    for (size, is_causal) in [(16, false), (80, true)] {
        let scale = (size as f64).sqrt().recip();
        let rule = |[batch, head, query, key]: [usize; 4], product: f64| {
            let bias = (batch + 2 * head) as f64 * 0.02 * (key as f64 - query as f64);
            let tanh = (product * scale / 2.0).tanh();
            let is_seen = documents[query] == documents[key] % 3;
            is_seen.then_some((2.0 * tanh + bias, scale * (1.0 - tanh * tanh)))
        };
        let case = Case { batch: 2, heads: [2, 1], lengths: [14, 37], size, is_causal, ..SMALL };
        let data = Data::<bf16>::new(stream, case)?;
        let inputs = data.inputs().change_scores(capped(2.0), Some(on_device.as_slice()));
        data.check(stream, inputs, &rule)?;

        let data = Data::<bf16>::new(stream, Case { lengths: [2, 37], ..case })?;
        let inputs = data.inputs().change_scores(capped(2.0), Some(on_device.as_slice()));
        let lengths = [37, 20];
        data.check_decoding(stream, inputs, &lengths, &|[batch, head, query, key], product| {
            rule([batch, head, lengths[batch] as usize - 2 + query, key], product)
        })?;
    }
    Ok(())
}

#[harness::test(faults)]
fn an_inline_closure_may_index_its_side_and_panic(stream: &Stream) -> Result<()> {
    let (data, window) = (Data::<bf16>::new(stream, SMALL)?, 2);
    let change =
        gpu!(|score: Score, bias: &[f32]| match score.query.abs_diff(score.key) < window {
            true => score.value + bias[score.key],
            false => f32::NEG_INFINITY,
        });
    let (bias, mut out) = (stream.upload(&[0.0, 1.0, 2.0, 3.0f32])?, data.poison(stream, 0)?);
    let inputs = data.inputs().change_scores(change, Some(bias.as_slice()));
    stream.attention(inputs, data.view(0, &mut out))?;
    let expected = data.expected(|_| 5, &|[.., query, key], product| {
        (query.abs_diff(key) < window).then_some((product / 8.0 + key as f64, 0.0))
    });
    data.compare("out", 0, stream.download(&out)?, &expected.out);

    let inputs = data.inputs().change_scores(change, Some(bias.slice(..3)?));
    let outcome = stream.attention(inputs, data.view(0, &mut out));
    let error = outcome.and_then(|()| stream.download(&out)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic, "{error}");
    Ok(())
}
