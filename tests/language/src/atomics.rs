//! Atomics of every width, with their orderings and scopes.

use kernels::atomics::*;
use warpsmith_image::Image;

use crate::support::*;

macro_rules! arithmetic {
    ($stream:ident, $add:path, $sub:path: $($ty:ident = $draw:expr),*) => {$(
        let values: Vec<$ty> = random(1000, $draw);
        let ops = [$add, $sub, $ty::min, $ty::max];
        let expected = ops.map(|op| values.iter().copied().fold(7 as $ty, op));
        let values = $stream.upload(&values)?;
        let launch = |cells: &mut _| arithmetic::<$ty>(&values, cells).launch($stream, 1000);
        assert_eq!(updated($stream, &[7 as $ty; 4], launch)?, expected, stringify!($ty));
    )*};
}

#[harness::test]
fn integer_arithmetic(stream: &Stream) -> Result<()> {
    macro_rules! check {
        ($($ty:ident)*) => {
            $(arithmetic!(stream, $ty::wrapping_add, $ty::wrapping_sub: $ty = |rng| rng.$ty(..));)*
        };
    }
    check!(u8 i8 i16 u32 i32 u64 i64);
    Ok(())
}

#[harness::test]
fn float_arithmetic(stream: &Stream) -> Result<()> {
    use std::ops::{Add, Sub};
    // Small integers, whose sum is the same in any order.
    arithmetic!(stream, Add::add, Sub::sub: f32 = |rng| rng.i8(..).into(), f64 = |rng| rng.i32(..).into());
    Ok(())
}

#[harness::test]
fn bit_operations(stream: &Stream) -> Result<()> {
    macro_rules! check {
        ($($ty:ident)*) => {$(
            let values = random(100, |rng| rng.$ty(..) & !0x30 | 0x06);
            let expected = values.iter().fold([!0, 0, 0], |[and, or, xor], x| [and & x, or | x, xor ^ x]);
            let values = stream.upload(&values)?;
            let launch = |cells: &mut _| bitwise::<$ty>(&values, cells).launch(stream, 100);
            assert_eq!(updated(stream, &[!0, 0, 0], launch)?, expected);
        )*};
    }
    check!(u8 u16 u32 u64);
    Ok(())
}

#[harness::test]
fn no_exchange_is_lost(stream: &Stream) -> Result<()> {
    let mut cells = stream.zeros::<u32>(3)?;
    let found =
        output(stream, 512, |out| exchanges(&mut cells, out).launch(stream, Shape::new(8, 64)))?;
    let cells = stream.download(&cells)?;
    let sorted = |column: usize| {
        let mut all: Vec<_> = found.iter().map(|row| row[column]).chain([cells[column]]).collect();
        all.sort_unstable();
        all
    };
    assert_eq!(sorted(0), Vec::from_iter(0..=512));
    assert_eq!(sorted(1), Vec::from_iter(0..=512));
    assert_eq!(
        Vec::from_iter((1..=512).filter(|&own| found[own as usize - 1][2] == 1)),
        [cells[2]]
    );
    Ok(())
}

#[harness::test]
fn in_shared_memory(stream: &Stream) -> Result<()> {
    let bytes = random(10_000, |rng| rng.u8(..).min(rng.u8(..)));
    let mut expected = [0; 256];
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    let (input, mut total) = (stream.upload(&bytes)?, stream.zeros::<f32>(1)?);
    let launch =
        |bins: &mut _| histogram(&input, bins, &mut total).launch(stream, Shape::new(7, 100));
    assert_eq!(output::<u32>(stream, 256, launch)?, expected);
    assert_eq!(stream.download(&total)?, [bytes.iter().copied().map(f32::from).sum::<f32>()]);
    Ok(())
}

#[harness::test]
fn the_last_arrival_sees_every_store(stream: &Stream) -> Result<()> {
    for round in 0..30 {
        let (counter, stores) = (&mut stream.zeros::<u32>(1)?, &mut stream.zeros::<u32>(64)?);
        let sum: u32 = value(stream, |sum| match round % 3 {
            0 => arrive(counter, stores, sum).launch(stream, 64),
            1 => arrive_core(counter, stores, sum).launch(stream, 64),
            _ => arrive_fenced(counter, stores, sum).launch(stream, 64),
        })?;
        assert_eq!(sum, 2080);
    }
    Ok(())
}

/// A run can pass by luck.
#[harness::test]
fn the_ptx_carries_ordering_and_scope() {
    let image = Image::decode(include_kernels!("kernels").as_bytes()).unwrap();
    let text = &image.ptx[0].text;
    let ptx_of = |name: &str| {
        let kernel = image.kernels.iter().find(|kernel| kernel.instance.ends_with(name)).unwrap();
        let start = text.split_once(&format!(".entry {}(", kernel.symbol)).unwrap().1;
        start.split_once("\n}").unwrap().0
    };
    assert_contains(ptx_of("::arrive"), &[".acq_rel.gpu"]);
    assert_contains(ptx_of("::arrive_core"), &[".acq_rel.gpu"]);
    assert_eq!(ptx_of("::arrive_fenced").matches("fence.sc.gpu").count(), 2);
    assert_contains(ptx_of("::store_then_load"), &["st.release.cta", "ld.acquire.cta"]);
}

#[harness::test]
fn a_release_store_and_an_acquire_load(stream: &Stream) -> Result<()> {
    let mut cell = stream.zeros::<u32>(1)?;
    assert_eq!(value(stream, |out| store_then_load(9, &mut cell, out).launch(stream, alone()))?, 9);
    Ok(())
}

#[harness::test]
fn the_atomics_of_core(stream: &Stream) -> Result<()> {
    let (mut flags, mut bytes) = (stream.filled(4, false)?, stream.zeros::<u8>(4)?);
    let launch = |words: &mut _| {
        core_widths(&mut flags, &mut bytes, words).launch(stream, Shape::new(10, 90))
    };
    assert_eq!(updated(stream, &[0_u64, 0, 0, 0x10f], launch)?, [3 << 40, 899, 2700, !0xf]);
    assert_eq!(stream.download(&flags)?, [true, true, true, false]);
    assert_eq!(stream.download(&bytes)?, [44, 44, 44, 0]);
    Ok(())
}
