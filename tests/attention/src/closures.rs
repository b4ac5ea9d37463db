//! Closures on the scores.

use warpsmith::library::attention::Score;
use warpsmith::library::{bf16, f16};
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

/// Adds `mask` to the scores of the first query, and of the first so many keys.
#[warpsmith::device::closure]
fn padded(hidden: usize, mask: f32) -> impl Fn(Score, &[f32]) -> (f32, f32) {
    move |Score { value, query, key, .. }, _| {
        (value + if query == 0 || key < hidden { mask } else { 0.0 }, 1.0)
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

#[harness::test]
fn a_mask_may_be_any_low_number(stream: &Stream) -> Result<()> {
    const HIDDEN: usize = 130;
    let case = Case { lengths: [3, HIDDEN + 4], size: 16, ..SMALL };
    let mut data = Data::<f16>::new(stream, case)?;
    // The first query is padding: it has only masked keys, and no gradient.
    data.host[3].values[..case.size].fill(f16::ZERO);
    data.device[3] = stream.upload(&data.host[3].values)?;
    let expected = data.expected(|_| case.lengths[1], &|[.., query, key], product| {
        (query > 0 && key >= HIDDEN).then_some((product / 4.0, 0.25))
    });
    for mask in [-1e9, -1.234e10, -3e30, f32::MIN] {
        let inputs = data.inputs().change_scores(padded(HIDDEN, mask), None::<DeviceSlice<f32>>);
        let (mut out, mut logs) = (data.poison(stream, 0)?, stream.zeros(3)?);
        stream.attention_forward(inputs, data.view(0, &mut out), &mut logs)?;
        let mut grads = [data.poison(stream, 0)?, data.poison(stream, 1)?, data.poison(stream, 2)?];
        let ([q, k, v], grad_out) = (&mut grads, data.view(3, &data.device[3]));
        let to = [data.view(0, q), data.view(1, k), data.view(2, v)];
        stream.attention_backward(inputs, data.view(0, &out), &logs, grad_out, to)?;
        for (i, grad) in grads.iter().enumerate() {
            data.compare("a gradient", i, stream.download(grad)?, &expected.grads[i]);
        }
        // The padding's scores have all been rounded to the mask.
        let (values, mut wanted) = (data.host[2].dense(), expected.out.clone());
        for (i, value) in values.into_iter().enumerate() {
            wanted[i % case.size] += value / case.lengths[1] as f64;
        }
        data.compare("out", 0, stream.download(&out)?, &wanted);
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
