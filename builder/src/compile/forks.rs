//! Finds the crates that have other code on the host than on the GPU, by no choice of the user's.
//!
//! Most give the same answers either way, and nothing can tell which. So none is refused: the CPU runs
//! the GPU's code of the kernels that use one.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use warpsmith_image::Fork;

use super::cargo::Built;
use super::difference::on_gpu;
use super::maths::is_maths;
use super::tokens::{first_item, group, is, is_block, marks_test, past_attributes};
use super::{Inputs, Job, Package};
use crate::error::Result;
use crate::{cfg, files};

/// Warpsmith's own packages, and those whose results its tests compare on each device.
const TRUSTED: [&str; 9] = [
    "warpsmith",
    "warpsmith-cuda-std",
    "warpsmith-device",
    "warpsmith-image",
    "warpsmith-kernels",
    "warpsmith-macros",
    "bytemuck",
    "half",
    "libm",
];

/// The one exception: on some processors, this function of `half` rounds in two steps.
pub const HALF_FORK: &str = "f64_to_f16";

/// The values that each name has on some host. Any machine then finds the same forks.
const HOSTS: [(&str, &[&str]); 10] = [
    ("target_arch", &["x86_64", "aarch64"]),
    ("target_os", &["linux", "windows", "macos", "android"]),
    ("target_family", &["unix", "windows"]),
    ("target_vendor", &["unknown", "pc", "apple"]),
    ("target_env", &["", "gnu", "musl", "msvc"]),
    ("panic", &["unwind", "abort"]),
    ("target_endian", &["little"]),
    ("target_pointer_width", &["64"]),
    ("target_abi", &[""]),
    ("target_has_atomic", &["8", "16", "32", "64", "ptr"]),
];

const IN_MACROS: [&str; 6] =
    ["target_arch", "target_feature", "target_os", "target_family", "(unix)", "(windows)"];

/// A condition that has one of these is written for the GPU, and so is meant to differ.
const FOR_GPUS: [&str; 4] = ["\"cuda\"", "\"nvptx64\"", "\"nvidia\"", "\"compute_"];

pub fn is_trusted(package: &Package) -> bool {
    TRUSTED.contains(&&*package.name)
}

/// `host_cfgs` are those that each build script sets for the host.
pub fn find(
    job: &Job,
    built: &Built,
    host_cfgs: &BTreeMap<Package, BTreeSet<String>>,
) -> Result<BTreeMap<Package, Fork>> {
    let mut forks = BTreeMap::new();
    let counts = |package: &Package| !is_trusted(package) && !job.may_differ(package, "forks");
    for (package, gpu) in built.crates.iter().filter(|it| counts(it.0)) {
        let Some(host) = job.host.crates.get(package) else { continue };
        let sides = Sides::of(job, built, package, &host.features, host_cfgs.get(package));
        let found = first(package, &gpu.inputs, |source| sides.first_in(source))?;
        forks.extend(found.map(|fork| (package.clone(), fork)));
    }
    // What a macro writes is in no file, so any word of a target counts.
    for (package, read) in built.macros.iter().filter(|it| counts(it.0)) {
        let names_target = |line: &str| {
            let code = line.split("//").next().unwrap_or_default();
            IN_MACROS.iter().any(|word| code.contains(word))
        };
        let found = first(package, read, |source| line_where(source, names_target))?;
        forks.extend(found.map(|fork| (package.clone(), fork)));
    }
    let others = built.crates.iter().filter(|it| !is_trusted(it.0));
    let mut sources = others.flat_map(|it| it.1.inputs.rust_files()).flat_map(files::read);
    for (package, half) in built.crates.iter().filter(|it| it.0.name == "half") {
        if !job.may_differ(package, "forks") && sources.any(|text| text.contains("from_f64")) {
            let declares = |line: &str| line.contains(&format!("fn {HALF_FORK}("));
            let found = first(package, &half.inputs, |source| line_where(source, declares))?;
            forks.extend(found.map(|fork| (package.clone(), fork)));
        }
    }
    Ok(forks)
}

