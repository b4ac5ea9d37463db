//! ndarray's arrays, up and down.

use ndarray::{Array, ArrayRef, Dimension, IntoDimension};

use crate::{DeviceBuffer, Error, ErrorKind, Plain, Readable, Result, Stream};

/// Transfers of arrays. On the device their elements are in row-major order, whatever their
/// strides on the host.
///
/// ```
/// use warpsmith::interop::ndarray::Arrays;
///
/// let stream = warpsmith::Device::best()?.stream()?;
/// let matrix = ndarray::array![[1, 2, 3], [4, 5, 6]];
/// let transposed = stream.upload_array(&matrix.t())?;
/// assert_eq!(stream.download(&transposed)?, [1, 4, 2, 5, 3, 6]);
/// assert_eq!(stream.download_array(&transposed, (3, 2))?, matrix.t());
/// # warpsmith::Result::<()>::Ok(())
/// ```
pub trait Arrays {
    /// A new buffer that holds a copy of `array`.
    fn upload_array<T: Plain, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<DeviceBuffer<T>>;

    /// Waits for the work queued so far, and gives a buffer or slice as an array of this shape.
    fn download_array<'a, T: Plain, S: IntoDimension>(
        &self,
        from: impl Readable<'a, Item = T>,
        shape: S,
    ) -> Result<Array<T, S::Dim>>;
}

impl Arrays for Stream {
    fn upload_array<T: Plain, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<DeviceBuffer<T>> {
        self.upload(array.as_standard_layout().as_slice().expect("that layout is contiguous"))
    }

    fn download_array<'a, T: Plain, S: IntoDimension>(
        &self,
        from: impl Readable<'a, Item = T>,
        shape: S,
    ) -> Result<Array<T, S::Dim>> {
        let (items, shape) = (self.download(from)?, shape.into_dimension());
        let len = items.len();
        Array::from_shape_vec(shape.clone(), items).map_err(|_| {
            let message = format!(
                "cannot download {len} elements as an array of shape {:?}; correct the shape, or \
                 pass a slice of its size",
                shape.slice()
            );
            Error::new(ErrorKind::InvalidInput, message)
        })
    }
}
