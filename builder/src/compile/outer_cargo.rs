//! The cargo that runs this build: where it runs, and what it was told.
//!
//! cargo tells a build script neither. Yet its arguments decide the features of every crate, and
//! its folder is a downloaded package's only way to the user's lock file and vendored sources.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

use lexopt::Arg::{Long, Short, Value};
use lexopt::{Parser, ValueExt};

use super::ancestors::{Process, ancestors};
use crate::error::{Error, Result};
use crate::process;

/// Options that choose what is built. Those in the second list take a value.
const CHOICES: [&[&str]; 2] = [
    &[
        "workspace",
        "all",
        "all-features",
        "no-default-features",
        "lib",
        "bins",
        "examples",
        "tests",
        "benches",
        "all-targets",
    ],
    &["package", "exclude", "features", "target", "bin", "example", "test", "bench"],
];

pub struct OuterCargo {
    /// Tells this run of cargo from every other.
    pub run: String,
    pub dir: PathBuf,
    words: Vec<String>,
}

/// What matters here in cargo's arguments.
#[derive(Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Arguments {
    /// `build` or `test`, whichever resolves features as the command does. It is absent for one
    /// like `install`, which does not build in a workspace.
    #[serde(skip)]
    pub like: Option<&'static str>,
    /// The options that choose packages, targets, features and the profile.
    pub choices: Vec<String>,
    /// The options that decide where crates come from.
    pub sources: Vec<String>,
    pub manifest_path: Option<PathBuf>,
    pub ignores_lock: bool,
    /// Whether the command makes no program, as `check`, `clippy` and `doc` do not.
    pub only_checks: bool,
}

impl OuterCargo {
    /// The nearest cargo among those of this process's ancestors that it may look at.
    pub fn find() -> Result<Option<Self>> {
        let named = env::var_os("CARGO").map(PathBuf::from);
        let is_cargo = |program: PathBuf| {
            program.ends_with("cargo") || program.ends_with("cargo.exe") || Some(program) == named
        };
        let mut all = ancestors();
        let found = all.find(|(_, it)| it.words.first().is_some_and(|word| is_cargo(word.into())));
        let Some((id, Process { start, words, dir, .. })) = found else { return Ok(None) };
        let dir = dir.ok_or_else(|| {
            Error::Setting(format!("cannot tell in which folder cargo (process {id}) runs"))
        })?;
        Ok(Some(Self { run: format!("{id} {start}"), dir, words: words[1..].into() }))
    }

    pub fn arguments(&self) -> Result<Arguments> {
        let alias = |name: &str| {
            let list = process::output(process::cargo().arg("--list").current_dir(&self.dir))?;
            let words = list.lines().find_map(|line| {
                line.trim().strip_prefix(name)?.strip_prefix(' ')?.trim().strip_prefix("alias: ")
            });
            Ok(words.map(|words| words.split_whitespace().map(String::from).collect()))
        };
        let mut arguments = parse(&self.words, alias)?;
        arguments.manifest_path = arguments.manifest_path.map(|path| self.dir.join(path));
        Ok(arguments)
    }
}

