//! Lets the host build type-check an `instantiate!` line, which names a wrapper but passes nothing.

use super::{Arg, Call};

/// Stands in for each argument.
pub enum NoArg {}

// SAFETY: there is no value to bind.
#[diagnostic::do_not_recommend]
unsafe impl<'a, P> Arg<'a, P> for NoArg {
    unsafe fn bind(self, _: &mut Call<'a>) {
        match self {}
    }
}

/// A kernel's wrapper; `Pointer` is the function pointer type of its arity.
#[diagnostic::on_unimplemented(
    message = "`instantiate!` takes the name of a `#[kernel]` function",
    label = "not a safe kernel",
    note = "list a kernel that is an `unsafe fn` as `instantiate!(unsafe name::<T>)`"
)]
pub trait Wrapper<Pointer> {}

macro_rules! arities {
    (@arg $name:ident) => { NoArg };
    ($($first:ident $($rest:ident)*)?) => {
        impl<F> Wrapper<fn($(arities!(@arg $first) $(, arities!(@arg $rest))*)?)> for F
        where
            F: Fn($(arities!(@arg $first) $(, arities!(@arg $rest))*)?) -> Call<'static>,
        {
        }
        $(arities!($($rest)*);)?
    };
}
arities!(a b c d e f g h i j k l m n o p q r s t u v w x);

/// Compiles only if `wrapper` is a kernel whose generic arguments meet its bounds.
pub fn check_instance<Pointer>(_wrapper: impl Wrapper<Pointer>) {}
