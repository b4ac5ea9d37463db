//! The part of `include_kernels!` that finds the image. The builder's `refresh` is its other half.

use std::env;
use std::process::Command;

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;

pub fn expand(name: LitStr) -> syn::Result<TokenStream> {
    let fail = |message: String| syn::Error::new(name.span(), message);
    let image = env::var(format!("WARPSMITH_IMAGE_{}", name.value())).map_err(|_| {
        fail(format!(
            "no kernels of this name were built: this package's build.rs must call \
             `warpsmith_builder::CudaBuilder::new({:?}).build()`",
            name.value()
        ))
    })?;
    // A build for documentation alone has an empty image, and no builder.
    let Ok(builder) = env::var("WARPSMITH_BUILDER") else {
        return Ok(quote!(::core::include_bytes!(#image)));
    };

    let mut command = Command::new(&builder);
    // rustc does not pass on the pipes that this variable names.
    let output = command.env("WARPSMITH_REFRESH", image).env_remove("CARGO_MAKEFLAGS").output();
    let output = output.map_err(|error| fail(format!("cannot run `{builder}`: {error}")))?;
    let reply = String::from_utf8_lossy(&output.stdout);
    let values = |key| reply.lines().filter_map(move |line| line.strip_prefix(key));
    let Some(image) = values("image=").next() else {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(fail(format!("cannot build the kernels for this program:\n{errors}")));
    };
    // Naming an input has cargo compile this crate again when it changes.
    let (files, variables) = (values("file="), values("variable="));
    Ok(quote!({
        #(const _: &[u8] = ::core::include_bytes!(#files);)*
        #(const _: ::core::option::Option<&str> = ::core::option_env!(#variables);)*
        ::core::include_bytes!(#image)
    }))
}
