//! `#[closure]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, ItemFn, Pat, ReturnType, Type, parse_quote};

use crate::fn_bound::FnBound;
use crate::support::{device_crate, phantom};

pub fn expand(function: ItemFn) -> syn::Result<TokenStream> {
    let ItemFn { attrs, vis, sig, block } = &function;
    let returned = match &sig.output {
        ReturnType::Type(_, ty) => match &**ty {
            Type::ImplTrait(ty) => ty.bounds.iter().find_map(FnBound::parse),
            _ => None,
        },
        ReturnType::Default => None,
    };
    let Some(bound) = returned.filter(|_| sig.unsafety.is_none() && sig.asyncness.is_none()) else {
        let message = "a `#[closure]` is a safe function that returns `impl Fn(..)`";
        return Err(syn::Error::new_spanned(sig, message));
    };
    let captures = sig.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) if let Pat::Ident(name) = &*typed.pat => Ok((&name.ident, &typed.ty)),
        _ => Err(syn::Error::new_spanned(input, "give each captured value a plain name")),
    });
    let (names, types): (Vec<_>, Vec<_>) = captures.collect::<syn::Result<_>>()?;

    let (device, name) = (device_crate(), &sig.ident);
    let value = format_ident!("{}", camel_case(&name.unraw().to_string()), span = name.span());
    let doc = format!("The closure that [`{name}`] makes.");
    let (generics, arguments, bounds) = sig.generics.split_for_impl();
    let (turbofish, phantom) = (arguments.as_turbofish(), phantom(&sig.generics));
    let mut with_lifetime = sig.generics.clone();
    let lifetime = FnBound::lifetime();
    with_lifetime.params.insert(0, parse_quote!(#lifetime));
    with_lifetime.make_where_clause().predicates.push(parse_quote!(Self: #device::Plain));
    let (impl_generics, _, impl_bounds) = with_lifetime.split_for_impl();
    let (parameters, FnBound { inputs, output }) = (bound.argument_names(), &bound);
    Ok(quote! {
        #[doc = #doc]
        #[derive(Clone, Copy, #device::Plain)]
        #vis struct #value #generics #bounds {
            #(#names: #types,)*
            __generics: #phantom,
        }

        #(#attrs)*
        #vis const fn #name #generics(#(#names: #types),*) -> #value #arguments #bounds {
            #value { #(#names,)* __generics: ::core::marker::PhantomData }
        }

        impl #impl_generics #device::Closure<(#(#inputs,)*)> for #value #arguments #impl_bounds {
            type Output = #output;

            #[inline(always)]
            fn call(&self, (#(#parameters,)*): (#(#inputs,)*)) -> #output {
                #[inline(always)]
                #[allow(clippy::inline_always)]
                #sig #block
                #name #turbofish(#(self.#names),*)(#(#parameters),*)
            }
        }
    })
}

fn camel_case(snake: &str) -> String {
    let capitalised = |word| {
        let mut letters = str::chars(word);
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters)
    };
    snake.split('_').flat_map(capitalised).collect()
}
