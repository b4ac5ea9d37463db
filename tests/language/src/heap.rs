//! `alloc` on the device heap.

use ordinary::heap::*;

use crate::support::*;

#[harness::test(refused_by_vulkan)]
fn a_vector_grows(stream: &Stream) -> Result<()> {
    assert_eq!(value(stream, |out| push_and_sum(3, out).launch(stream, alone()))?, 6);
    assert_eq!(output(stream, 200, |out| push_and_sum(100, out).launch(stream, 200))?, [5050; 200]);
    Ok(())
}

#[harness::test(refused_by_vulkan)]
fn maps_strings_and_aligned_boxes(stream: &Stream) -> Result<()> {
    let values = stream.upload(&[Vec::from_iter(100..140), vec![123; 2]].concat())?;
    let found =
        output(stream, 8, |out| collections(&values, out).launch(stream, Shape::new(1, 8)))?;
    assert_eq!(found, [[123, 5, 0, 123]; 8]);
    Ok(())
}

#[harness::test(faults, refused_by_vulkan)]
fn a_full_heap_can_be_asked(stream: &Stream) -> Result<()> {
    let fits = |bytes| value(stream, |out| try_to_allocate(bytes, out).launch(stream, alone()));
    assert_eq!([fits(1000)?, fits(1 << 60)?], [1, 0]);
    Ok(())
}

#[harness::test(faults, only(Cuda, Check))]
fn a_full_heap_is_a_panic(stream: &Stream) -> Result<()> {
    let run = |bytes| value(stream, |out| allocate(bytes, out).launch(stream, alone()));
    assert_contains(&panic_of(stream, run(1 << 30)).message, &["allocation of 1073741824 bytes"]);
    assert_eq!(run(1000)?, 1);
    Ok(())
}
