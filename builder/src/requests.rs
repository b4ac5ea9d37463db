//! The build script's program as others start it: the macros and the checker.
//!
//! The compiler cannot run in a macro, where it would share LLVM's options with rustc.

use std::path::{Path, PathBuf};
use std::{env, process};

use warpsmith_image::OnDemand;

use crate::compile::{BuildScript, Inputs};
use crate::error::{Error, IoContext, Result};
use crate::prebuilt::checker;
use crate::retarget::Library;
use crate::{inline, overflow, refresh};

/// Set by `include_kernels!`, to the image that the script made.
const REFRESH: &str = "WARPSMITH_REFRESH";
/// Set by a macro that marks GPU code, to the recipe of its package.
const INLINE: &str = "WARPSMITH_COMPILE_INLINE";

pub enum Reply {
    Nothing,
    /// With the inputs of it that cargo does not know yet.
    Image {
        path: PathBuf,
        inputs: Inputs,
        warnings: Vec<String>,
    },
    /// The crate does not compile for the host either.
    HostFailed(Error),
}

/// Tells the macros which program to start, and rustc where that puts its libraries.
pub fn announce_program(script: &BuildScript) -> Result<()> {
    println!("cargo::rustc-link-search=native={}", script.library_dir().display());
    let program = env::current_exe().context("find", "the running program")?;
    println!("cargo::rustc-env=WARPSMITH_BUILDER={}", program.display());
    // If the target folder moves, the script must run again.
    println!("cargo::rerun-if-changed={}", program.display());
    Ok(())
}

/// Runs before `main`, so that a request repeats nothing else that the user's script does.
#[used]
// SAFETY: the section holds pointers to C functions, whose arguments this one ignores.
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static SERVE: extern "C" fn() = serve;

extern "C" fn serve() {
    let mut requests = [OnDemand::VARIABLE, REFRESH, INLINE].into_iter();
    let Some((kind, path)) = requests.find_map(|name| Some((name, env::var_os(name)?))) else {
        return;
    };
    let path = Path::new(&path);
    // SAFETY: no other thread has been started yet.
    let reply = unsafe {
        env::remove_var(kind);
        match kind {
            REFRESH => refresh::follow(path),
            INLINE => inline::follow(path),
            _ if path.extension().is_some_and(|it| it == checker::EXTENSION) => {
                checker::make(path).map(|()| Reply::Nothing)
            }
            _ => overflow::make(path).map(|()| Reply::Nothing),
        }
    };
    let outcome = reply.map(Reply::print).inspect_err(|error| eprintln!("{error}"));
    process::exit(outcome.is_err().into());
}

impl Reply {
    fn print(self) {
        match self {
            Self::Nothing => {}
            Self::Image { path, inputs, warnings } => {
                println!("image={}", path.display());
                if let Some(Library { file, symbol }) = Library::of(&path) {
                    println!("library={file}\nsymbol={symbol}");
                }
                for file in inputs.files.iter().filter(|file| file.is_file()) {
                    println!("file={}", file.display());
                }
                inputs.variables.iter().for_each(|name| println!("variable={name}"));
                warnings.iter().for_each(|warning| println!("warning={warning}"));
            }
            Self::HostFailed(error) => {
                println!("host-failed");
                eprintln!("{error}");
            }
        }
    }
}
