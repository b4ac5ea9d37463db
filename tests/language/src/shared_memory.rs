//! Static, generic and dynamic shared memory.

use std::fmt::Debug;

use kernels::shared_memory::*;

use crate::support::*;

#[harness::test]
fn each_instance_and_block_has_its_own(stream: &Stream) -> Result<()> {
    fn check<T: AnyBits + Debug + PartialEq, const N: usize>(
        stream: &Stream,
        make: fn(u8) -> T,
    ) -> Result<()> {
        let mut values = random(5 * N, |rng| make(rng.u8(..)));
        let found =
            updated(stream, &values, |values| mirror::<T, N>(values).launch(stream, 5 * N))?;
        values.chunks_mut(N).for_each(<[T]>::reverse);
        assert_eq!(found, values);
        Ok(())
    }
    check::<u8, 33>(stream, |n| n)?;
    check::<u8, 64>(stream, |n| n)?;
    check::<f64, 64>(stream, f64::from)?;
    check::<(u8, u64), 33>(stream, |n| (n, !u64::from(n)))
}

#[harness::test]
fn arrays_do_not_overlap(stream: &Stream) -> Result<()> {
    let expected = (0..32).map(|rank| [100, 200, 300, 400].map(|base| base + (rank ^ 1)));
    let found = output(stream, 32, |out| separate_arrays(out).launch(stream, 32))?;
    assert_eq!(found, Vec::from_iter(expected));
    Ok(())
}

#[harness::test]
fn a_tile_of_two_axes(stream: &Stream) -> Result<()> {
    let (rows, cols) = (37, 50);
    let values = random(rows * cols, |rng| rng.u32(..));
    let from = stream.upload(&values)?;
    let found = output(stream, rows * cols, |to| {
        transpose(from.matrix(rows, cols), to.matrix_mut(cols, rows))
            .launch(stream, Shape::blocks([2, 3]))
    })?;
    assert_eq!(found, Vec::from_iter((0..rows * cols).map(|i| values[i % rows * cols + i / rows])));
    Ok(())
}

fn sum_of_ones(stream: &Stream, bytes: usize) -> Result<Vec<[u32; 2]>> {
    output(stream, 3, |out| {
        sum_dynamic(1, out).launch(stream, Shape::new(3, 96).shared_bytes(bytes))
    })
}

#[harness::test]
fn dynamic_memory_has_the_size_asked_for(stream: &Stream) -> Result<()> {
    for bytes in [0, 3, 1003, 16 << 10] {
        assert_eq!(sum_of_ones(stream, bytes)?, [[bytes as u32 / 4; 2]; 3]);
    }
    let limit = stream.device().properties().max_shared_bytes.to_string();
    assert_contains(&refusal(sum_of_ones(stream, 1 << 20)), &["1048576", &limit]);
    Ok(())
}

#[harness::test]
fn dynamic_memory_above_48_kib(stream: &Stream) -> Result<()> {
    if stream.device().properties().max_shared_bytes <= 64 << 10 {
        harness::skip("the device has no more than 64 KiB");
    }
    assert_eq!(sum_of_ones(stream, 64 << 10)?, [[16384; 2]; 3]);
    Ok(())
}

#[harness::test]
fn all_dynamic_views_are_of_the_same_bytes(stream: &Stream) -> Result<()> {
    let launch =
        |out: &mut _| reinterpret(0x0403_0201, out).launch(stream, alone().shared_bytes(8));
    assert_eq!(value(stream, launch)?, [1, 2, 3, 4]);
    Ok(())
}

#[harness::test(faults, except(Check) = "the checker calls this a fault")]
fn unwritten_memory_holds_some_one_value(stream: &Stream) -> Result<()> {
    let table = stream.filled(4, 7)?;
    let found = output(stream, 3200, |out| index_by_unwritten(&table, out).launch(stream, 3200))?;
    assert_eq!(found, [7; 3200]);
    Ok(())
}
