//! A bound like `Fn(A, B) -> C`, and the `Closure` bound that stands for it on the host.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Ident, Lifetime, PathArguments, ReturnType, Type, TypeParamBound, parse_quote};

#[derive(Clone)]
pub struct FnBound {
    /// The argument types, with [`Self::lifetime`] in each reference that had none.
    pub inputs: Vec<Type>,
    pub output: Type,
}

impl FnBound {
    pub fn parse(bound: &TypeParamBound) -> Option<Self> {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let PathArguments::Parenthesized(arguments) = &bound.path.segments.last()?.arguments else {
            return None;
        };
        let mut inputs: Vec<_> = arguments.inputs.iter().cloned().collect();
        let mut output = match &arguments.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        inputs.iter_mut().chain([&mut output]).for_each(|ty| NameReferences.visit_type_mut(ty));
        Some(Self { inputs, output })
    }

    pub fn lifetime() -> Lifetime {
        Lifetime::new("'__argument", Span::call_site())
    }

    pub fn as_closure(&self, device: &TokenStream) -> TypeParamBound {
        let (Self { inputs, output }, lifetime) = (self, Self::lifetime());
        parse_quote!(for<#lifetime> #device::Closure<(#(#inputs,)*), Output = #output>)
    }

    pub fn argument_names(&self) -> Vec<Ident> {
        (0..self.inputs.len())
            .map(|i| format_ident!("argument{i}", span = Span::mixed_site()))
            .collect()
    }

    /// A real closure that calls the `Closure` in `value`.
    pub fn adapt(&self, device: &TokenStream, value: TokenStream) -> TokenStream {
        let (names, inner) = (self.argument_names(), Ident::new("inner", Span::mixed_site()));
        quote!({
            let #inner = #value;
            move |#(#names),*| #device::Closure::call(&#inner, (#(#names,)*))
        })
    }
}

struct NameReferences;

impl VisitMut for NameReferences {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(FnBound::lifetime);
        self.visit_type_mut(&mut reference.elem);
    }
}
