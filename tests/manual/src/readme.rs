use warpsmith::prelude::*;

fn main() -> warpsmith::Result<()> {
    let device = Device::best()?;
    device.load(include_kernels!("kernels"))?;
    let stream = device.stream()?;

    let x = stream.upload(&[1.0, 2.0, 3.0])?;
    let mut y = stream.zeros(3)?;
    kernels::saxpy(2.0, &x, &mut y).launch(&stream, 3)?;
    assert_eq!(stream.download(&y)?, [2.0, 4.0, 6.0]);
    Ok(())
}

#[harness::test]
fn the_whole_program_runs() -> warpsmith::Result<()> {
    main()
}
