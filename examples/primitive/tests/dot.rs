//! The dot product, on the device that `WARPSMITH_DEVICE` chooses.

use dot::Dot;
use warpsmith::Result;
use warpsmith::prelude::*;

#[test]
fn a_stream_keeps_its_scratch_memory_and_a_sequence_has_its_own() -> Result<()> {
    let device = Device::best()?;
    let stream = device.stream()?;
    let (mut x, y) = (stream.filled(1000, 2.0)?, stream.filled(1000, 3.0)?);
    let mut result = stream.zeros(1)?;
    let before = device.memory()?.used;
    stream.dot(&x, &y, &mut result)?;
    assert_eq!(stream.download(&result)?, [6000.0]);
    let kept = device.memory()?.used;
    assert!(kept > before);
    stream.dot(&y, &y, &mut result)?;
    assert_eq!(stream.download(&result)?, [9000.0]);
    assert_eq!(device.memory()?.used, kept);

    let (mut sequence, ()) = stream.record(|recorder| recorder.dot(&x, &y, &mut result))?;
    let other = device.stream()?;
    for value in [1.0, 5.0] {
        other.fill(&mut x, value)?;
        sequence.replay(&other)?;
        assert_eq!(other.download(&result)?, [3000.0 * value]);
    }
    Ok(())
}
