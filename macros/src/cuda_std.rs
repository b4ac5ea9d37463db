//! The attributes of `cuda_std`, which `warpsmith-cuda-std` exports.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{FnArg, GenericParam, Ident, ItemFn, ItemStatic, ReturnType, StaticMutability};

use crate::support::{Errors, Rename, dependency};

fn private() -> TokenStream {
    let root = dependency("warpsmith-cuda-std").unwrap_or_else(|| quote!(::cuda_std));
    quote!(#root::__private)
}

/// Leaves the function as it is, and for the GPU adds a record with an entry that calls it.
pub fn kernel(function: ItemFn) -> syn::Result<TokenStream> {
    validate(&function.sig)?;
    let (private, signature) = (private(), &function.sig);
    let (name, name_text) = (&signature.ident, signature.ident.unraw().to_string());
    let own: Vec<_> = signature.generics.lifetimes().map(|param| param.lifetime.clone()).collect();
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed.clone()),
        FnArg::Receiver(_) => None,
    });
    let (names, types): (Vec<_>, Vec<_>) = typed
        .map(|mut typed| {
            Rename { lifetimes: &own, to: "'_" }.visit_type_mut(&mut typed.ty);
            (typed.pat.to_token_stream().to_string(), typed.ty)
        })
        .unzip();
    let checks =
        types.iter().map(|ty| quote_spanned!(ty.span()=> #private::require_copy::<#ty>();));
    let (indices, args) = (0..types.len(), Ident::new("args", Span::mixed_site()));
    let inline = (function.attrs.iter().all(|attribute| !attribute.path().is_ident("inline")))
        .then(|| quote!(#[cfg_attr(target_arch = "nvptx64", inline(always))]));
    Ok(quote! {
        #inline
        #[allow(dead_code)]
        #function

        const _: () = { #(#checks)* };

        #[cfg(target_arch = "nvptx64")]
        const _: () = {
            use #private::Otherwise as _;

            #[inline(always)]
            unsafe extern "C" fn __entry(#args: *const *const u8) {
                unsafe { #name(#(#private::argument::<#types>(#args, #indices)),*) }
            }

            const __PARAMS: &[#private::ParamInfo] = &[#(#private::param::<#types>(
                #names,
                #private::Type::<#types>::IS_POINTER,
                #private::Type::<#types>::IS_READ_ONLY,
            )),*];

            #[used]
            #[unsafe(link_section = ".warpsmith.kernels")]
            static __RECORD: &#private::KernelRecord = &#private::record(
                __entry,
                #name_text,
                ::core::concat!(::core::module_path!(), "::", #name_text),
                __PARAMS,
            );
        };
    })
}

fn validate(signature: &syn::Signature) -> syn::Result<()> {
    let mut errors = Errors::default();
    if signature.unsafety.is_none() {
        errors.add(
            signature.fn_token,
            "nothing checks this kernel's launch, so write `unsafe fn`; for a safe kernel, use \
             the `#[kernel]` of `warpsmith-device`",
        );
    }
    if let Some(token) = signature.asyncness {
        errors.add(token, "a kernel cannot be `async`");
    }
    if let ReturnType::Type(_, ty) = &signature.output {
        errors.add(ty, "a kernel returns nothing; write its results through a pointer");
    }
    if let Some(receiver) = signature.receiver() {
        errors.add(receiver, "a kernel cannot be a method; make it a free function");
    }
    let parameters = signature.generics.params.iter();
    for generic in parameters.filter(|param| !matches!(param, GenericParam::Lifetime(_))) {
        errors.add(
            generic,
            "an entry has one name, so it cannot be generic; call a generic function",
        );
    }
    errors.finish()
}

pub fn gpu_only(function: ItemFn) -> syn::Result<TokenStream> {
    let ItemFn { attrs, vis, sig, .. } = &function;
    let message = format!("`{}` exists only on the GPU", sig.ident.unraw());
    Ok(quote! {
        #[cfg(target_arch = "nvptx64")]
        #function

        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(unused_variables, unused_mut)]
        #(#attrs)*
        #vis #sig {
            ::core::panic!(#message)
        }
    })
}

pub fn address_space(space: Ident, item: ItemStatic) -> syn::Result<TokenStream> {
    let section = match space.to_string().as_str() {
        "global" => return Ok(item.into_token_stream()),
        name @ ("shared" | "constant") => format!(".warpsmith.{name}"),
        "local" => {
            let message = "a static cannot be local to a thread; use a `let`";
            return Err(syn::Error::new_spanned(space, message));
        }
        _ => {
            let message = "unknown address space; write `global`, `shared` or `constant`";
            return Err(syn::Error::new_spanned(space, message));
        }
    };
    let (private, ty) = (private(), &item.ty);
    let check = (space == "constant" && matches!(item.mutability, StaticMutability::None))
        .then(|| quote!(#[cfg(target_arch = "nvptx64")] const _: () = #private::require_no_cell::<#ty>();));
    Ok(quote! {
        #[cfg_attr(target_arch = "nvptx64", unsafe(link_section = #section))]
        #item
        #check
    })
}

pub fn externally_visible(function: ItemFn) -> syn::Result<TokenStream> {
    let names_it = |attribute: &syn::Attribute| {
        let text = attribute.meta.to_token_stream().to_string();
        !attribute.path().is_ident("doc")
            && (text.contains("no_mangle") || text.contains("export_name"))
    };
    if !function.attrs.iter().any(names_it) {
        let message =
            "others could not name this function; add `#[unsafe(no_mangle)]` below this line";
        return Err(syn::Error::new_spanned(&function.sig.ident, message));
    }
    Ok(quote! {
        #[cfg_attr(target_arch = "nvptx64", unsafe(link_section = ".warpsmith.keep"))]
        #function
    })
}
