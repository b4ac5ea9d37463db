//! Finds NCCL at run time, so that programs start without it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;

use libloading::Library;

use super::Id;
use crate::{Error, ErrorKind, Result};

const FILE: &str = "libnccl.so.2";

pub type Comm = *mut c_void;
type CudaStream = *mut c_void;
type Status = c_int;

macro_rules! functions {
    ($($name:ident($($param:ty),*) -> $result:ty;)*) => {
        #[expect(non_snake_case, reason = "the names in nccl.h")]
        pub struct Nccl {
            $(pub $name: unsafe extern "C" fn($($param),*) -> $result,)*
            _library: Library,
        }

        fn open() -> Result<Nccl, libloading::Error> {
            // SAFETY: NCCL's initialisers can run in any process, and these are its signatures.
            unsafe {
                let library = Library::new(FILE)?;
                Ok(Nccl { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
            }
        }
    };
}

functions! {
    ncclGetErrorString(Status) -> *const c_char;
    ncclGetUniqueId(*mut Id) -> Status;
    ncclCommInitRank(*mut Comm, c_int, Id, c_int) -> Status;
    ncclCommDestroy(Comm) -> Status;
    ncclAllReduce(*const c_void, *mut c_void, usize, c_int, c_int, Comm, CudaStream) -> Status;
    ncclReduceScatter(*const c_void, *mut c_void, usize, c_int, c_int, Comm, CudaStream) -> Status;
    ncclBroadcast(*const c_void, *mut c_void, usize, c_int, c_int, Comm, CudaStream) -> Status;
    ncclAllGather(*const c_void, *mut c_void, usize, c_int, Comm, CudaStream) -> Status;
}

impl Nccl {
    pub fn get() -> Result<&'static Self> {
        static NCCL: LazyLock<Result<Nccl, libloading::Error>> = LazyLock::new(open);
        NCCL.as_ref().map_err(|error| {
            let message = format!(
                "cannot load NCCL: {error}; install it, and put the folder of {FILE} in \
                 LD_LIBRARY_PATH"
            );
            Error::new(ErrorKind::Unsupported, message)
        })
    }

    pub fn check(&self, operation: &str, code: Status) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: it gives a static C string for any code.
        let text = unsafe { CStr::from_ptr((self.ncclGetErrorString)(code)) }.to_string_lossy();
        let message = format!("NCCL cannot {operation}: {text}; NCCL_DEBUG=WARN shows more");
        Err(Error::new(ErrorKind::Driver { code }, message))
    }
}
