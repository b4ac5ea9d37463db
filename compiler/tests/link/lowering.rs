//! The instructions that Rust becomes.

use crate::harness::{assert_has, assert_lacks, compile, without_defaults};

#[test]
fn parameters_keep_their_layout_and_need_no_copy() {
    let linked = compile(
        "#[repr(align(64))] #[derive(Clone, Copy)] struct Map([u32; 32]);
        impl Arg for Map {}
        kernels! { fn k(byte: u8, nothing: (), map: Map, wide: u128, x: &[u32], y: &mut [u32]) {
            y[0] = map.0[byte as usize] + (wide >> 70) as u32 + x[0];
        } }",
    )
    .link();
    let parameters =
        [".u8 k_param_0", ".align 64 .b8 k_param_1[128]", ".align 16 .b8 k_param_2[16]"];
    assert_has(linked.entry("k"), &parameters);
    assert_has(linked.entry("k"), &["ld.global.nc", "st.global"]);
    assert_lacks(linked.entry("k"), &[".local"]);
    assert_eq!(linked.kernel("k").params.len(), 6);
}

#[test]
fn symbols_are_bare_names_unless_that_would_be_ambiguous() {
    let linked = compile(
        "mod a { kernels! { fn twin() {} } }
        mod b { kernels! { fn twin() {} fn memcmp(x: &[u8], y: &[u8], out: *mut bool) { *out = x == y } } }
        kernels! { fn free() {} #[flags: KernelOptions::GENERIC] fn instance() {} }
        kernels! { #[flags: KernelOptions::GENERIC] fn instance() {} }",
    )
    .link();
    let symbols: Vec<_> = linked.0.kernels.iter().map(|kernel| kernel.symbol.as_str()).collect();
    assert_eq!(symbols, ["k_a_twin", "memcmp", "k_b_twin", "k_free", "k_instance"]);
}

#[test]
fn a_fixed_block_is_folded() {
    let linked = compile(
        "kernels! { #[block: [128, 1, 1], min_blocks: 2] fn k(out: *mut u32) {
            let table = [1, 2, 3, 4];
            *out.add(index::<0>() + sys::thread_idx(1) as usize) = table[sys::thread_idx(0) as usize / 32];
        } }",
    )
    .link();
    assert_has(linked.entry("k"), &[".reqntid 128, 1, 1", ".minnctapersm 2"]);
    assert_lacks(linked.entry("k"), &["%ntid", "%tid.y", "bra"]);
}

#[test]
fn each_architecture_gets_its_own_code() {
    let linked = compile(
        "kernels! { fn k(out: *mut u32) {
            *out = if sys::arch() >= 80 { sys::warp_reduce(code::MAX, !0, *out) } else { 0 };
            *out += sys::packed_half(code::BF16, code::MUL_ADD, *out, *out, 1);
        } }",
    )
    .for_architectures(&["sm_75", "sm_90a", "sm_120"])
    .link();
    let [old, specific, new] = linked.modules()[..] else { panic!("three modules") };
    assert_lacks(old, &["redux", "bf16x2"]);
    assert_has(specific, &[".target sm_90a", "redux.sync.max.u32", "fma.rn.bf16x2"]);
    assert_has(new, &[".target sm_120", "redux"]);
}

