//! Code that would nest too deeply, or grow too large, if it were translated simply.

use ordinary::long::*;

use crate::support::*;

#[harness::test]
fn a_chain_of_tests(stream: &Stream) -> Result<()> {
    let values = [vec![9], random(1023, |rng| rng.u8(..))].concat();
    let input = stream.upload(&values)?;
    let found = output(stream, 1024, |out| chain_of_27(&input, out).launch(stream, 1024))?;
    assert_eq!(found, Vec::from_iter((0..1024).map(|i| scan_27(&values, i))));

    match output(stream, 1024, |out| chain_of_81(&input, out).launch(stream, 1024)) {
        Err(error) if stream.device().properties().name.contains("llvmpipe") => {
            assert!(error.to_string().contains("runs only 80 levels"), "{error}");
        }
        found => assert_eq!(found?, Vec::from_iter((0..1024).map(|i| scan_81(&values, i)))),
    }
    Ok(())
}

#[harness::test]
fn a_tree_of_calls(stream: &Stream) -> Result<()> {
    let mut states = random(100, |rng| [(); 7].map(|()| rng.u8(..)));
    let found = updated(stream, &states, |states| call_tree(states).launch(stream, 100))?;
    states.iter_mut().for_each(descend::<false>);
    assert_eq!(found, states);
    Ok(())
}

#[harness::test(refused_by_vulkan)]
fn a_tree_of_calls_with_barriers(stream: &Stream) -> Result<()> {
    let mut state = [3; 7];
    let found =
        updated(stream, &[state], |all| call_tree_with_barriers(all).launch(stream, alone()))?;
    descend::<false>(&mut state);
    assert_eq!(found, [state]);
    Ok(())
}
