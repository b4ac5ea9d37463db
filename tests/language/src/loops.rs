//! Loops and frames that the compiler, or the driver after it, could get wrong.

use kernels::loops::*;

use crate::support::*;

#[harness::test(faults)]
fn an_arm_that_is_never_taken_hides_no_bad_index(stream: &Stream) -> Result<()> {
    for m in [0, 1] {
        let mut memory = stream.zeros::<u32>(4000)?;
        let queued = paint(memory.slice_mut(..16)?, 1000, m).launch(stream, alone());
        assert_contains(&panic_of(stream, queued).message, &["the len is 16 but the index is 16"]);
        assert_eq!(stream.download(memory.slice(16..)?)?, [0; 3984]);
    }
    Ok(())
}

#[harness::test]
fn counters_that_wrap_or_are_far_from_their_limit(stream: &Stream) -> Result<()> {
    let a = [1, 2, 3, 4, 5];
    let cases = [
        [0, 8, 3],
        [1, 3, 3_000_000_000],
        [2, 4, i32::MIN as u32],
        [3, 0x7FFF_FFF0, 0x8000_0001],
        [4, 0x8100_0000, 0x7E00_0000],
    ];
    let (on_device, values) = (stream.upload(&cases)?, stream.upload(&a)?);
    let got = output(stream, 5, |out| count(&on_device, &values, out).launch(stream, 5))?;
    assert_eq!(got[..3], [8, 3210, 5]);
    assert_eq!(got, cases.map(|[shape, i, n]| run(shape, i, n, &a)));
    Ok(())
}

#[harness::test(faults, only(Cuda))]
fn recursion_that_spills_much_ends_in_a_panic(stream: &Stream) -> Result<()> {
    let words = Vec::from_iter(0..SPILLED as u64);
    assert_eq!(updated(stream, &words, |data| spill(data, 1).launch(stream, alone()))?, words);
    for depth in [154, 100_000] {
        let queued = updated(stream, &words, |data| spill(data, depth).launch(stream, alone()));
        assert_contains(&panic_of(stream, queued).message, &["stack overflow", "dive"]);
    }
    Ok(())
}

#[harness::test]
fn unrolled_sums_keep_their_order_and_their_conditions(stream: &Stream) -> Result<()> {
    let items = Vec::from_iter((0..100u32).map(|i| [i * 37 % 64, i.wrapping_mul(0x9e37_79b9)]));
    let on_device = stream.upload(&items)?;
    let got = output(stream, TABLE, |out| weigh(&on_device, out).launch(stream, TABLE))?;
    let mix = |sum: u32, item: &[u32; 2]| sum.rotate_left(1) ^ item[1];
    let wanted = (0..TABLE).map(|i| {
        let light = items[i..].iter().filter(|item| item[0] < i as u32);
        [items[..TABLE].iter().fold(i as u32, mix), light.fold(0, mix)]
    });
    assert_eq!(got, Vec::from_iter(wanted));
    Ok(())
}

#[harness::test]
fn parts_of_any_length_are_copied_moved_and_filled(stream: &Stream) -> Result<()> {
    let bytes = Vec::from_iter(0..80u8);
    let triples = Vec::from_iter((0..80u32).map(|i| [i, !i, i << 9]));
    let inputs = (stream.upload(&bytes)?, stream.upload(&triples)?);
    for cols in [1, 16, 37] {
        let (mut narrow, mut wide) = (stream.zeros(40 * cols)?, stream.zeros(40 * cols)?);
        shuffle_rows(&inputs.0, &inputs.1, narrow.matrix_mut(40, cols), wide.matrix_mut(40, cols))
            .launch(stream, 40)?;
        let (mut of_bytes, mut of_triples) = (vec![0; 40 * cols], vec![[0; 3]; 40 * cols]);
        for i in 0..40 {
            shuffle(&bytes, &mut of_bytes[i * cols..][..cols], i, 7);
            shuffle(&triples, &mut of_triples[i * cols..][..cols], i, [0; 3]);
        }
        assert_eq!((stream.download(&narrow)?, stream.download(&wide)?), (of_bytes, of_triples));
    }
    Ok(())
}

/// After 1,023 turns, a loop that trusts its data goes on in a copy.
#[harness::test(faults)]
fn a_long_walk_keeps_its_values_and_a_short_table_its_check(stream: &Stream) -> Result<()> {
    let links = Vec::from_iter((0..1100u32).map(|i| i.saturating_sub(1)));
    let table = Vec::from_iter((0..256u32).map(|i| i.wrapping_mul(0x9e37_79b9)));
    let (on_device, whole) = (stream.upload(&links)?, stream.upload(&table)?);
    let walk =
        |table| output(stream, 8, |out| follow_all(&on_device, table, 1020, out).launch(stream, 8));
    let wanted = Vec::from_iter((1020..1028).map(|at| follow(&links, &table, at)));
    assert_eq!(walk(whole.as_slice())?, wanted);
    assert_contains(&panic_of(stream, walk(whole.slice(..16)?)).message, &["the len is 16"]);
    Ok(())
}