#[test]
fn atomics_keep_their_ordering_and_scope() {
    let linked = compile(
        "use core::sync::atomic::{Ordering::*, *};
        #[inline(never)] fn bump(counter: &AtomicU32) { counter.fetch_add(1, Relaxed); }
        kernels! {
            fn ordered(p: *mut u32) {
                let a = AtomicU32::from_ptr(p);
                a.store(a.fetch_add(1, AcqRel) + a.load(Acquire), Release);
                fence(SeqCst);
            }
            fn narrow(p: *mut u8) { AtomicU8::from_ptr(p).fetch_or(1, Release); }
            fn scoped(p: *mut u8) {
                sys::atomic_update(p, 32, code::FLOAT_ADD, 1, code::RELAXED, code::DEVICE);
                sys::atomic_update(p, 64, code::SIGNED_MIN, 1, code::RELAXED, code::SYSTEM);
                sys::atomic_update(sys::dynamic_shared(), 32, code::ADD, 1, code::RELEASE, code::BLOCK);
                sys::atomic_update(sys::dynamic_shared(), 32, code::MAX, 1, code::RELAXED, code::BLOCK);
            }
            fn on_the_stack(p: *mut u32) {
                let own = AtomicU32::new(0);
                bump(&own);
                bump(AtomicU32::from_ptr(p));
                *p = own.into_inner();
            }
        }",
    )
    .link();
    let ordered =
        ["atom.acq_rel.gpu.global.add.u32", "ld.acquire.gpu", "st.release.gpu", "fence.sc.gpu"];
    assert_has(linked.entry("ordered"), &ordered);
    assert_has(linked.entry("narrow"), &["fence.acq_rel.gpu", ".cas.b32"]);
    let scoped = without_defaults(linked.entry("scoped"));
    assert_has(&scoped, &["atom.global.add.f32", "atom.relaxed.sys.global.min.s64"]);
    assert_has(&scoped, &["atom.release.cta.shared.add.u32", "atom.shared.max.u32"]);
    assert_has(linked.modules()[0], &["isspacep.local"]);
    assert!(linked.kernel("ordered").waits && !linked.kernel("scoped").waits);
}

#[test]
fn a_barrier_between_two_tests_of_one_condition_is_not_duplicated() {
    let linked = compile(
        "kernels! { fn k(out: *mut u32) {
            let (t, s) = (sys::thread_idx(0) as usize, sys::shared(b\"s\".as_ptr(), 256, 4, 0).cast::<u32>());
            if t % 2 == 0 { s.add(t).write_volatile(1) } else { out.write_volatile(2) }
            sys::barrier();
            if t % 2 == 0 { out.write_volatile(*s.add(63 - t)) } else { s.write_volatile(3) }
        } }",
    )
    .link();
    assert_eq!(linked.entry("k").matches("bar").count(), 1);
    assert_has(linked.entry("k"), &["ld.shared.b32"]);
    assert_eq!((linked.kernel("k").shared_bytes, linked.kernel("k").waits), (256, true));
}

#[test]
fn barriers_are_aligned_only_if_all_live_threads_reach_the_same_ones() {
    let cases = [
        (true, "for _ in 0..n { if t < 3 { out.write_volatile(a[t]) } sys::barrier() }"),
        (true, "if t > n { return } for _ in 0..a[sys::block_idx(0) as usize] { sys::barrier() }"),
        (true, "for i in 0..t { out.write_volatile(1) } while sys::barrier_count(t < n) > 9 {}"),
        (false, "if t < n { sys::barrier() } out.write_volatile(1)"),
        (false, "for _ in 0..t { sys::barrier() } out.write_volatile(1)"),
        (
            false,
            "if t < n { out.write_volatile(1); sys::barrier(); *out = 1 } else { sys::barrier(); panic!() }",
        ),
        (false, "while out.read_volatile() > 0 { sys::barrier() } out.write_volatile(1)"),
        (
            false,
            "let m = if t < 3 { out.write_volatile(1); 1 } else { n }; for _ in 0..m { sys::barrier() } *out = 1",
        ),
        (
            false,
            "let mut i = 0; while a[i] as usize != t { i += 1 } if i > 3 { sys::barrier() } *out = 1",
        ),
        (false, "loop { if a[t] < out.read_volatile() { break } sys::barrier() } *out = 1"),
        (false, "apart(t); sys::barrier()"),
    ];
    let kernels = cases.iter().enumerate().map(|(index, (_, body))| {
        format!("fn k{index}(a: &[u32], n: usize, out: *mut u32) {{ let t = sys::thread_idx(0) as usize; {body} }}")
    });
    let apart = "#[inline(never)] fn apart(t: usize) { if t > 0 { sys::barrier() } }";
    let linked = compile(&format!("{apart} kernels! {{ {} }}", kernels.collect::<String>())).link();
    for (index, (is_aligned, body)) in cases.into_iter().enumerate() {
        let entry = linked.entry(&format!("k{index}"));
        assert_eq!(
            (entry.contains("bar."), entry.contains("barrier.")),
            (is_aligned, !is_aligned),
            "{body}"
        );
    }
}

