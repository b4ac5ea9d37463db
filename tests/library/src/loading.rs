//! The library loads only when it is used.

use std::env;
use std::process::Command;

use kernels::primitives::ramp;
use warpsmith::Result;
use warpsmith::library::f16;
use warpsmith::prelude::*;

/// Set in the process that has the device to itself.
const CHILD: &str = "LIBRARY_TESTS_CHILD";

#[harness::test]
fn each_image_is_loaded_by_its_first_use(stream: &Stream) -> Result<()> {
    if env::var_os(CHILD).is_none() {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["--exact", "loading::each_image_is_loaded_by_its_first_use"]).env(CHILD, "1");
        let report = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(report.contains("1 passed"), "{report}");
        return Ok(());
    }
    let loaded = || {
        let mut names = stream.device().loaded_images();
        names.retain(|name| name.starts_with("warpsmith-"));
        names
    };
    let (mut numbers, mut sum) = (stream.filled(4, 9)?, stream.zeros(1)?);
    ramp(1, &mut numbers).launch(stream, 4)?;
    assert_eq!(stream.download(&numbers)?, [0, 1, 2, 3]);
    assert_eq!(loaded(), [""; 0]);

    stream.sum(&numbers, &mut sum)?;
    assert_eq!(loaded(), ["warpsmith-primitives"]);

    let (x, mut out) = (stream.zeros::<f16>(4)?, stream.zeros(4)?);
    stream.softmax(x.matrix(1, 4), out.matrix_mut(1, 4))?;
    assert_eq!(loaded(), ["warpsmith-primitives", "warpsmith-kernels"]);
    Ok(())
}
