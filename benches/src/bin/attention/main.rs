//! The library's attention beside PyTorch's fastest back end, and the example's beside Triton.
//!
//! Both sides replay a graph of several calls, so that neither pays for its host code.

mod peer;

use benches::{Result, Suite, ensure_close, steady_ms};
use warpsmith::library::attention::Inputs;
use warpsmith::library::bf16;
use warpsmith::prelude::*;
use warpsmith::{Call, ShapedTensor};

use self::peer::Peer;

/// The tokens of a batch, and the elements of all the heads of one token.
const TOKENS: usize = 16384;
const WIDTH: usize = 2048;
/// The batch, the heads of keys for 32 of queries, the keys, and the size of a head.
const CACHES: [[usize; 4]; 6] = [
    [1, 8, 8192, 128],
    [1, 8, 65536, 128],
    [16, 8, 4096, 128],
    [64, 8, 1024, 128],
    [8, 32, 2048, 128],
    [32, 8, 2048, 64],
];
/// About so many elements of each output are compared, spread evenly over it.
const COMPARED: usize = 1 << 15;

struct Case {
    name: String,
    pass: &'static str,
    q: [usize; 4],
    k: [usize; 4],
    is_causal: bool,
    /// In one graph.
    calls: usize,
}

fn cases() -> Vec<Case> {
    let (mut cases, lengths) = (Vec::new(), &[1024, 2048, 8192, 16384][..]);
    for (pass, lengths) in
        [("forward", lengths), ("example", lengths), ("backward", &lengths[1..3])]
    {
        for (mask, size) in [("full", 64), ("full", 128), ("causal", 64), ("causal", 128)] {
            cases.extend(lengths.iter().map(|&len| {
                let q @ [batch, heads, ..] = [TOKENS / len, WIDTH / size, len, size];
                let name = format!("{pass}_{mask}_{batch}x{heads}x{len}x{size}");
                Case {
                    name,
                    pass,
                    q,
                    k: q,
                    is_causal: mask == "causal",
                    calls: 4096usize.div_ceil(len),
                }
            }));
        }
    }
    cases.extend(CACHES.map(|k @ [batch, key_heads, keys, size]| {
        let name = format!("decode_{batch}x{key_heads}x{keys}x{size}");
        Case { name, pass: "decode", q: [batch, 32, 1, size], k, is_causal: false, calls: 16 }
    }));
    cases
}

fn main() -> Result<()> {
    // The peers' launches do not overlap, so neither do ours, unless the caller asks for that.
    if std::env::var_os("WARPSMITH_OVERLAP").is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("WARPSMITH_OVERLAP", "0") };
    }
    let (suite, stream) = (Suite::new("attention"), Device::best()?.stream()?);
    let cases = Vec::from_iter(cases().into_iter().filter(|case| suite.wants(&case.name)));
    if cases.is_empty() {
        return Ok(());
    }
    stream.device().load(include_kernels!("attention-kernels"))?;
    let mut peer = Peer::start(&stream)?;
    cases.iter().try_for_each(|case| run(&suite, &stream, &mut peer, case))
}

