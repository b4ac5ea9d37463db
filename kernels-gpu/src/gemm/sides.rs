//! The typed inputs of an epilogue. Each is a tensor of `[batch, row, column]`, in which a vector is one row.

#![forbid(unsafe_code)]

use core::marker::PhantomData;

use warpsmith_device::tile::{Element, Loads, Patch};
use warpsmith_device::{Closure, Plain, Tensor};

use super::{Entry, Epilogue, Product};

/// How an input spreads over the result: [`PerRow`], [`PerColumn`] or [`PerElement`].
pub trait Side: 'static {
    /// What its tensor holds.
    type Element: Element;
    /// What the epilogue gets.
    type Item: Copy;
    /// What a tile of the result needs of it.
    type Patch<'k, const ROWS: usize, const COLS: usize>: Loads;

    /// Where its tensor has the value for a place in the result.
    fn index(place: [usize; 3]) -> [usize; 3];

    /// The shared memory that it takes beside a tile of the result.
    #[inline(always)]
    fn bytes([rows, cols]: [usize; 2]) -> usize {
        let [_, rows, cols] = Self::index([0, rows, cols]);
        rows.max(8) * (cols * size_of::<Self::Item>()).next_multiple_of(128)
    }

    /// Its value for a place in the result.
    fn read(tensor: Tensor<Self::Element, 3>, place: [usize; 3]) -> Self::Item;

    /// Its part for the tile of the result at `corner`.
    fn patch<const ROWS: usize, const COLS: usize>(
        tensor: Tensor<'_, Self::Element, 3>,
        corner: [usize; 3],
    ) -> Self::Patch<'_, ROWS, COLS>;

    /// Its value for a place in that tile.
    fn get<const ROWS: usize, const COLS: usize>(
        tile: &<Self::Patch<'_, ROWS, COLS> as Loads>::Tiles<'_>,
        row: usize,
        col: usize,
    ) -> Self::Item;
}

macro_rules! sides {
    ($($(#[$doc:meta])* $name:ident: $rows:tt by $cols:tt, $place:pat => $index:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        impl<T: Element> Side for $name<T> {
            type Element = T;
            type Item = T;
            type Patch<'k, const ROWS: usize, const COLS: usize> = Patch<'k, T, $rows, $cols>;

            #[inline(always)]
            fn index($place: [usize; 3]) -> [usize; 3] {
                $index
            }

            #[inline(always)]
            fn read(tensor: Tensor<T, 3>, place: [usize; 3]) -> T {
                tensor[Self::index(place)]
            }

            #[inline(always)]
            fn patch<const ROWS: usize, const COLS: usize>(
                tensor: Tensor<'_, T, 3>,
                corner: [usize; 3],
            ) -> Patch<'_, T, $rows, $cols> {
                tensor.patch(Self::index(corner))
            }

            #[inline(always)]
            fn get<const ROWS: usize, const COLS: usize>(
                tile: &<Self::Patch<'_, ROWS, COLS> as Loads>::Tiles<'_>,
                row: usize,
                col: usize,
            ) -> T {
                let [_, row, col] = Self::index([0, row, col]);
                tile.get(row, col)
            }
        }
    )*};
}

sides! {
    /// One `T` for each row of the result.
    PerRow: 8 by ROWS, [batch, row, _] => [batch, 0, row];
    /// One `T` for each column of the result.
    PerColumn: 8 by COLS, [batch, _, col] => [batch, 0, col];
    /// One `T` for each element of the result.
    PerElement: ROWS by COLS, place => place;
}

/// A spare one.
impl Side for () {
    type Element = f32;
    type Item = ();
    type Patch<'k, const ROWS: usize, const COLS: usize> = ();

    #[inline(always)]
    fn index(place: [usize; 3]) -> [usize; 3] {
        place
    }

    #[inline(always)]
    fn read(_: Tensor<f32, 3>, _: [usize; 3]) {}

    #[inline(always)]
    fn patch<const ROWS: usize, const COLS: usize>(_: Tensor<f32, 3>, _: [usize; 3]) {}

    #[inline(always)]
    fn get<const ROWS: usize, const COLS: usize>(
        _: &<Self::Patch<'_, ROWS, COLS> as Loads>::Tiles<'_>,
        _: usize,
        _: usize,
    ) {
    }
}

/// What an epilogue takes.
pub enum Kind {
    /// There is no epilogue.
    Bare,
    /// An [`Entry`].
    Entries,
    /// The product, and the value of each side.
    Typed,
}

/// What the epilogue `E` takes: [`Bare`], [`Entries`], or a tuple of up to three [`Side`]s.
///
/// Every kernel takes three tensors, so that one serves all. It never reads the spare ones.
pub trait Sides<E: Plain>: 'static {
    /// The first.
    type A: Side;
    /// The second.
    type B: Side;
    /// The third.
    type C: Side;
    /// Which of the three forms it is.
    const SIDE_KIND: Kind;

    /// Gives the epilogue what it takes.
    fn apply(epilogue: &E, entry: &Entry, items: Items<Self::A, Self::B, Self::C>) -> f32;
}

type Items<A, B, C> = (<A as Side>::Item, <B as Side>::Item, <C as Side>::Item);

/// The shared memory that all sides take beside a tile of the result.
#[inline(always)]
pub fn bytes<S: Sides<E>, E: Plain>(tile: [usize; 2]) -> usize {
    S::A::bytes(tile) + S::B::bytes(tile) + S::C::bytes(tile)
}

/// The sides of a product that is stored as it is.
pub enum Bare {}

impl Sides<Product> for Bare {
    type A = ();
    type B = ();
    type C = ();
    const SIDE_KIND: Kind = Kind::Bare;

    #[inline(always)]
    fn apply(_: &Product, entry: &Entry, _: Items<(), (), ()>) -> f32 {
        entry.product()
    }
}

/// The sides of an epilogue that takes an [`Entry`].
pub enum Entries {}

impl<E: Epilogue> Sides<E> for Entries {
    type A = ();
    type B = ();
    type C = ();
    const SIDE_KIND: Kind = Kind::Entries;

    #[inline(always)]
    fn apply(epilogue: &E, entry: &Entry, _: Items<(), (), ()>) -> f32 {
        epilogue.call((entry,))
    }
}

macro_rules! tuples {
    ($([$($side:ident $index:tt),*] $b:ty, $c:ty;)*) => {$(
        impl<$($side: Side,)* E: Closure<(f32, $($side::Item),*), Output = f32>> Sides<E> for ($($side,)*) {
            type A = A;
            type B = $b;
            type C = $c;
            const SIDE_KIND: Kind = Kind::Typed;

            #[inline(always)]
            fn apply(epilogue: &E, entry: &Entry, items: Items<A, $b, $c>) -> f32 {
                epilogue.call((entry.product(), $(items.$index),*))
            }
        }
    )*};
}

tuples! {
    [A 0] (), ();
    [A 0, B 1] B, ();
    [A 0, B 1, C 2] B, C;
}
