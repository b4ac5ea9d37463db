use super::{Access, Call, Readable};
use crate::Plain;
use crate::param::Param;

/// What the host may pass for a kernel parameter of type `P`.
///
/// # Safety
/// `bind` gives a raw value that is valid for `P` during the launch, and tells the call of all
/// the memory that it refers to.
pub unsafe trait Arg<'a, P: Param<'static>> {
    #[doc(hidden)]
    fn bind(self, call: &mut Call<'a>) -> P::Raw;
}
