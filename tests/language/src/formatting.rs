//! Formatted assertions, panics and printing.

use ordinary::formatting::*;

use crate::support::*;

#[harness::test]
fn an_assertion_that_holds(stream: &Stream) -> Result<()> {
    let values = stream.upload(&[1, 2, 3, 4])?;
    assert_eq!(value(stream, |out| split(&values, 1, out).launch(stream, 1))?, [1, 9]);
    Ok(())
}

#[harness::test(faults, except(Vulkan) = "shaders cannot format values")]
fn messages_carry_their_values(stream: &Stream) -> Result<()> {
    let values = stream.upload(&[1, 2, 3, 4])?;
    let failed = value(stream, |out| split(&values, 3, out).launch(stream, 1));
    assert_eq!(panic_of(stream, failed).message, "[1, 2, 3] is no shorter than [4]");
    assert_eq!(
        panic_of(stream, compare(4, 5).launch(stream, alone())).message,
        "assertion `left == right` failed: in thread 0\n  left: 4\n right: 5"
    );
    let complaint = panic_of(stream, complain(0.126, -3).launch(stream, 100));
    assert_eq!(complaint.message, "0.13 is wrong -3 times");
    Ok(())
}

#[harness::test(except(Vulkan) = "drivers are slow to compile the formatting of floats")]
fn writing_into_a_buffer(stream: &Stream) -> Result<()> {
    let reading @ Reading { value: x, count, .. } =
        Reading { place: Some('\n'), value: 0.1 + 0.2, count: 1 << 70 };
    let text = value(stream, |out| describe(reading, out).launch(stream, 1))?;
    let text = str::from_utf8(&text).unwrap().trim_end_matches('\0');
    assert_eq!(text, format!("{reading:?} {x:>9.2e} {count:#x}"));
    Ok(())
}

#[harness::test(except(Vulkan) = "shaders cannot print")]
fn printing(stream: &Stream) -> Result<()> {
    let Some(printed) = in_a_new_process("formatting::printing", &[]) else {
        return greet(1.5).launch(stream, Shape::new(2, 2));
    };
    for thread in 0..4 {
        assert_eq!(
            printed.matches(&format!("thread {thread} has 1.5 and 100%s\n")).count(),
            1,
            "{printed}"
        );
    }
    Ok(())
}