#[test]
fn inclusive_ranges_are_counted_loops() {
    let linked = compile(
        "kernels! {
            fn up(r: i32, out: *mut i32) { for i in -r..=r { sys::unroll(4); out.write_volatile(i) } }
            fn down(a: u32, b: u32, out: *mut u32) { for i in (a..=b).rev() { sys::unroll(4); out.write_volatile(i) } }
        }",
    )
    .link();
    for name in ["up", "down"] {
        // Only a loop whose count is known beforehand is unrolled without a test after each turn.
        let mut stretches = linked.entry(name).split("bra");
        assert!(
            stretches.any(|code| code.matches("st.volatile").count() == 4),
            "{}",
            linked.entry(name)
        );
    }
}

#[test]
fn shared_arrays_are_told_apart_by_all_that_describes_them() {
    let linked = compile(
        "kernels! { fn k(i: usize) {
            sys::shared(b\"a\".as_ptr(), 64, 4, 0).add(i).write_volatile(1);
            sys::shared(b\"a\".as_ptr(), 64, 4, 0).add(i).write_volatile(1);
            sys::shared(b\"b\".as_ptr(), 64, 4, 0).add(i).write_volatile(1);
            sys::shared(b\"a\".as_ptr(), 64, 4, 1).add(i).write_volatile(1);
        } }",
    )
    .link();
    assert_eq!(linked.kernel("k").shared_bytes, 3 * 64);
}

#[test]
fn floating_point_options() {
    let compiled = compile(
        "unsafe extern \"C\" { #[link_name = \"warpsmith.llvm.sqrt.f32\"] fn sqrt(x: f32) -> f32; }
        kernels! { fn k(a: f32, b: f32, out: *mut f32) { *out = sqrt(a * b + a) / b } }",
    );
    assert_has(compiled.link().entry("k"), &["fma.rn.f32", "sqrt.rn.f32", "div.rn.f32"]);
    let compiled = compiled.with(|options| options.fma = false);
    assert_has(compiled.link().entry("k"), &["mul.rn.f32", "add.rn.f32"]);
    let fast = compiled.with(|o| (o.ftz, o.fast_div, o.fast_sqrt) = (true, true, true)).link();
    assert_has(fast.entry("k"), &["mul.rn.ftz.f32", "sqrt.approx.ftz.f32", "div.full.ftz.f32"]);
}

#[test]
fn the_low_bits_of_a_float_are_not_stored_from_its_own_register() {
    let linked = compile(
        "kernels! { fn k(x: u32, out: *mut u32) {
            out.write_volatile((x as f64).to_bits() as u32);
            out.cast::<u16>().write_volatile((x as f32).to_bits() as u16);
            out.cast::<u8>().write_volatile((x as f32).to_bits() as u8);
        } }",
    )
    .link();
    let stores: Vec<_> =
        linked.entry("k").lines().filter(|line| line.contains("st.volatile")).collect();
    assert_eq!(stores.len(), 3);
    for store in stores {
        assert_has(store, &["cvt.u", "], %low0;"]);
    }
}

#[test]
fn nothing_is_left_to_a_library() {
    let linked = compile(
        "unsafe extern \"C\" { #[link_name = \"warpsmith.llvm.sin.f64\"] fn sin(x: f64) -> f64; fn cbrtf(x: f32) -> f32; }
        kernels! {
            fn maths(x: f64, out: *mut f64) { *out = x % 3.0 + sin(x) + cbrtf(x as f32) as f64 }
            fn wide(a: u128, x: f64, out: *mut u128) {
                *out = a / (x as u128) + (a as i128 % x as f32 as i128) as u128 + (a as f64).to_bits() as u128;
            }
            fn compares(a: &[u8], b: &[u8], out: *mut i8) { *out = a.cmp(b) as i8 }
        }",
    )
    .link();
    assert_lacks(linked.modules()[0], &[".extern"]);
    assert_lacks(linked.entry("maths"), &["cvt.rzi.f64.f64", "sin.approx"]);
}

#[test]
fn statics_and_kept_functions() {
    let linked = compile(
        "#[unsafe(link_section = \".warpsmith.constant\")] static TABLE: [u32; 4] = [1, 5, 2, 9];
        #[unsafe(no_mangle)] static mut NAMED: u32 = 3;
        #[unsafe(no_mangle)] #[unsafe(link_section = \".warpsmith.keep\")] extern \"C\" fn kept() {}
        #[unsafe(no_mangle)] extern \"C\" fn dropped() {}
        kernels! { fn k(i: usize, out: *mut u32) { *out = TABLE[i] } }",
    )
    .link();
    assert_has(linked.modules()[0], &["ld.const", ".visible .func kept", "NAMED"]);
    assert_lacks(linked.modules()[0], &["dropped"]);
}

