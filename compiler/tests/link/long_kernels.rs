//! Very long kernels are cut into segments, which changes nothing that they compute.

use crate::generator::HELPERS;
use crate::harness::{assert_has, assert_lacks, compile};
use crate::machine::Machine;

#[test]
fn a_kernel_in_segments_gives_its_values_and_its_first_panic() {
    let lines: String = (0..1100).map(|k| format!("a[i ^ {k}]; sum = sum * 3 + {k};\n")).collect();
    let compiled = compile(&format!(
        "{HELPERS} kernels! {{ fn k(p: &[u64], out: *mut u64) {{
            let [len, i, mut sum] = *p.as_ptr().cast::<[usize; 3]>();
            let a = units(len as u64);
            {lines} *out = sum as u64;
        }} }}"
    ));
    let (_, bitcode) =
        warpsmith_compiler::compile_neutral(&compiled.archive, &compiled.options).unwrap();
    assert!(bitcode.windows(6).any(|word| word == b"anchor"), "the kernel is not long enough");

    let machine = Machine::new(&compiled);
    let sum = (0..1100).fold(7u64, |sum, k| sum.wrapping_mul(3).wrapping_add(k));
    assert_eq!(machine.run("k", &[1100, 0, 7], [0; 4]).result, Ok([sum, 0, 0, 0]));
    let report = machine.run("k", &[900, 0, 7], [0; 4]).result.unwrap_err();
    assert_has(&report, &["the len is 900 but the index is 900"]);

    let linked = compiled.link();
    assert_lacks(linked.modules()[0], &["anchor"]);
    assert_eq!(linked.0.refusals(), [""; 0]);
}

#[test]
fn a_function_past_the_limit_is_refused_before_it_is_optimised() {
    // Each level doubles the code.
    let levels = (1..=17).map(|n| {
        format!("#[inline(always)] unsafe fn f{n}(p: *mut u8) {{ f{0}(p); f{0}(p) }}", n - 1)
    });
    let compiled = compile(&format!(
        "#[inline(always)] unsafe fn f0(p: *mut u8) {{ {} }} {} kernels! {{ fn k(p: *mut u8) {{ f17(p) }} }}",
        "p.write_volatile(1);".repeat(50),
        levels.collect::<String>()
    ));
    assert_has(&compiled.error(), &["kernel `k::k`", "the limit is 1000000", "#[inline(never)]"]);
}