fn run(suite: &Suite, stream: &Stream, peer: &mut Peer, case: &Case) -> Result<()> {
    let Case {
        ref name,
        pass,
        q: shape @ [batch, heads, queries, size],
        k: cache,
        is_causal,
        calls,
    } = *case;
    let [len, cache_len] = [shape, cache].map(|shape| shape.iter().product::<usize>());
    let input = |index, len| peer.input(stream, index, len);
    let (q, k, v, grad) =
        (input(0, len)?, input(1, cache_len)?, input(2, cache_len)?, input(3, len)?);
    let (q, k, v, grad) = (q.tensor(shape), k.tensor(cache), v.tensor(cache), grad.tensor(shape));
    let inputs = Inputs::new(q, k, v).causal(is_causal);
    let poison = || stream.filled(len, bf16::NAN);
    let (mut out, mut grads) = (poison()?, [poison()?, poison()?, poison()?]);
    let (mut logs, lengths) = (stream.zeros(len / size)?, stream.filled(batch, cache[2] as u32)?);
    if pass == "backward" {
        stream.attention_forward(inputs, out.tensor_mut(shape), &mut logs)?;
    }
    let (tiling, grid) = match pass {
        "example" => fastest_tiling(stream, [q, k, v], is_causal, &mut out)?,
        _ => Default::default(),
    };
    let grid = Shape::blocks(grid);
    let (mut graph, ()) = stream.record(|on| {
        (0..calls).try_for_each(|_| match pass {
            "forward" => on.attention(inputs, out.tensor_mut(shape)),
            "decode" => {
                on.attention_decode(inputs, Some(lengths.as_slice()), out.tensor_mut(shape))
            }
            "backward" => {
                let grads = grads.each_mut().map(|grad| grad.tensor_mut(shape));
                on.attention_backward(inputs, out.tensor(shape), &logs, grad, grads)
            }
            _ => example(tiling, [q, k, v], is_causal, out.tensor_mut(shape)).launch(on, grid),
        })
    })?;
    graph.replay(stream)?;

    let step = (len / COMPARED) | 1;
    let numbers = [is_causal.into(), calls, step, batch, heads, cache[1], queries, cache[2], size];
    let peer_name = peer.prepare(pass, &numbers)?;
    for result in if pass == "backward" { &grads[..] } else { std::slice::from_ref(&out) } {
        let count = len.div_ceil(step);
        let (mut sample, wanted) = (stream.zeros(count)?, peer.numbers(count)?);
        stream.copy_2d(result.matrix(count, 1).stride(step), sample.matrix_mut(count, 1))?;
        // The tolerance is then relative to the root of the mean square.
        let scale = (wanted.iter().map(|x| x * x).sum::<f32>() / count as f32).sqrt().recip();
        let found = Vec::from_iter(stream.download(&sample)?.iter().map(|x| x.to_f32() * scale));
        ensure_close(name, &found, &Vec::from_iter(wanted.iter().map(|x| x * scale)), 0.15)?;
    }
    let ours = || Ok(steady_ms(stream, || graph.replay(stream))? / calls as f64);
    suite.compare(name, &peer_name, ours, || Ok(peer.time()? / calls as f64))
}

type Input<'a> = ShapedTensor<DeviceSlice<'a, bf16>, 4>;

/// The example's kernel, in blocks of so many `queries`.
fn example<'a>(
    queries: usize,
    [q, k, v]: [Input<'a>; 3],
    is_causal: bool,
    out: ShapedTensor<DeviceSliceMut<'a, bf16>, 4>,
) -> Call<'a> {
    match (q.shape()[3], queries) {
        (64, 192) => example::attention::<64, 192, 128>(q, k, v, is_causal, out),
        (64, _) => example::attention::<64, 128, 128>(q, k, v, is_causal, out),
        _ => example::attention::<128, 128, 128>(q, k, v, is_causal, out),
    }
}

/// Tunes the example, as the peer does its kernel. It gives the queries in a block, and the blocks.
fn fastest_tiling(
    stream: &Stream,
    inputs: [Input; 3],
    is_causal: bool,
    out: &mut DeviceBuffer<bf16>,
) -> Result<(usize, usize)> {
    let (shape @ [batch, heads, len, size], mut best) = (inputs[0].shape(), (f64::MAX, (0, 0)));
    for &queries in &[128, 192][..if size == 64 { 2 } else { 1 }] {
        let units = stream.device().properties().multiprocessors as usize;
        for blocks in [units, batch * heads * len.div_ceil(queries)] {
            let call = example(queries, inputs, is_causal, out.tensor_mut(shape));
            let time = steady_ms(stream, || call.launch(stream, Shape::blocks(blocks)))?;
            best = if time < best.0 { (time, (queries, blocks)) } else { best };
        }
    }
    stream.fill(out, bf16::NAN)?;
    Ok(best.1)
}
