//! A build that cannot work says why, and what to do.

use warpsmith_builder::toolchain::{Compiler, Piece};

use crate::project::{Project, assert_has, assert_marks, fails, succeeds};

#[test]
#[ignore = "compiles the builder"]
fn errors_in_gpu_code_point_at_the_source_and_can_be_mended() {
    let project = Project::new("mistakes", "");
    project.set_value("1111;\n#[cfg(target_os = \"cuda\")] const _: u32 = \"text\"");
    let output = fails(&mut project.run());
    assert_has(&output, &["mismatched types", "--> kernels/src/lib.rs:3:43", "for the GPU"]);

    project.set_value("1111");
    project.append(
        "kernels/src/lib.rs",
        "#[kernel] pub fn calls_out() {
            #[cfg(target_os = \"cuda\")] {
                unsafe extern \"C\" { safe fn nowhere_defined(); }
                nowhere_defined()
            }
        }",
    );
    assert_has(&fails(&mut project.run()), &["nowhere_defined"]);

    project.set_value(
        "1111; pub struct Node(&'static Node);
        pub static FIRST: Node = Node(&SECOND); pub static SECOND: Node = Node(&FIRST)",
    );
    assert_has(&fails(&mut project.run()), &["cycle involving `FIRST`"]);

    // A record of the program's own making could give one kernel's entry another's parameters.
    project.set_value(
        "1111; #[cfg(target_os = \"cuda\")] mod forgery {
            const fn record() -> &'static warpsmith_device::__private::KernelRecord { loop {} }
            warpsmith_device::instantiate!(record);
        } const _: () = ()",
    );
    assert_has(&fails(&mut project.run()), &["expected `Instance`"]);

    project.set_value("2222");
    assert_marks(&succeeds(&mut project.run()), 2222);
}

#[test]
#[ignore = "compiles the builder"]
fn bad_settings_are_named() {
    let project = Project::new("settings", "");
    for (arch, message) in
        [("hopper", "write one like `sm_75`"), ("sm_60", "oldest supported is sm_75")]
    {
        let output = fails(project.run().env("WARPSMITH_ARCH", arch));
        assert_has(&output, &["in WARPSMITH_ARCH", arch, message]);
    }
    for (variable, value, phrases) in [
        ("WARPSMITH_ARCH", "sm_80,sm_101", ["has no sm_101", "choose from sm_75, "]),
        ("WARPSMITH_LIBLLVM", "libLLVM.so", ["WARPSMITH_LIBLLVM is", "absolute path"]),
        ("WARPSMITH_RUST", "newest", ["WARPSMITH_RUST is `newest`", "`host`"]),
        ("WARPSMITH_RUST", "1.95.77", ["Rust 1.95.77, which is not installed", "warpsmith setup"]),
    ] {
        assert_has(&fails(project.run().env(variable, value)), &phrases);
    }
    let output = fails(project.run().env("WARPSMITH_HOME", "relative"));
    assert_has(&output, &["set WARPSMITH_HOME to an absolute"]);

    project.set_builder(r#"new("colonels")"#);
    assert_has(&fails(&mut project.run()), &["no kernel crate at `colonels`"]);
    project.set_builder(r#"dependency("colonels")"#);
    assert_has(&fails(&mut project.run()), &["does not depend on a package named `colonels`"]);
}

#[test]
#[ignore = "compiles the builder"]
fn a_missing_piece_names_the_set_up_command() {
    let project = Project::new("bare", "");
    let home = project.root.join("empty");
    let compiler = Compiler::find().unwrap();
    let outside_cache = |piece: Piece| {
        let entry = piece.cache_entry(&compiler).unwrap();
        piece.find(&compiler).unwrap().is_some_and(|path| !path.starts_with(entry))
    };
    let doctor = project.warpsmith(&["doctor"]).env("WARPSMITH_HOME", &home).output().unwrap();
    assert!(!doctor.status.success());
    assert_has(&String::from_utf8_lossy(&doctor.stdout), &["FAULT", "`cargo warpsmith setup`"]);

    // A machine with a CUDA toolkit and rust-src lacks nothing, whatever its cache holds.
    if ![Piece::RustSource, Piece::Libdevice, Piece::Ptxas].into_iter().all(outside_cache) {
        let output = fails(project.run().env("WARPSMITH_HOME", &home));
        assert_has(&output, &["is not installed; run `cargo warpsmith setup`"]);
    }
}

#[test]
fn a_damaged_or_old_piece_is_not_used() {
    let (project, compiler) = (Project::empty("damaged"), Compiler::find().unwrap());
    for piece in [Piece::Libdevice, Piece::Ptxas] {
        let whole = piece.require(&compiler).unwrap();
        let script = "head -c 300000 \"$0\" > cut && chmod +x cut";
        succeeds(&mut project.command("sh", &["-c", script, whole.to_str().unwrap()]));
        assert_has(&piece.check(&project.root.join("cut")).unwrap_err(), &["damaged"]);
    }
    let old = project.script("ptxas", "echo Cuda compilation tools, release 11.8, V11.8.89");
    assert_has(&Piece::Ptxas.check(&old).unwrap_err(), &["CUDA 11.8", "oldest that works is 12.0"]);
}

#[test]
fn an_old_compiler_gets_one_message() {
    let project = Project::empty("old");
    let rustc = project.script("rustc", "echo release: 1.80.1");
    let output = fails(project.warpsmith(&["setup"]).env("RUSTC", rustc));
    assert_has(&output, &["or later, but rustc is 1.80.1; run `rustup update`"]);
    assert_eq!(output.lines().count(), 1);
}

#[test]
fn beside_a_newer_compiler_rustup_is_asked_for_a_tested_one() {
    let project = Project::empty("newer");
    let rustc = project.script("rustc", "echo release: 1.200.0");
    project.script("rustup", "echo \"asked: $*\"; exit 1");
    let run = |command| {
        let mut tool = project.warpsmith(&[command]);
        fails(
            tool.env("RUSTC", &rustc)
                .env("PATH", &project.root)
                .env("WARPSMITH_HOME", &project.root),
        )
    };
    assert_has(
        &run("doctor"),
        &["1.200.0 builds the host", "kernels by Rust 1.96.0, which is not"],
    );
    assert_has(&run("setup"), &["asked: toolchain install 1.96.0", "WARPSMITH_RUST=host"]);
}