fn line_where(source: &str, holds: impl Fn(&str) -> bool) -> Option<usize> {
    Some(source.lines().position(holds)? + 1)
}

/// The first fork whose line `find` gives for one of a package's files.
fn first(
    package: &Package,
    read: &Inputs,
    find: impl Fn(&str) -> Option<usize>,
) -> Result<Option<Fork>> {
    for file in read.rust_files() {
        if let Some(line) = find(&files::read(file)?) {
            let depth = file.iter().rev().position(|part| part == "src").unwrap_or(0);
            let parts = Vec::from_iter(file.iter().map(|part| part.to_string_lossy()));
            let place = format!("{}:{line}", parts[parts.len() - 1 - depth..].join("/"));
            return Ok(Some(Fork { package: package.name.clone(), place }));
        }
    }
    Ok(None)
}

/// The `cfg`s of one crate, without those of the target.
struct Sides {
    host: BTreeSet<String>,
    gpu: BTreeSet<String>,
    /// Those of one side alone that make a fork.
    differing: BTreeSet<String>,
}

impl Sides {
    /// The host has these `features` and `script` for the package.
    fn of(
        job: &Job,
        built: &Built,
        package: &Package,
        features: &BTreeSet<String>,
        script: Option<&BTreeSet<String>>,
    ) -> Self {
        let shared = job.invocation.script.as_ref().map_or(&[][..], |script| &script.cfgs);
        let set = |features: &BTreeSet<String>, script: Option<&BTreeSet<String>>| {
            let own =
                shared.iter().chain(script.into_iter().flatten()).map(|it| it.replace(' ', ""));
            BTreeSet::from_iter(own.chain(features.iter().map(|name| format!("feature={name:?}"))))
        };
        let own = &built.crates[package].features;
        let output = built.scripts.iter().find(|it| it.package_id == *package);
        let (host, gpu) = (set(features, script), set(own, output.map(|it| &it.cfgs)));
        // What a feature swaps is refused, but for the crate's own maths.
        let counts = |cfg: &&String| match cfg.strip_prefix("feature=") {
            Some(name) => {
                own.iter().any(|it| is_maths(it))
                    && !job.may_differ(package, name.trim_matches('"'))
            }
            None => {
                let name = cfg.split('=').next().unwrap_or(cfg);
                !job.may_differ(package, name) && !job.exceptions.iter().any(|it| it == name)
            }
        };
        let differing = host.symmetric_difference(&gpu).filter(counts).cloned().collect();
        Self { host, gpu, differing }
    }

    /// The line of the first condition in `source` that makes a fork.
    fn first_in(&self, source: &str) -> Option<usize> {
        let own = self.differing.iter().filter_map(|it| it.rsplit('=').next());
        let mut words =
            ["target_", "unix", "windows", "\"unwind", "\"abort"].into_iter().chain(own);
        words.any(|word| source.contains(word)).then(|| self.first(source.parse().ok()?))?
    }

    fn first(&self, tokens: TokenStream) -> Option<usize> {
        let (tokens, mut at) = (Vec::from_iter(tokens), 0);
        while let rest @ [token, ..] = &tokens[at..] {
            if conditions(rest).iter().any(|it| self.differs(it)) {
                return Some(token.span().start().line);
            }
            at += match rest {
                [_, attribute, after @ ..] if self.leaves_out(attribute) => {
                    // The later branches of a `cfg_if!` are not this one's.
                    let is_branch = after.first().is_some_and(is_block);
                    let code = past_attributes(after);
                    let item = first_item(code).split(|it| is(it, ",")).next().unwrap_or_default();
                    2 + after.len() - code.len() + if is_branch { 1 } else { item.len() }
                }
                [TokenTree::Group(inner), ..] if let Some(line) = self.first(inner.stream()) => {
                    return Some(line);
                }
                _ => 1,
            };
        }
        None
    }

