//! Panics become sites with the messages that Rust itself gives.

use crate::harness::{assert_has, assert_lacks, compile};
use crate::machine::Machine;

/// Statements that panic for `x` = 7, and their messages.
const PANICS: &[(&str, &str)] = &[
    ("*out = p[x];", "index out of bounds: the len is 1 but the index is 7"),
    ("*out = p[x..].len() as u64;", "range start index 7 out of range for slice of length 1"),
    ("*out = p[..x].len() as u64;", "range end index 7 out of range for slice of length 1"),
    ("*out = 1 / (x as u64 - 7);", "attempt to divide by zero"),
    ("*out = *p.get(x).unwrap();", "called `Option::unwrap()` on a `None` value"),
    ("*out = *p.get(x).expect(\"no {row}\");", "no {row}"),
    (
        "u8::try_from(x * 100).unwrap();",
        "called `Result::unwrap()` on an `Err` value: TryFromIntError(())",
    ),
    ("assert!(x < 3);", "assertion failed: x < 3"),
    ("assert!(x < 3, \"bad row\");", "bad row"),
    ("assert_eq!(-(x as i8), 3);", "assertion `left == right` failed\n  left: -7\n right: 3"),
    (
        "assert_ne!(x, 7, \"in {}\", x == 7);",
        "assertion `left != right` failed: in true\n  left: 7\n right: 7",
    ),
    (
        "if x > 1 { panic!(\"{1:#x} {0:.2} {1} {2:?}\", x as f32 / 3.0, x * 4, (x as u8 + 90) as char) }",
        "0x1c 2.33 28 'a'",
    ),
    (
        "*out = 1f64.clamp(x as f64, 2.0) as u64;",
        "min > max, or either was NaN. min = 7.0, max = 2.0",
    ),
    ("if x > 1 { unreachable!() }", "internal error: entered unreachable code"),
];

#[test]
fn the_host_formats_what_rust_would() {
    let kernels = PANICS.iter().enumerate().map(|(index, (body, _))| {
        format!(
            "fn k{index}(p: &[u64], out: *mut u64) {{ let x = *p.as_ptr() as usize; {body} }}\n"
        )
    });
    let compiled = compile(&format!("kernels! {{ {} }}", kernels.collect::<String>()));
    let machine = Machine::new(&compiled);
    for (index, (body, message)) in PANICS.iter().enumerate() {
        let report = machine.run(&format!("k{index}"), &[7], [0; 4]).result.expect_err(body);
        let (place, text) = report.split_once(": ").unwrap();
        assert_eq!(text, *message);
        assert!(
            body.contains("clamp") || place.starts_with(&format!("{}:", index + 1)),
            "{body} at {place}"
        );
    }
    assert_lacks(compiled.link().modules()[0], &[".func", ".local", "trap"]);
}

#[test]
fn other_messages_are_formatted_on_the_device_at_no_cost_to_other_kernels() {
    let linked = compile(
        "kernels! {
            fn formats(x: u32) { assert!(x < 3, \"{:?}\", Some(x)); }
            fn simple(x: u32) { assert!(x < 3); }
        }",
    )
    .link();
    assert_has(linked.entry("formats"), &["call", "st.shared"]);
    assert_lacks(linked.entry("simple"), &["call", "st.shared"]);
    assert_eq!(linked.kernel("simple").shared_bytes, 0);
}

#[test]
fn a_kernel_can_call_only_the_functions_whose_address_it_takes() {
    let linked = compile(
        "#[inline(never)] fn apply(f: fn(u32) -> u32, x: u32) -> u32 { core::hint::black_box(f)(x) }
        fn double(x: u32) -> u32 { 2 * x }
        fn square(x: u32) -> u32 { x * x }
        kernels! {
            fn first(out: *mut u32) { *out = apply(double, *out) }
            fn second(out: *mut u32) { *out = apply(square, *out) }
        }",
    )
    .link();
    assert_lacks(linked.modules()[0], &["callprototype"]);
    let bodies = linked.modules()[0].split("\n}").filter_map(|text| text.rsplit_once("\n{"));
    let calls: Vec<_> =
        bodies.map(|(_, body)| (body.contains("double"), body.contains("square"))).collect();
    assert_eq!(calls.iter().filter(|call| call.0 != call.1).count(), 4, "{}", linked.modules()[0]);
    assert!(!calls.contains(&(true, true)));
}

#[test]
fn a_plain_kernel_has_no_hidden_parameters_and_traps() {
    let compiled = compile("kernels! { fn k(a: &[f32], b: *mut f32) { *b = a[9]; } }");
    let usual = compiled.link();
    assert_has(usual.entry("k"), &["k_param_4", "exit"]);
    assert_lacks(usual.entry("k"), &["k_param_5", "trap"]);
    let plain = compiled.with(|options| options.foreign_abi = true).link();
    assert_has(plain.entry("k"), &["k_param_2", "trap"]);
    assert_lacks(plain.entry("k"), &["k_param_3"]);
}

#[test]
fn recursion_gets_a_stack_and_a_guard() {
    let linked = compile(
        "fn fib(n: u32) -> u32 { if n < 2 { n } else { fib(n - 1) * 3 ^ fib(n - 2) } }
        kernels! {
            fn recurses(n: u32, out: *mut u32) { *out = fib(n); }
            fn flat(n: u32, out: *mut u32) { *out = n; }
        }",
    )
    .with(|options| options.recursion_bytes = 3000)
    .link();
    assert!((3000..4500).contains(&linked.kernel("recurses").stack_bytes.unwrap()));
    assert_eq!(linked.kernel("flat").stack_bytes, None);
    assert!(
        linked.0.sites.iter().any(|site| site.template.starts_with("stack overflow in `k::fib`"))
    );
}

#[test]
fn a_report_has_a_way_back_in_a_shader_that_is_short_of_uniform_registers() {
    const FUNCTION_CALL: u32 = 57;
    const RETURN: u32 = 253;
    let kernel = |count| {
        format!(
            "fn holds{count}(p: &[u64], out: *mut u64, step: u64) {{
                let multiples: [u64; {count}] = core::array::from_fn(|k| step * (k as u64 + 3));
                let own = index::<0>();
                *out.add(own) = multiples[own % {count}] + p[own];
            }}"
        )
    };
    let linked = compile(&format!("kernels! {{ {} {} }}", kernel(40), kernel(2))).link();
    let shaders = &linked.0.spirv.as_ref().unwrap().shaders;
    for (kernel, shader) in linked.0.kernels.iter().zip(shaders) {
        let pieces = &shader.as_ref().unwrap().code;
        let words = Vec::from_iter(pieces.iter().flat_map(|piece| &piece.words).skip(5));
        let starts =
            std::iter::successors(Some(0), |&at| Some(at + (*words.get(at)? >> 16) as usize));
        let opcodes = Vec::from_iter(starts.filter_map(|at| Some(*words.get(at)? & 0xffff)));
        let after = opcodes.windows(2).find(|pair| pair[0] == FUNCTION_CALL).unwrap()[1];
        assert_eq!(after == RETURN, kernel.symbol.starts_with("holds2"), "{}", kernel.symbol);
    }
}
