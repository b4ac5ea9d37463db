//! Shapes that do not fit.

use warpsmith::library::attention::Inputs;
use warpsmith::library::bf16;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result};

const Q: [usize; 4] = [2, 4, 3, 8];
const K: [usize; 4] = [2, 2, 5, 8];

#[track_caller]
fn refused(outcome: Result<()>, parts: &[&str]) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
}

#[harness::test]
fn an_error_has_both_shapes(stream: &Stream) -> Result<()> {
    let (x, mut out) = (stream.zeros::<bf16>(200)?, stream.zeros(200)?);
    let inputs = |q, k, v| Inputs::new(x.tensor(q), x.tensor(k), x.tensor(v));
    let (long, wide) = ([2, 2, 1 << 30, 8], [1, 1, 1, 129]);
    for (q, k, v, to, shapes, cure) in [
        (Q, [1, 2, 5, 8], K, Q, [Q, [1, 2, 5, 8]], "the same batch"),
        (Q, [2, 2, 5, 4], K, Q, [Q, [2, 2, 5, 4]], "the same size"),
        (Q, [2, 3, 1, 8], K, Q, [Q, [2, 3, 1, 8]], "a multiple"),
        (Q, [2, 0, 1, 8], K, Q, [Q, [2, 0, 1, 8]], "a multiple"),
        (Q, long, long, Q, [Q, long], "the limit"),
        (wide, wide, wide, wide, [wide; 2], "1 to 128"),
        (Q, K, Q, Q, [Q, K], "the values"),
        (Q, K, K, K, [Q, K], "the result"),
    ] {
        let [first, second] = shapes.map(|shape| format!("{shape:?}"));
        let (inputs, parts) = (inputs(q, k, v), [&*first, &second, cure]);
        refused(stream.attention(inputs, out.tensor_mut(to)), &parts);
        refused(stream.attention_decode(inputs, None, out.tensor_mut(to)), &parts);
    }

    let (inputs, mut logs, lengths) = (inputs(Q, K, K), stream.zeros(25)?, stream.zeros(3)?);
    for scale in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        refused(stream.attention(inputs.scale(scale), out.tensor_mut(Q)), &["the scale is"]);
    }
    refused(
        stream.attention_forward(inputs, out.tensor_mut(Q), &mut logs),
        &["25 `log_sums`", "24"],
    );
    let outcome = stream.attention_decode(inputs, Some(lengths.as_slice()), out.tensor_mut(Q));
    refused(outcome, &["[2, 2, 5, 8]", "3 `lengths`"]);

    let (mut grad_k, mut grad_v) = (stream.zeros(200)?, stream.zeros(200)?);
    for wrong in 0..4 {
        let [a, b, c, d] = std::array::from_fn(|i| if (i < 2) != (i == wrong) { Q } else { K });
        let grads = [out.tensor_mut(b), grad_k.tensor_mut(c), grad_v.tensor_mut(d)];
        let outcome =
            stream.attention_backward(inputs, x.tensor(Q), logs.slice(..24)?, x.tensor(a), grads);
        refused(outcome, &["gradient", "[2, 4, 3, 8]", "[2, 2, 5, 8]"]);
    }
    Ok(())
}