    /// Whether `token` is the brackets of an attribute that keeps its item from the GPU.
    fn leaves_out(&self, token: &TokenTree) -> bool {
        let brackets = group(token).filter(|it| it.delimiter() == Delimiter::Bracket);
        match &Vec::from_iter(brackets.into_iter().flat_map(|it| it.stream()))[..] {
            [name, TokenTree::Group(condition)] if is(name, "cfg") => {
                let condition = Vec::from_iter(condition.stream());
                self.value(&condition, true) == Some(false) && !self.differs(&condition)
            }
            _ => marks_test(token),
        }
    }

    fn differs(&self, condition: &[TokenTree]) -> bool {
        let (is_meant, has_cause) = (std::cell::Cell::new(false), std::cell::Cell::new(false));
        cfg::value(condition, &|test| {
            let text = text(test);
            let is_fact = !text.starts_with("feature=")
                && !self.host.contains(&text)
                && !self.gpu.contains(&text);
            is_meant.set(is_meant.get() || is_fact && FOR_GPUS.iter().any(|it| text.contains(it)));
            has_cause.set(
                has_cause.get()
                    || self.differing.contains(&text)
                    || is_fact && self.test(test, false) != self.test(test, true),
            );
            None
        });
        let [host, gpu] = [false, true].map(|is_gpu| self.value(condition, is_gpu));
        has_cause.get() && !is_meant.get() && (host.is_none() || host != gpu)
    }

    fn value(&self, condition: &[TokenTree], is_gpu: bool) -> Option<bool> {
        cfg::each(condition, &|test| self.test(test, is_gpu)).first().copied().flatten()
    }

    /// `None` if hosts or profiles differ in it.
    fn test(&self, test: &[TokenTree], is_gpu: bool) -> Option<bool> {
        let text = text(test);
        let (name, value) = text.split_once('=').unwrap_or((&text, ""));
        let on_hosts = HOSTS.iter().find(|it| it.0 == name).map(|it| it.1);
        match (name, on_hosts) {
            ("true", _) => Some(true),
            ("debug_assertions", _) => None,
            _ if name.starts_with('$') => None,
            ("target_has_atomic", Some(values)) => Some(values.contains(&value.trim_matches('"'))),
            ("panic", _) if is_gpu => Some(value == "\"abort\""),
            ("unix" | "windows" | "target_feature", _) | (_, Some(_)) if is_gpu => on_gpu(test),
            ("unix" | "windows" | "target_feature", _) => None,
            (_, Some(values)) if values.contains(&value.trim_matches('"')) => {
                (values.len() == 1).then_some(true)
            }
            _ => Some(if is_gpu { &self.gpu } else { &self.host }.contains(&text)),
        }
    }
}

fn text(tokens: &[TokenTree]) -> String {
    tokens.iter().map(ToString::to_string).collect()
}

