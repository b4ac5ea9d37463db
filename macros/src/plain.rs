//! `#[derive(Plain)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Field, Fields, Generics, Meta, Token, parse_quote};

use crate::layout;
use crate::support::{Errors, device_crate};

pub fn expand(input: DeriveInput) -> syn::Result<TokenStream> {
    validate(&input)?;
    let (device, name) = (device_crate(), &input.ident);
    let (fields, layout): (Vec<&Field>, _) = match &input.data {
        Data::Struct(data) => (data.fields.iter().collect(), layout::of_struct(name, &data.fields)),
        Data::Enum(data) => {
            let fields = data.variants.iter().flat_map(|variant| &variant.fields);
            (fields.collect(), layout::of_enum(name, data, &tag_type(&input)))
        }
        Data::Union(_) => unreachable!("validation refuses unions"),
    };

    let mut generics = input.generics.clone();
    let parameters: Vec<_> = generics.type_params().map(|param| param.ident.clone()).collect();
    let predicates = &mut generics.make_where_clause().predicates;
    if !parameters.is_empty() {
        predicates.push(parse_quote!(Self: Copy + Send + Sync + 'static));
        predicates.extend(
            fields.iter().map(|Field { ty, .. }| -> syn::WherePredicate {
                parse_quote!(#ty: #device::Plain)
            }),
        );
    }
    let any_bits = match &input.data {
        Data::Struct(data) => any_bits(name, generics.clone(), &data.fields),
        _ => TokenStream::new(),
    };
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let padded = match &input.data {
        Data::Struct(_) => quote! {
            ::core::mem::size_of::<Self>() != 0 #(+ ::core::mem::size_of::<#types>())*
                #(|| <#types as #device::Plain>::PADDED)*
        },
        _ => quote!(true),
    };
    let is_struct = matches!(input.data, Data::Struct(_));
    let (impl_generics, arguments, bounds) = generics.split_for_impl();
    // The impl is sound because `__TYPE` compiles only if every field is plain.
    Ok(quote! {
        #[automatically_derived]
        #[allow(deprecated, unreachable_code, unreachable_patterns)]
        unsafe impl #impl_generics #device::Plain for #name #arguments #bounds {
            #layout
            const PADDED: bool = #padded;
            const __ANY_BITS: bool = #is_struct #(&& <#types as #device::Plain>::__ANY_BITS)*;
        }
        #any_bits
    })
}

fn any_bits(name: &syn::Ident, mut generics: Generics, fields: &Fields) -> TokenStream {
    let device = device_crate();
    for Field { ty, .. } in fields {
        // Under a binder, a bound that does not hold switches the impl off instead of failing.
        generics.make_where_clause().predicates.push(parse_quote!(for<'any> #ty: #device::AnyBits));
    }
    let (impl_generics, arguments, bounds) = generics.split_for_impl();
    let members = fields.members();
    quote! {
        #[automatically_derived]
        unsafe impl #impl_generics #device::AnyBits for #name #arguments #bounds {
            #[inline(always)]
            unsafe fn write_fields(self, _to: *mut Self) {
                #(unsafe { #device::AnyBits::write_fields(self.#members, &raw mut (*_to).#members) };)*
            }
        }
    }
}

fn validate(input: &DeriveInput) -> syn::Result<()> {
    let mut errors = Errors::default();
    if let Data::Union(data) = &input.data {
        errors.add(data.union_token, "a union cannot derive `Plain`; use an enum or a struct");
    }
    for lifetime in input.generics.lifetimes() {
        errors.add(lifetime, "plain data cannot borrow; pass each slice as a parameter of its own");
    }
    for hint in repr_hints(input).filter(|hint| hint.path().is_ident("packed")) {
        errors.add(hint, "a GPU needs aligned fields; remove `packed`");
    }
    errors.finish()
}

/// The type of an enum's discriminants.
fn tag_type(input: &DeriveInput) -> TokenStream {
    let mut names = repr_hints(input).filter_map(|hint| hint.path().get_ident().cloned());
    let integer = names.find(|name| name.to_string().starts_with(['u', 'i']));
    integer.map_or(quote!(isize), ToTokens::into_token_stream)
}

/// What stands in `#[repr(..)]`. rustc reports those that are malformed.
fn repr_hints(input: &DeriveInput) -> impl Iterator<Item = Meta> {
    let reprs = input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    reprs
        .flat_map(|repr| repr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated))
        .flatten()
}