fn parse(
    words: &[String],
    alias: impl Fn(&str) -> Result<Option<Vec<String>>>,
) -> Result<Arguments> {
    let unreadable = |error| Error::Setting(format!("cannot read cargo's arguments: {error}"));
    let is_option =
        |word: Option<&OsStr>| word.is_none_or(|w| w.as_encoded_bytes().starts_with(b"-"));
    let own = words.iter().take_while(|word| *word != "--");
    let mut parser = Parser::from_args(own.clone());
    let (mut found, mut command) = (Arguments::default(), None);
    let (mut is_locked, mut profile) = (false, None);
    while let Some(argument) = parser.next().map_err(unreadable)? {
        let name = match argument {
            Value(word) if command.is_none() => {
                command = Some(word.string().map_err(unreadable)?);
                continue;
            }
            // What follows is for the program.
            Value(_) if command.as_deref() == Some("run") => break,
            Value(_) => continue,
            Short('p') => "package".to_owned(),
            Short('F') => "features".to_owned(),
            Short('r') => "release".to_owned(),
            Short(letter) => letter.to_string(),
            Long(name) => name.to_owned(),
        };
        // macOS does not show us an empty argument.
        if name == "features" && parser.try_raw_args().is_some_and(|rest| is_option(rest.peek())) {
            continue;
        }
        let mut value = || parser.value().and_then(ValueExt::string).map_err(unreadable);
        match name.as_str() {
            _ if CHOICES[0].contains(&&*name) => found.choices.push(format!("--{name}")),
            _ if CHOICES[1].contains(&&*name) => {
                found.choices.push(format!("--{name}={}", value()?));
            }
            "Z" => found.choices.push(format!("-Z{}", value()?)),
            "config" => found.sources.push(format!("--config={}", value()?)),
            "manifest-path" | "m" => found.manifest_path = Some(value()?.into()),
            "profile" => profile = Some(value()?),
            "release" => profile = Some(name),
            "C" | "j" | "jobs" | "color" | "target-dir" | "message-format" => drop(value()?),
            "offline" | "frozen" | "locked" => {
                is_locked |= name != "offline";
                found.sources.extend((name != "locked").then(|| "--offline".into()));
            }
            _ if name.len() > 1 => drop(parser.optional_value()),
            _ => {}
        }
    }
    found.sources.dedup();
    let command = command.unwrap_or_default();
    found.like = match command.as_str() {
        "test" | "bench" | "fix" => Some("test"),
        "check" | "rustc" if profile.as_deref() == Some("test") => Some("test"),
        "build" | "check" | "run" | "doc" | "rustc" | "rustdoc" => Some("build"),
        "install" | "package" | "publish" => None,
        _ => match (alias(&command)?, own.clone().position(|word| *word == command)) {
            (Some(meaning), Some(at)) => {
                return parse(&[&words[..at], &meaning, &words[at + 1..]].concat(), alias);
            }
            _ => None,
        },
    };
    found.only_checks = ["check", "doc", "fix", "rustdoc"].contains(&&*command);
    let profile = profile.or((command == "bench").then(|| "bench".into()));
    found
        .choices
        .extend(profile.filter(|_| found.like.is_some()).map(|it| format!("--profile={it}")));
    found.ignores_lock = command == "install" && !is_locked;
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Arguments {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(String::from));
        let alias = |name: &str| Ok((name == "go").then(|| words("run -qp app --")));
        parse(&words(line), alias).unwrap()
    }

    #[test]
    fn choices_are_read_in_every_spelling() {
        let found = parsed("--color never test -j4 -qpa --package b -F=k/x name --timings --lib");
        assert_eq!(found.like, Some("test"));
        assert_eq!(found.choices, ["--package=a", "--package=b", "--features=k/x", "--lib"]);
        let found = parsed("--config a=1 check --profile test --frozen --config=b=2");
        assert_eq!(found.like, Some("test"));
        assert_eq!(found.sources, ["--config=a=1", "--offline", "--config=b=2"]);
    }

    #[test]
    fn the_profile_is_a_choice() {
        for (line, profile) in [
            ("run -qr", "release"),
            ("test --release", "release"),
            ("build --profile=fast", "fast"),
            ("bench", "bench"),
            ("bench --profile dev", "dev"),
        ] {
            assert_eq!(parsed(line).choices, [format!("--profile={profile}")]);
        }
    }

    #[test]
    fn the_programs_own_arguments_are_not_cargos() {
        for line in ["go --features x", "run -p app -- --tests", "run -j 2 -p app input --tests"] {
            let choices = vec!["--package=app".into()];
            assert_eq!(parsed(line), Arguments { like: Some("build"), choices, ..<_>::default() });
        }
    }

    #[test]
    fn an_empty_list_of_features_may_be_missing() {
        assert_eq!(parsed("build --features --lib -F").choices, ["--lib"]);
    }

    #[test]
    fn only_an_unlocked_install_ignores_the_lock() {
        assert_eq!(parsed("install app"), Arguments { ignores_lock: true, ..<_>::default() });
        assert_eq!(parsed("install --locked app"), Arguments::default());
    }
}
