//! Links a kernel crate's image into a package that never calls `include_kernels!`.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

use crate::compile::{BuildScript, HostBuild};
use crate::error::{IoContext, Result};
use crate::files;
use crate::retarget::{self, Library};

/// The first source file of the package in `dir` that calls `include_kernels!`.
pub fn file_that_includes(dir: &Path) -> Option<PathBuf> {
    fn calls(tokens: TokenStream) -> bool {
        let tokens = Vec::from_iter(tokens);
        (0..tokens.len()).any(|at| match &tokens[at..] {
            [TokenTree::Ident(name), TokenTree::Punct(mark), ..] if mark.as_char() == '!' => {
                name == "include_kernels"
            }
            [TokenTree::Group(group), ..] => calls(group.stream()),
            _ => false,
        })
    }
    let is_ours = |entry: &walkdir::DirEntry| {
        let is_apart =
            ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|name| entry.path().join(name).exists());
        entry.depth() == 0 || !(is_apart || entry.file_name().as_encoded_bytes().starts_with(b"."))
    };
    // A package's data may be large, and its sources are nearly always here.
    for folder in ["src", "tests", "examples", "benches"].map(|name| dir.join(name)) {
        let entries =
            walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_ours);
        for path in entries.flatten().map(walkdir::DirEntry::into_path) {
            if path.extension().is_some_and(|kind| kind == "rs")
                && let Ok(text) = fs::read_to_string(&path)
                && text.contains("include_kernels")
                && text.parse().is_ok_and(calls)
            {
                return Some(path);
            }
        }
    }
    None
}

/// Has cargo run the script at every build.
pub fn rerun_always(script: &BuildScript) {
    println!("cargo::rerun-if-changed={}", script.out_dir.join("never written").display());
}

/// Has the package linked with an object that puts `image` where the runtime looks for images.
pub fn link(script: &BuildScript, host: &HostBuild, image: &Path) -> Result<()> {
    // cargo would not run the script for a change of these, and no macro is there to notice one.
    if host.has_features()? {
        rerun_always(script);
    }
    let section = match script.target.as_str() {
        target if target.contains("-windows") => ".CRT$XPZ_warpsmith_b",
        target if target.contains("-apple") => "__DATA,__warpsmith,regular,no_dead_strip",
        _ => "warpsmith_images",
    };
    let (source, name) = (image.with_extension("rs"), image.file_name().unwrap_or_default());
    let archive = script.library_dir().join(name).with_extension("rlib");
    let library = Library::of(image);
    let (declaration, table) = library.as_ref().map_or((String::new(), "None"), |it| {
        (format!("#[link_name = {:?}] safe static TABLE: u64;", it.symbol), "Some(&TABLE)")
    });
    // The layout is that of the device crate's `linked::Entry`.
    let text = format!(
        "#![no_std] // {:?}\nunsafe extern \"C\" {{ {declaration} }}\n\
         #[repr(C)] pub struct Linked(pub &'static [u8], pub Option<&'static u64>);\n\
         static LINKED: Linked = Linked(include_bytes!({image:?}), {table});\n\
         #[used] #[unsafe(link_section = {section:?})] static ENTRY: &Linked = &LINKED;\n",
        files::version(image)?
    );
    if !(files::holds(&source, &text) && archive.exists()) {
        let _ = fs::remove_file(&archive);
        fs::write(&source, text).context("write", &source)?;
        retarget::archive(script, &source, &archive)?;
    }
    let name = archive.file_name().unwrap_or_default().display();
    println!("cargo::rustc-link-lib=static:+whole-archive,+verbatim={name}");
    library.inspect(|it| println!("cargo::rustc-link-lib=static:+verbatim={}", it.file));
    Ok(())
}
