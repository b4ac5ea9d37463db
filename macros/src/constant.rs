//! `#[constant]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemStatic, StaticMutability};

use crate::support::device_crate;

pub fn expand(item: ItemStatic) -> syn::Result<TokenStream> {
    if let StaticMutability::Mut(token) = item.mutability {
        let message =
            "constant memory cannot change: remove `mut`, or take a `Constant<T>` parameter";
        return Err(syn::Error::new_spanned(token, message));
    }
    let (device, ty) = (device_crate(), &item.ty);
    Ok(quote! {
        #[cfg_attr(target_arch = "nvptx64", unsafe(link_section = ".warpsmith.constant"))]
        #item
        const _: u64 = <#ty as #device::Plain>::LAYOUT;
    })
}
