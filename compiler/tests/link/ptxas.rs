//! The forms that ptxas gets wrong are not emitted, and what is assumed of it holds.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::harness::{assert_has, assert_lacks, compile};

/// Loops over `i` and `n` of some type, and whether ptxas counts them rightly.
const LOOPS: &[(bool, &str, &str)] = &[
    (true, "u32", "for i in i..n { see(i) }"),
    (true, "u64", "for i in (0..n).rev() { see(i) }"),
    (true, "u32", "while i != n { see(i); i = i.wrapping_add(4) }"),
    // The counter moves away from its limit.
    (false, "u32", "loop { see(i); i = i.wrapping_sub(1); if i > n { break } }"),
    (false, "u64", "while i < n { see(i); i = i.wrapping_sub(1) }"),
    // The distance to the limit may overflow.
    (false, "i32", "loop { see(i); i = i.wrapping_add(1); if i >= n { break } }"),
    (false, "i64", "for i in i..n { see(i) }"),
    // The counter may step over its limit, and wrap.
    (false, "u32", "while i < n { see(i); i = i.wrapping_add(5) }"),
    (false, "u32", "while i != n { see(i); i = i.wrapping_add(0x3000_0001) }"),
];

#[test]
fn ptxas_may_unroll_only_the_loops_that_it_counts_rightly() {
    let kernels = LOOPS.iter().enumerate().map(|(index, (_, ty, body))| {
        format!(
            "fn k{index}(i: u64, n: u64, out: *mut {ty}) {{
                let (mut i, n, see) = (i as {ty}, n as {ty}, |i| out.write_volatile(i)); {body}
            }}"
        )
    });
    let linked = compile(&format!("kernels! {{ {} }}", kernels.collect::<String>())).link();
    for (index, (is_counted, _, body)) in LOOPS.iter().enumerate() {
        let entry = linked.entry(&format!("k{index}"));
        // A loop's label stands before a branch to it.
        let pieces: Vec<_> = entry.split(":\n").collect();
        let loops = (1..pieces.len()).filter(|&at| {
            let branch = format!("{};", pieces[at - 1].rsplit('\n').next().unwrap());
            pieces[at..].iter().any(|later| later.contains(&branch))
        });
        let rolled: Vec<_> = loops.map(|at| pieces[at].contains("nounroll")).collect();
        assert!(
            !rolled.is_empty() && rolled.iter().all(|is_rolled| is_rolled != is_counted),
            "{body}: {entry}"
        );
        assert_lacks(entry, &["setp.ne.b", "setp.eq.b", "setp.ne.u", "setp.eq.u"]);
    }
}

#[test]
fn what_a_function_has_read_does_not_return_in_a_register() {
    let linked = compile(
        "use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static TICKETS: AtomicU32 = AtomicU32::new(0);
        #[inline(never)] fn barrier(x: u8) -> u8 { unsafe { (&raw const x).read_volatile() } }
        #[inline(never)] fn ticket() -> u32 { TICKETS.fetch_add(1, Relaxed) }
        #[inline(never)] fn both(x: u8) -> (u32, u8) { (ticket(), barrier(x)) }
        #[inline(never)] fn square(x: u32) -> u32 { x * x }
        kernels! { fn k(x: u8, out: *mut (u32, u8)) {
            let (first, second) = (both(x), both(x + 1));
            *out = (square(first.0 + second.0), first.1 ^ second.1);
        } }",
    )
    .link();
    let functions = linked.modules()[0].lines().filter(|line| line.starts_with(".func"));
    let returning: Vec<_> = functions.filter(|line| line.contains("func_retval")).collect();
    assert!(
        !returning.is_empty() && returning.iter().all(|line| line.contains("square")),
        "{returning:?}"
    );
    assert_has(linked.modules()[0], &["barrier", "ticket", "both"]);
}

/// The greatest frame that ptxas makes of `ptx` for `arch`, with at most so many registers.
fn real_frame(ptxas: &std::path::Path, ptx: &str, arch: &str, registers: u32) -> u32 {
    let mut child = Command::new(ptxas)
        .args([
            "-v",
            &format!("-arch={arch}"),
            &format!("-maxrregcount={registers}"),
            "-o",
            "/dev/null",
            "-",
        ])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(ptx.as_bytes()).unwrap();
    let report = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    let frames = report.lines().filter_map(|line| line.trim().split_once(" bytes stack frame"));
    frames.map(|(bytes, _)| bytes.parse().unwrap()).max().expect(&report)
}

#[test]
fn the_stack_has_room_for_a_last_frame_with_all_its_spills() {
    let reads: String =
        (0..200).map(|i| format!("let v{i} = p.add({i}).read_volatile();")).collect();
    let writes: String = (0..200).map(|i| format!("p.write_volatile(v{i});")).collect();
    let compiled = compile(&format!(
        "unsafe fn dive(p: *mut u64, n: u32) {{ {reads} if n > 0 {{ dive(p.add(1), n - 1) }} {writes} }}
        kernels! {{ fn k(p: *mut u64, n: u32) {{ dive(p, n) }} }}"
    ));
    let ptxas = compiled.options.ptxas.clone().unwrap();
    let measured = compiled.link();
    let bounded = compiled.with(|options| options.ptxas = None).link();
    for (arch, registers) in [("sm_75", 255), ("sm_90", 32), ("sm_120", 64)] {
        let frame = real_frame(&ptxas, measured.modules()[0], arch, registers);
        assert!(frame >= 1600, "{frame}");
        for linked in [&measured, &bounded] {
            // The first frame, those that `recursion_bytes` is for, and the one that finds no room.
            assert!(linked.kernel("k").stack_bytes.unwrap() >= frame + 8192 + frame, "{arch}");
        }
    }
}

#[test]
fn no_minimum_or_maximum_has_16_bits() {
    let linked = compile(
        "kernels! { fn k(x: u32, y: u32, out: *mut i8) {
            let (a, b, c, d) = (x as i8, y as i8, (x >> 8) as u16, (y >> 8) as u16);
            *out = a.saturating_sub(2).checked_div(b).unwrap_or(1) ^ c.min(d).max(a as u16) as i8;
        } }",
    )
    .link();
    assert_has(linked.entry("k"), &["max.s32"]);
    assert_lacks(linked.entry("k"), &["min.s16", "max.s16", "min.u16", "max.u16"]);
}

#[test]
fn no_negation_or_difference_has_16_bits() {
    let linked = compile(
        "kernels! { fn k(x: u32, y: u32, out: *mut [i32; 3]) {
            let (a, b) = (x as i16, y as i16);
            *out = [a.wrapping_neg(), b.wrapping_abs(), a.wrapping_sub(b ^ 5)].map(i32::from);
        } }",
    )
    .link();
    assert_has(linked.entry("k"), &["neg.s32"]);
    assert_lacks(linked.entry("k"), &["neg.s16", "abs.s16", "sub.s16"]);
}