#[test]
fn an_unroll_hint_applies_to_the_innermost_loop() {
    let linked = compile(
        "kernels! {
            fn thrice(n: u32, out: *mut u32) { for i in 0..300 { sys::unroll(3); out.write_volatile(i) } }
            fn never(out: *mut u32) { for i in 0..4 { sys::unroll(1); out.write_volatile(i) } }
            fn fully(n: u32, out: *mut u32) {
                for _ in 0..n { sys::unroll(1); for i in 0..900 { sys::unroll(0); out.write_volatile(i) } }
            }
        }",
    )
    .link();
    let stores = |name| linked.entry(name).matches("st.volatile").count();
    assert_eq!([stores("thrice"), stores("never"), stores("fully")], [3, 1, 900]);
}

#[test]
fn a_loop_that_may_end_early_is_unrolled_only_if_it_just_computes() {
    let linked = compile(
        "kernels! {
            fn computes(n: u32, c: f32, out: *mut u32) {
                let (mut x, mut y, mut turns) = (0.0, 0.0, 0);
                while turns < n && x * x + y * y <= 4.0 { (x, y) = (x * x - y * y + c, x * y + c); turns += 1 }
                *out = turns
            }
            fn reads(n: u32, c: *mut f32, out: *mut u32) {
                let (mut x, mut y, mut turns) = (0.0, 0.0, 0);
                while turns < n && x * x + y * y <= 4.0 { (x, y) = (x * x - y * y + *c.add((turns ^ n) as usize), x * y + 1.0); turns += 1 }
                *out = turns
            }
        }",
    )
    .link();
    let turns = |name| linked.entry(name).matches("0f40800000").count();
    assert!(turns("computes") >= 4, "{}", linked.entry("computes"));
    assert_eq!(turns("reads"), 1, "{}", linked.entry("reads"));
}

#[test]
fn line_tables_change_no_instruction() {
    let compiled = compile(
        "kernels! { fn k(a: &[f32], b: &mut [f32], n: usize) { for i in 0..n { b[index::<0>()] += a[i * n] } } }",
    );
    let bare = compiled.link();
    let lined = compiled.with(|options| options.line_info = true).link();
    assert_has(lined.modules()[0], &[".loc", ".file", "k.rs"]);
    assert_lacks(lined.modules()[0], &[", debug", ".section"]);
    let code = |ptx: &str| {
        ptx.lines()
            .filter(|line| !line.contains(".loc") && !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_eq!(code(lined.entry("k")), code(bare.entry("k")));
}

#[test]
fn a_kernel_that_overlaps_waits_before_global_memory_and_before_it_ends() {
    let linked = compile(
        "kernels! {
            #[flags: KernelOptions::OVERLAP] fn k(n: u32, x: &[u32], y: *mut u32) {
                sys::barrier();
                if n > 0 { *y = *x.as_ptr() }
            }
            #[flags: KernelOptions::OVERLAP] fn idle() {}
            #[flags: KernelOptions::OVERLAP] fn opaque() { core::arch::asm!(\"membar.gl;\") }
        }",
    );
    let linked = linked.for_architectures(&["sm_90", "sm_75"]).link();
    let around_wait = |symbol| linked.entry(symbol).split_once("griddepcontrol.wait").unwrap();
    let (before, after) = around_wait("k");
    assert_has(before, &["bar"]);
    assert_lacks(before, &["ld.global", "st.global", "ret;"]);
    assert_has(after, &["ld.global.b32", "st.global", "griddepcontrol.wait"]);
    assert_has(around_wait("idle").1, &["ret;"]);
    assert_has(around_wait("opaque").1, &["membar.gl"]);
    assert_lacks(linked.modules()[1], &["griddepcontrol"]);
}

