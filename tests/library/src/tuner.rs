//! The autotuner. No test depends on which variant wins.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

use kernels::tuned::increment;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Result, Tuner};

/// Unroll counts and block sizes; no device takes the first.
const VARIANTS: [(u32, usize); 4] = [(1, 1 << 20), (1, 32), (4, 32), (4, 128)];

fn tuner(folder: &Path) -> (Tuner, Receiver<String>) {
    let (sender, warnings) = mpsc::channel();
    let tuner = Tuner::in_folder(folder).on_warning(move |text| sender.send(text.into()).unwrap());
    (tuner, warnings)
}

/// Increments the middle of a buffer through `tuner`. Gives the winner and the closure's calls.
fn run(tuner: &Tuner, stream: &Stream, len: usize) -> Result<((u32, usize), usize)> {
    let (mut values, mut calls) = (stream.filled(len + 2, 5)?, 0);
    let winner = tuner.launch(stream, "increment", len, &VARIANTS, |&(unroll, block), on| {
        let values = values.slice_mut(1..=len)?;
        calls += 1;
        // The kernel panics if it meets what an earlier trial wrote.
        let call = if unroll == 1 { increment::<1>(values, 6) } else { increment::<4>(values, 6) };
        call.launch(on, Shape::threads(len).block(block))
    })?;
    assert_eq!(stream.download(&values)?, [vec![5], vec![6; len], vec![5]].concat());
    Ok((*winner, calls))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[harness::test]
fn it_tunes_once_for_each_size_class(stream: &Stream) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (tuner, warnings) = tuner(folder.path());
    let (winner, calls) = run(&tuner, stream, 100)?;
    assert!(VARIANTS[1..].contains(&winner) && calls == VARIANTS.len() + 1);
    assert_eq!(run(&tuner, stream, 128)?, (winner, 1));
    assert_eq!(run(&tuner, stream, 129)?.1, calls);
    assert_eq!((files(folder.path()).len(), warnings.try_iter().count()), (2, 0));
    Ok(())
}

#[harness::test]
fn a_later_run_follows_the_file_unless_it_is_damaged(stream: &Stream) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    run(&tuner(folder.path()).0, stream, 100)?;
    let file = files(folder.path()).remove(0);
    let text = fs::read_to_string(&file).unwrap();
    let question = text.split_once("winner:").unwrap().0;
    let run_with = |contents: &[u8]| {
        fs::write(&file, contents).unwrap();
        let (tuner, warnings) = tuner(folder.path());
        run(&tuner, stream, 100).map(|(winner, _)| (winner, Vec::from_iter(warnings.try_iter())))
    };
    for (index, variant) in VARIANTS.into_iter().enumerate().skip(1) {
        let chosen = format!("{question}winner: {index} {variant:?}\n");
        assert_eq!(run_with(chosen.as_bytes())?, (variant, vec![]));
    }
    let (newer, unknown) =
        (text.replace("format 1", "format 2"), format!("{question}winner: 9 9\n"));
    for damaged in [b"", &b"\xff\0"[..], question.as_bytes(), newer.as_bytes(), unknown.as_bytes()]
    {
        let (_, warnings) = run_with(damaged)?;
        assert!(matches!(&warnings[..], [only] if only.contains("anew")), "{warnings:?}");
        assert_eq!(run_with(&fs::read(&file).unwrap())?.1, [""; 0]);
    }
    Ok(())
}

#[harness::test]
fn a_folder_that_cannot_be_made_is_only_a_warning(stream: &Stream) -> Result<()> {
    let in_the_way = tempfile::NamedTempFile::new().unwrap();
    let (tuner, warnings) = tuner(in_the_way.path());
    run(&tuner, stream, 10)?;
    assert!(warnings.try_iter().any(|warning| warning.contains("cannot write")));
    Ok(())
}

#[harness::test]
fn a_failure_leaves_the_data_whole(stream: &Stream) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (tuner, mut values) = (tuner(folder.path()).0, stream.upload(&[1, 2, 3, 9])?);
    let mut failure = |blocks: &[usize]| {
        let chosen = tuner.choose(stream, "failing", 4, blocks, |&block, on| {
            on.fill(values.slice_mut(..1)?, 0)?;
            increment::<1>(&mut values, 9).launch(on, Shape::threads(4).block(block))
        });
        chosen.unwrap_err().kind()
    };
    assert_eq!(failure(&[]), ErrorKind::InvalidInput);
    assert_eq!(failure(&[1 << 20]), ErrorKind::InvalidInput);
    assert_eq!(failure(&[1, 32]), ErrorKind::Panic);
    assert_eq!(stream.download(&values)?, [1, 2, 3, 9]);
    assert!(files(folder.path()).is_empty());
    Ok(())
}
