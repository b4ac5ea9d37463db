use super::{Access, Call, Readable, Shaped, Writable, fitting_stride};
use crate::param::{Element, RawMatrix};
use crate::{Constant, Disjoint, DisjointMatrix, Matrix, Plain};

/// What the host may pass for a kernel parameter of type `P`.
///
/// | Parameter | Argument |
/// |---|---|
/// | plain data | a value of the same type |
/// | `Constant<T>` | `&value` |
/// | `&[T]` | `&buffer` |
/// | `Disjoint<T>`, `&[Atomic<T>]`, `&[Global<T>]` | `&mut buffer` |
/// | `Matrix<T>` | `buffer.matrix(rows, cols)` |
/// | `DisjointMatrix<T>` | `buffer.matrix_mut(rows, cols)` |
/// | `*const T`, `*mut T` | `&buffer`, `&mut buffer`, or a device address |
///
/// A slice of a buffer serves wherever the buffer does.
///
/// # Safety
/// `bind` pushes one raw value that is valid for `P` during the launch, and tells the call of all
/// the memory that it refers to.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a kernel parameter of type `{P}`",
    label = "wrong argument for `{P}`",
    note = "pass plain data by value and with the parameter's exact type, `&buffer` for `&[T]`, and `&mut buffer` for what the kernel writes",
    note = "a kernel cannot read host memory: make a buffer with `stream.upload(&data)?`",
    note = "for a parameter that is `impl Fn`, pass what a `#[closure]` function returns"
)]
pub unsafe trait Arg<'a, P> {
    /// # Safety
    /// `P` is the type of the call's next parameter.
    #[doc(hidden)]
    unsafe fn bind(self, call: &mut Call<'a>);
}

/// Implements [`Arg`] by an expression for the raw value.
macro_rules! args {
    ($(impl[$($generics:tt)*] $param:ty where $arg:ty = |$this:ident, $call:ident| $raw:expr;)*) => {$(
        // SAFETY: each expression below builds `$param`'s raw value from memory that is borrowed
        // for `'a`, mutably where the kernel may write it.
        #[diagnostic::do_not_recommend]
        unsafe impl<'a, $($generics)*> Arg<'a, $param> for $arg {
            #[inline]
            unsafe fn bind(self, $call: &mut Call<'a>) {
                let $this = self;
                let raw: <$param as crate::Param<'static>>::Raw = $raw;
                // SAFETY: as above.
                unsafe { $call.push(raw) }
            }
        }
    )*};
}

args! {
    impl[T: Plain] T where T = |value, call| value;
    impl[T: Plain] Constant<'static, T> where &T = |value, call| *value;
    impl[E: Element, B: Readable<'a, Item = E::Data> + Grants<'a, E::Needs>] &'static [E] where B =
        |memory, call| call.add_use(memory.region(), B::ACCESS);
    impl[T: Plain, P: crate::partition::Partition, B: Writable<'a, Item = T>]
        Disjoint<'static, T, P> where B = |memory, call| call.add_disjoint(memory.region());
    impl[T: Plain, B: Readable<'a, Item = T>] Matrix<'static, T> where Shaped<B> =
        |shaped, call| shaped.raw(call, Access::Read);
    impl[T: Plain, P: crate::partition::MatrixPartition, B: Writable<'a, Item = T>]
        DisjointMatrix<'static, T, P> where Shaped<B> = |shaped, call| shaped.raw(call, Access::Write);
    impl[T: Plain, B: Readable<'a, Item = T>] *const T where B =
        |memory, call| call.add_use(memory.region(), Access::Read).data;
    impl[T: Plain, B: Writable<'a, Item = T>] *mut T where B =
        |memory, call| call.add_use(memory.region(), Access::Write).data;
    impl[T: Plain] *const T where *const T = |address, call| address;
    impl[T: Plain] *mut T where *mut T = |address, call| address;
}

/// A borrow that allows what a slice's element type needs.
pub trait Grants<'a, Needs> {
    const ACCESS: Access;
}

impl<'a, B: Readable<'a>> Grants<'a, crate::param::Reads> for B {
    const ACCESS: Access = Access::Read;
}

impl<'a, B: Writable<'a>> Grants<'a, crate::param::Writes> for B {
    const ACCESS: Access = Access::Write;
}

impl<'a, B: Readable<'a>> Shaped<B> {
    fn raw(self, call: &mut Call<'a>, access: Access) -> RawMatrix<B::Item> {
        let Self { memory, rows, cols, stride } = self;
        let memory = call.add_use(memory.region(), access);
        call.note_shape((rows, cols), memory.len);
        let stride = fitting_stride(memory.len, (rows, cols), stride, access == Access::Read)
            .unwrap_or_else(|problem| {
                call.reject(problem);
                0
            });
        RawMatrix { data: memory.data, rows, cols, stride }
    }
}
