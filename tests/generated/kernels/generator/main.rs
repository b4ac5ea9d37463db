//! Writes the kernels. `WARPSMITH_GENERATED` says how many, and `WARPSMITH_SEED` which.
//!
//! A kernel is a few phases of plain Rust, each from one word to another, with an exchange among
//! threads between them. Only the last phase may panic.

mod expression;
mod plan;
mod statement;
mod writer;

use std::path::Path;
use std::{env, fs};

use writer::Writer;

fn main() {
    println!("cargo::rerun-if-changed=generator");
    let (plan, seed) = (plan::Plan::from_environment(), plan::setting("WARPSMITH_SEED", 1));
    let mut source = String::new();
    for shard in 0..plan.shards {
        source += &format!(
            "#[cfg(any(not(target_os = \"cuda\"), feature = \"shard{shard}\"))]\npub mod shard{shard} {{\n"
        );
        for number in plan.numbers(shard) {
            source += &case(
                &mut Writer::new((seed as u64) << 32 | number as u64, plan::is_portable(shard)),
                number,
            );
        }
        source += "}\n";
    }
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("kernels.rs"), source).unwrap();
}

fn case(writer: &mut Writer, number: usize) -> String {
    let exchanges: Vec<_> = (0..writer.pick(&[0, 0, 1, 1, 2])).map(|_| exchange(writer)).collect();
    let mut text = format!("pub mod k{number} {{\nuse crate::*;\n");
    for index in 0..=exchanges.len() {
        let body = writer.phase(index == exchanges.len(), 6 / (1 + exchanges.len()));
        text += &format!(
            "fn phase{index}(x: &[u32], p: &Params, t: u32, v: u32) -> u32 {{\n{body}}}\n"
        );
    }
    let steps = exchanges
        .iter()
        .zip(1..)
        .map(|(exchange, next)| format!("let v = phase{next}(x, &p, t, {exchange}.apply(v));\n"));
    let phases: String = (0..=exchanges.len()).map(|index| format!("phase{index}, ")).collect();
    // A fixed block changes what the compiler knows about indices.
    let options = if writer.chance(2) { "(block = BLOCK)" } else { "" };
    // A `Disjoint` has the kernel compiled twice, so most do without.
    let (out, store) = match writer.chance(10) {
        true => ("mut out: Disjoint<u32>", "if let Some((_, out)) = out.mine() { *out = v; }"),
        false => ("out: &[Atomic<u32>]", "out[t as usize].store(v, Ordering::Relaxed);"),
    };
    text + &format!(
        "#[kernel{options}]
pub fn k{number}(x: &[u32], p: Params, {out}) {{
let t = thread::index() as u32;
let v = phase0(x, &p, t, t.wrapping_mul(0x9E37_79B9));
{}{store}
}}
pub const CASE: Case = Case {{ number: {number}, phases: &[{phases}], exchanges: &[{}] }};
}}\n",
        steps.collect::<String>(),
        exchanges.join(", ")
    )
}

fn exchange(writer: &mut Writer) -> String {
    let (near, odd) = (1 + writer.below(3), 1 + 2 * writer.below(16));
    let choices = [
        format!("Up({near})"),
        format!("Down({near})"),
        format!("Xor({near})"),
        "ShuffleByValue".into(),
        "Ballot".into(),
        "WarpMax".into(),
        "WarpScan".into(),
        format!("Permute({odd})"),
        format!("Permute({odd})"),
        "Histogram".into(),
        "Count".into(),
        "BlockSum".into(),
    ];
    format!("Exchange::{}", writer.pick(&choices))
}