/// The conditions of the attribute that `tokens` start with. For a macro's call, each part of its input
/// may be one, as in `cfg!` and `cfg_select!`.
fn conditions(tokens: &[TokenTree]) -> Vec<Vec<TokenTree>> {
    const IDLE: [&str; 9] =
        ["allow", "expect", "warn", "deny", "forbid", "doc", "inline", "feature", "must_use"];
    match tokens {
        [TokenTree::Ident(_), bang, TokenTree::Group(input), ..] if is(bang, "!") => {
            let input = Vec::from_iter(input.stream());
            let parts = input.split(|it| is(it, ",") || is(it, ";") || is(it, ">") || is_block(it));
            // That is what the split leaves of an arrow.
            let parts = parts
                .map(|part| part.split_last().filter(|it| is(it.0, "=")).map_or(part, |it| it.1));
            parts.map(<[_]>::to_vec).collect()
        }
        [name, TokenTree::Group(arguments), ..] if is(name, "cfg") || is(name, "cfg_attr") => {
            let arguments = Vec::from_iter(arguments.stream());
            let mut parts = arguments.split(|it| is(it, ","));
            let condition = parts.next().map(<[_]>::to_vec);
            // Lints and the like change no code.
            let is_idle = |part: &[TokenTree]| {
                part.first().is_none_or(|word| IDLE.iter().any(|it| is(word, it)))
            };
            Vec::from_iter(condition.filter(|_| is(name, "cfg") || !parts.all(is_idle)))
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_fork(source: &str) -> bool {
        let set = |cfgs: &[&str]| BTreeSet::from_iter(cfgs.iter().map(|it| it.replace('\'', "\"")));
        let sides = Sides {
            host: set(&["feature='std'", "feature='scalar'", "feature='real'", "backend='simd'"]),
            gpu: set(&["feature='scalar'", "backend='serial'"]),
            differing: set(&["feature='real'", "backend='simd'", "backend='serial'"]),
        };
        sides.first_in(&source.replace('\'', "\"")).is_some()
    }

    #[test]
    fn each_way_to_choose_by_the_processor_is_a_fork() {
        for source in [
            "#[cfg(target_arch = 'x86_64')] fn f() {}",
            "#[cfg(not(target_arch = 'aarch64'))] mod soft;",
            "#![cfg(unix)]",
            "const N: usize = if cfg!(target_feature = 'avx2') { 8 } else { 1 };",
            "fn f() { #[cfg(all(feature = 'std', any(unix, windows)))] return 1; 2 }",
            "#[cfg_attr(target_os = 'linux', path = 'linux.rs')] mod imp;",
            "#[cfg_attr(target_vendor = 'apple', inline, repr(align(16)))] struct A;",
            "cfg_if! { if #[cfg(miri)] { a!(); } else if #[cfg(target_env = 'gnu')] { b!(); } }",
            "cfg_select! { miri => { a!(); } target_family = 'unix' => 1, _ => 2 }",
            "macro_rules! m { () => { ::core::cfg!(panic='unwind') } }",
            "macro_rules! pick { ($c:meta) => { #[cfg($c)] fn f() {} } } pick!(any(unix, miri));",
            "#[cfg(backend = 'serial')] mod serial;",
            "#[cfg(feature = 'real')] fn f() {}",
            "#[cfg(all(debug_assertions, unix))] fn f() {}",
            "#[cfg(test)] mod tests {} #[cfg(unix)] fn f() {}",
            "struct A { #[cfg(miri)] a: u8, #[cfg(unix)] b: u8 }",
            "#[cfg(feature = 'cuda')] fn f() {} #[cfg(any(feature = 'cuda', unix))] fn g() {}",
        ] {
            assert!(is_fork(source), "{source}");
        }
    }

    #[test]
    fn what_is_the_same_or_meant_is_none() {
        for source in [
            "#[cfg(all(target_feature = 'sse2', not(feature = 'scalar')))] mod sse2;",
            "#[cfg(any(feature = 'scalar', not(target_arch = 'x86_64')))] mod scalar;",
            "#[cfg(any(target_arch = 'wasm32', target_os = 'none', target_endian = 'big'))] fn f() {}",
            "#[cfg(all(target_pointer_width = '64', target_has_atomic = 'ptr'))] fn f() {}",
            "#[cfg(target_os = 'cuda')] fn f() {} #[cfg(not(target_arch = 'nvptx64'))] fn f() {}",
            "#[cfg(target_feature = 'compute_80')] fn f() {}",
            "#[cfg(not(target_os = 'cuda'))] mod host { #[cfg(unix)] fn f() {} }",
            "#[cfg(feature = 'std')] #[cfg(unix)] impl A {}",
            "#[cfg(test)] mod tests { #[cfg(unix)] fn f() {} }",
            "#[cfg(all(docsrs, unix))] fn f() {}",
            "#![cfg_attr(unix, allow(dead_code))] // #[cfg(unix)]",
            "fn f() { if cfg!(debug_assertions) { unix() } }",
        ] {
            assert!(!is_fork(source), "{source}");
        }
    }
}
