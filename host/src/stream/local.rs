//! Values that a stream keeps for the code that uses it.

use std::any::Any;
use std::sync::Mutex;

use crate::Stream;
use crate::sync::lock;

/// The values that no call is using, of any types.
pub(super) type Locals = Mutex<Vec<Box<dyn Any + Send>>>;

impl Stream {
    /// Lends `work` this stream's own `T`, which starts as the default and lives as long as the
    /// stream. It is the place for scratch memory that is worth keeping from call to call.
    ///
    /// Use a private type, so that no other code can reach the value. Nothing is locked: a call
    /// that finds the value in use, on this thread or another, gets a further one. If `work` panics,
    /// the value is dropped. A `T` that holds a handle on this stream keeps both alive for ever.
    ///
    /// ```
    /// # use warpsmith_host::*;
    /// #[derive(Default)]
    /// struct Calls(u32);
    ///
    /// let stream = Device::open("cpu")?.stream()?;
    /// stream.with_local(|Calls(calls)| *calls += 1);
    /// assert_eq!(stream.with_local(|Calls(calls)| *calls), 1);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn with_local<T: Default + Send + 'static, R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let locals = &self.handle.locals;
        let idle = lock(locals).extract_if(.., |local| local.is::<T>()).next();
        let mut local = idle.unwrap_or_else(|| Box::new(T::default()));
        let outcome = work(local.downcast_mut().expect("it was chosen by its type"));
        lock(locals).push(local);
        outcome
    }
}
