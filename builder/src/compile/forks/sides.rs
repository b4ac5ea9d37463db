//! Finds a condition in a crate's source that has one value for the host and another for the GPU.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::cfg;
use crate::compile::difference::on_gpu;
use crate::compile::maths::is_maths;
use crate::compile::tokens::{first_item, group, is, is_block, marks_test, past_attributes};
use crate::compile::{Built, Job, Package};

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

/// A condition that has one of these is written for the GPU, and so is meant to differ.
const FOR_GPUS: [&str; 4] = ["\"cuda\"", "\"nvptx64\"", "\"nvidia\"", "\"compute_"];

/// The `cfg`s of one crate, without those of the target.
pub struct Sides {
    host: BTreeSet<String>,
    gpu: BTreeSet<String>,
    /// Those of one side alone that make a fork.
    differing: BTreeSet<String>,
}

impl Sides {
    /// The host has these `features` and `script` for the package.
    pub fn of(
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
    pub fn first_in(&self, source: &str) -> Option<usize> {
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
                [hash, attribute, after @ ..] if is(hash, "#") && self.leaves_out(attribute) => {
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
        let tests = cfg::tests(condition);
        let is_own = |text: &str| {
            text.starts_with("feature=") || self.host.contains(text) || self.gpu.contains(text)
        };
        let mut facts = tests.iter().filter(|test| !is_own(&text(test)));
        let is_meant = facts.clone().any(|test| FOR_GPUS.iter().any(|it| text(test).contains(it)));
        let has_cause = tests.iter().any(|test| self.differing.contains(&text(test)))
            || facts.any(|test| self.test(test, false) != self.test(test, true));
        let [host, gpu] = [false, true].map(|is_gpu| self.value(condition, is_gpu));
        has_cause && !is_meant && (host.is_none() || host != gpu)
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
