//! Awaiting work, and waiting with a time limit.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use pollster::block_on;
use warpsmith::prelude::*;
use warpsmith::{ErrorKind, Pending, Result};

use crate::support::*;

/// Polls once, and gives the channel on which that poll's waker signals.
fn poll<T>(future: &mut Pending<T>) -> (Poll<Result<T>>, Receiver<()>) {
    struct Signal(Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (sender, wakes) = channel();
    let waker = Waker::from(Arc::new(Signal(sender)));
    (Pin::new(future).poll(&mut Context::from_waker(&waker)), wakes)
}

#[harness::test]
fn streams_events_and_downloads_can_be_awaited() -> Result<()> {
    block_on(async {
        let stream = stream()?;
        let mut buffer = stream.zeros(2)?;
        delay(&stream)?;
        let event = stream.event()?;
        (&event).await?;
        assert!(event.is_done()?);

        delay(&stream)?;
        let event = stream.event()?;
        (&stream).await?;
        assert!(event.is_done()?);

        delay(&stream)?;
        stream.fill(&mut buffer, 3u32)?;
        let snapshot = stream.download_async(&buffer)?;
        stream.fill(&mut buffer, 4)?;
        assert_eq!(snapshot.await?, [3, 3]);
        Ok(())
    })
}

#[harness::test(alone)]
fn only_the_latest_waker_is_woken_and_only_when_the_work_is_done() -> Result<()> {
    let stream = stream()?;
    let gate = gate(&stream)?;
    let mut done = stream.done();
    let ((first, stale), (second, wakes)) = (poll(&mut done), poll(&mut done));
    assert!(first.is_pending() && second.is_pending());
    assert!(wakes.recv_timeout(Duration::from_millis(30)).is_err());
    drop(gate);
    wakes.recv_timeout(PATIENCE).unwrap();
    assert!(matches!(poll(&mut done).0, Poll::Ready(Ok(()))));
    assert!(stale.try_recv().is_err());
    Ok(())
}

#[harness::test(alone)]
fn an_earlier_future_is_not_held_up_by_a_later_one() -> Result<()> {
    let stream = stream()?;
    let (first_gate, mut early) = (gate(&stream)?, stream.done());
    let (second_gate, mut late) = (gate(&stream)?, stream.done());
    let (_, late_wakes) = poll(&mut late);
    let (_, early_wakes) = poll(&mut early);
    drop(first_gate);
    early_wakes.recv_timeout(PATIENCE / 2).unwrap();
    assert!(late_wakes.try_recv().is_err());
    drop(second_gate);
    late.wait()
}

#[harness::test(alone)]
fn a_wait_that_times_out_can_be_repeated() -> Result<()> {
    let stream = stream()?;
    let buffer = stream.upload(&[1, 2])?;
    stream.download_async(&buffer)?.wait()?;
    let gate = gate(&stream)?;
    let mut download = stream.download_async(&buffer)?;
    let limit = Duration::from_millis(5);
    assert_fails(download.wait_timeout(limit), ErrorKind::Timeout, &["5ms"]);
    assert_fails(stream.synchronize_timeout(Duration::ZERO), ErrorKind::Timeout, &[]);
    drop(gate);
    assert_eq!(download.wait_timeout(Duration::MAX)?, [1, 2]);
    assert_invalid(download.wait(), &["already given"]);
    Ok(())
}

#[harness::test]
fn a_polled_future_can_be_dropped() -> Result<()> {
    let stream = stream()?;
    let buffer = stream.filled(1000, 1u32)?;
    delay(&stream)?;
    let mut download = stream.download_async(&buffer)?;
    let _ = poll(&mut download);
    drop(download);
    let bystander = PinnedBuffer::<u32>::zeros(stream.device(), 1000)?;
    stream.synchronize()?;
    assert_eq!(*bystander.read()?, [0; 1000]);
    Ok(())
}