#[test]
fn a_hint_that_cannot_be_obeyed_is_a_warning() {
    let warnings = |body: &str| {
        let compiled = compile(&format!("kernels! {{ fn k(n: u32, out: *mut u32) {{ {body} }} }}"));
        compiled.link().0.warnings.concat()
    };
    assert_eq!(warnings("for i in 0..n { sys::unroll(4); out.write_volatile(i) }"), "");
    let unknown = warnings("for i in 0..n { sys::unroll(0); out.write_volatile(i) }");
    assert_has(&unknown, &["cannot be unrolled fully"]);
    assert_has(&warnings("sys::unroll(4); *out = n"), &["is in no loop"]);
}

#[test]
fn assembly_can_name_an_exported_static() {
    let linked = compile(
        "#[unsafe(no_mangle)] static mut NAMED: u32 = 3;
        kernels! { fn k() { core::arch::asm!(\"st.global.u32 [NAMED], 4;\") } }",
    )
    .link();
    assert_eq!(linked.modules()[0].matches("NAMED").count(), 2);
}

#[test]
fn each_entry_has_marks_of_its_own_in_a_survey() {
    let linked = compile("kernels! { fn a(x: *mut u8) { *x += 1 } fn b(x: *mut u8) { *x *= 3 } }")
        .with(|options| (options.line_info, options.survey) = (true, true))
        .link();
    let entries = &linked.0.survey.as_ref().unwrap().entries;
    assert!(entries["a"].hot.is_disjoint(&entries["b"].hot));
    for name in ["a", "b"] {
        let (before, _) = linked.entry(name).split_once("st.global").unwrap();
        let mark = before.rsplit(".loc\t").next().unwrap().split(' ').nth(1).unwrap();
        assert!(entries[name].hot.contains(&mark.parse().unwrap()), "{name}");
    }
}

#[test]
fn a_slice_of_unknown_length_is_copied_by_elements() {
    let linked = compile(
        "kernels! { fn k(x: &[u64], y: &mut [u64], by: usize) {
            let mut own = [1u32; 100];
            y.copy_from_slice(x);
            y.copy_within(by.., 0);
            own[by] = 0;
            own.copy_within(..by, 1);
            y[0] = own[x[0] as usize].into();
        } }",
    )
    .link();
    assert_lacks(linked.entry("k"), &["ld.global.nc.b8", "st.global.b8", "st.local.b8"]);
    assert_has(linked.entry("k"), &["st.local.b32"]);
}

#[test]
fn a_loop_that_branches_on_an_atomic_follows_a_decoy() {
    let linked = compile(
        "use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
        #[inline(never)] fn peek(at: *mut u32) -> u32 { unsafe { AtomicU32::from_ptr(at).load(Relaxed) } }
        kernels! {
            fn probes(keys: *mut u32, x: &[u32]) {
                for i in 0..x[0] { if keys.add(x[i as usize] as usize).read_volatile() == 0 { break } }
            }
            fn appends(count: *mut u32, n: u32, out: &mut [u32]) {
                for i in 0..n { out[AtomicU32::from_ptr(count).fetch_add(1, Relaxed) as usize] = i }
            }
            fn calls(keys: *mut u32, x: &[u32]) {
                for i in 0..x[0] { if peek(keys.add(x[i as usize] as usize)) == 0 { break } }
            }
            fn sums(count: *mut u32, n: u32, out: *mut u32) {
                *out = (0..n).fold(0, |all, i| all ^ AtomicU32::from_ptr(count).fetch_add(i, Relaxed));
            }
        }",
    )
    .link();
    ["probes", "appends", "calls"].iter().for_each(|it| assert_has(linked.entry(it), &["DECOY"]));
    assert_lacks(linked.entry("sums"), &["DECOY"]);
}

#[test]
fn only_a_loop_that_waits_has_an_atomic_load() {
    let linked = compile(
        "use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
        kernels! {
            fn walks(next: &[u32], at: &mut [u32]) { while at[0] != 0 { at[0] = next[at[0] as usize] } }
            fn waits(flag: *mut u32) { while AtomicU32::from_ptr(flag).load(Relaxed) == 0 {} }
        }",
    )
    .link();
    assert_has(linked.entry("walks"), &["fence.acq_rel.sys; ld.global.u32"]);
    assert_lacks(linked.entry("walks"), &["ld.relaxed", "nanosleep"]);
    assert_has(linked.entry("waits"), &["ld.relaxed.sys", "nanosleep"]);
}
