//! Asks the build script's program for an image. The builder's `requests` is the other half.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, Stdio};

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::LitStr;

use crate::origin;
use crate::support::device_crate;

/// The bytes for `include_kernels!`.
pub fn image(name: LitStr) -> syn::Result<TokenStream> {
    let image = env::var(format!("WARPSMITH_IMAGE_{}", name.value())).map_err(|_| {
        let message = format!(
            "no kernels of this name were built: this package's build.rs must call \
             `warpsmith_builder::CudaBuilder::new({:?}).build()`",
            name.value()
        );
        syn::Error::new(name.span(), message)
    })?;
    // A build for documentation alone has an empty image, and no builder.
    if origin::only_checks() || env::var_os(PROGRAM).is_none() {
        return Ok(quote!(::core::include_bytes!(#image)));
    }
    Ok(ask("WARPSMITH_REFRESH", image.into(), &[], name.span())?.unwrap_or_default())
}

const PROGRAM: &str = "WARPSMITH_BUILDER";

/// Starts the program with `variable` set to `request`, and `lines` as its input. Gives an
/// expression for the bytes of the image that it names, if it names one.
pub fn ask(
    variable: &str,
    request: OsString,
    lines: &[String],
    span: Span,
) -> syn::Result<Option<TokenStream>> {
    let fail = |message: String| syn::Error::new(span, message);
    let program = env::var_os(PROGRAM).unwrap_or_default();
    let mut command = Command::new(&program);
    // rustc does not pass on the pipes that this variable names.
    command.env(variable, request).env_remove("CARGO_MAKEFLAGS");
    let output =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let output = output.and_then(|mut child| {
        child.stdin.take().expect("it is piped").write_all(lines.join("\n").as_bytes())?;
        child.wait_with_output()
    });
    let output =
        output.map_err(|error| fail(format!("cannot run `{}`: {error}", program.display())))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(fail(format!("cannot compile for the GPU:\n{}", errors.trim_end())));
    }
    let reply = String::from_utf8_lossy(&output.stdout);
    let values = |key| reply.lines().filter_map(move |line| line.strip_prefix(key));
    // A macro has no other way to warn.
    values("warning=").for_each(|warning| eprintln!("warning: {warning}"));
    if values("host-failed").next().is_some() {
        // This is raised only if rustc finds no error of its own, which it would say better.
        let message = format!("cannot find this crate's kernel instances:\n{errors}");
        return Ok(Some(quote!({
            fn fail<T>() {
                const { ::core::panic!("{}", #message) }
            }
            #[used]
            static FAIL: fn() = fail::<()>;
            &[]
        })));
    }
    // Naming an input has cargo compile this crate again when it changes.
    let (files, variables) = (values("file="), values("variable="));
    let retargeted = values("library=").zip(values("symbol=")).next().map(link_retargeted);
    Ok(values("image=").next().map(|image| {
        quote!({
            #retargeted
            #(const _: &[u8] = ::core::include_bytes!(#files);)*
            #(const _: ::core::option::Option<&str> = ::core::option_env!(#variables);)*
            ::core::include_bytes!(#image)
        })
    }))
}

/// Items that link an image's code for the CPU.
fn link_retargeted((library, symbol): (&str, &str)) -> TokenStream {
    let device = device_crate();
    quote! {
        #[link(name = #library, kind = "static", modifiers = "+verbatim")]
        unsafe extern "C" {
            #[link_name = #symbol]
            static TABLE: #device::launch::linked::Table;
        }
        static RETARGETED: #device::launch::linked::Linked =
            unsafe { #device::launch::linked::Linked::retargeted(&TABLE) };
        #device::__link_image!(::core::option::Option::Some(&RETARGETED));
    }
}
