use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, ItemFn, Visibility};

use super::options::Options;
use super::signature::{Param, Signature};
use crate::origin;
use crate::support::{device_crate, fingerprint, phantom};

/// On the host the kernel's name is its wrapper. On the GPU it gives the record of an instance.
/// The body and the `Kernel` type are nested in either, so they take up no name.
pub fn emit(mut body: ItemFn, options: &Options) -> TokenStream {
    let device = device_crate();
    let vis = std::mem::replace(&mut body.vis, Visibility::Inherited);
    let is_outer = |attribute: &mut syn::Attribute| {
        ["doc", "deprecated"].iter().any(|n| attribute.path().is_ident(n))
    };
    let outer: Vec<_> = body.attrs.extract_if(.., is_outer).collect();
    let signature = Signature::new(&mut body.sig, &device);
    let nested = nested(&body, &signature, options, &device);

    let (name, unsafety) = (&body.sig.ident, body.sig.unsafety);
    let (generics, arguments, bounds) = signature.generics.split_for_impl();
    let parameters = &signature.generics.params;
    let names: Vec<_> = signature.params.iter().map(|param| &param.name).collect();
    let types: Vec<_> = signature.params.iter().map(|param| static_type(param, &device)).collect();
    let call = Ident::new("call", Span::mixed_site());
    let instance = parameters
        .is_empty()
        .then(|| quote!(#[cfg(target_arch = "nvptx64")] #device::instantiate!(#name);));
    quote! {
        #[cfg(not(target_arch = "nvptx64"))]
        #(#outer)*
        #[inline]
        #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
        #vis #unsafety fn #name<'call, #parameters>(
            #(#names: impl #device::Arg<'call, #types>),*
        ) -> #device::Call<'call> #bounds {
            // In a block of its own, the body hides no parameter that has its name.
            #[allow(unused_mut)]
            let mut #call = {
                #nested
                unsafe { #device::Call::new::<__Kernel #arguments>() }
            };
            #(unsafe { #device::Arg::<#types>::bind(#names, &mut #call) };)*
            #call
        }

        #[cfg(target_arch = "nvptx64")]
        #[doc(hidden)]
        #[allow(dead_code)]
        #vis const fn #name #generics() -> #device::__private::Instance #bounds {
            #nested
            #device::__private::record::<__Kernel #arguments>()
        }

        #instance
    }
}

fn static_type(Param { ty, .. }: &Param, device: &TokenStream) -> TokenStream {
    quote!(#device::__private::Static<fn(&'static ()) -> #ty>)
}

fn nested(
    body: &ItemFn,
    signature: &Signature,
    options: &Options,
    device: &TokenStream,
) -> TokenStream {
    let private = quote!(#device::__private);
    let Signature { generics, params, body_arguments } = signature;
    let name = &body.sig.ident;
    let (name_text, fingerprint) =
        (name.unraw().to_string(), if origin::is_copy() { 0 } else { fingerprint(body) });
    let (impl_generics, arguments, bounds) = generics.split_for_impl();
    let (phantom, package, cfgs) = (phantom(generics), origin::package(), origin::cfgs());
    let [args, position, f] = ["args", "position", "f"].map(|n| Ident::new(n, Span::mixed_site()));

    let safety = if body.sig.unsafety.is_some() { quote!(Unsafe) } else { quote!(Safe) };
    // Each type is named, so that the body cannot take another than `PARAMS` describes; but its
    // lifetimes are inferred, so that the borrow checker ties them to the thread.
    let slots = params
        .iter()
        .map(|Param { borrowed, .. }| quote!(<#borrowed as #private::Slot<'_, #private::#safety>>));
    let slots: Vec<_> = slots.collect();
    let is_generic = !generics.params.is_empty();
    let (checks, options) =
        (options.checks(&private, is_generic), options.emit(&private, is_generic, &slots));
    let indices: Vec<_> = (0..params.len()).map(syn::Index::from).collect();
    let names = params.iter().map(|param| param.name.unraw().to_string());
    let values = params.iter().zip(&slots).zip(&indices).map(|((param, slot), index)| {
        let value = quote!(#slot::take(#args, #index, #position));
        param.closure.as_ref().map_or(value.clone(), |closure| closure.adapt(device, value))
    });
    let copies: Vec<_> =
        (0..params.len()).map(|i| format_ident!("copy{i}", span = Span::mixed_site())).collect();
    let with_copies = slots.iter().zip(&indices).zip(&copies).fold(
        quote!(#f(#private::Args::new([#(#copies),*].as_ptr()))),
        |inner, ((slot, index), copy)| {
            quote!(#slot::with_copy(#args, #index, #[inline(always)] move |#copy| #inner))
        },
    );
    let inline =
        quote!(#[cfg_attr(any(target_arch = "nvptx64", not(debug_assertions)), inline(always))]);
    let is_undecided = body.attrs.iter().all(|attribute| !attribute.path().is_ident("inline"));
    let inline_body = is_undecided.then_some(&inline);
    quote! {
        #inline_body
        #[allow(clippy::inline_always)]
        #body
        #checks

        struct __Kernel #impl_generics(#phantom) #bounds;

        #[allow(unused_variables, unused_unsafe)]
        unsafe impl #impl_generics #private::Kernel for __Kernel #arguments #bounds {
            const NAME: &'static str = #name_text;
            const PACKAGE: &'static str = #package;
            const CFGS: &'static str = #cfgs;
            const PARAMS: &'static [#private::ParamInfo] = &[
                #(#private::ParamInfo { name: #private::Text::new(#names), ..#slots::INFO }),*
            ];
            const FINGERPRINT: u64 = #fingerprint;
            const OPTIONS: #private::KernelOptions = #options;

            #inline
            unsafe fn run(#args: #private::Args<'_>, #position: #private::ThreadPosition) {
                unsafe { #name::<#(#body_arguments),*>(#(#values),*) }
            }

            #inline
            #[allow(unused_mut)]
            unsafe fn is_lean(mut #args: *const u8, #position: #private::ThreadPosition) -> bool {
                true #(& unsafe { #slots::next_is_lean(&mut #args, #position) })*
            }

            #inline
            unsafe fn fits_exactly(#args: #private::Args<'_>, #position: #private::ThreadPosition) -> bool {
                true #(& unsafe { #slots::fits_exactly(#args, #indices, #position) })*
            }

            #inline
            unsafe fn with_copy(#args: #private::Args<'_>, #f: impl FnOnce(#private::Args<'_>)) {
                unsafe { #with_copies }
            }
        }
    }
}
