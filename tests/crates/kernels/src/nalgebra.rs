use nalgebra::Matrix4;

/// From a matrix of 16 signed bytes: its inverse, its determinant and its singular values.
pub fn compute(input: &[u8]) -> [f64; 21] {
    let matrix = Matrix4::from_iterator(input.iter().map(|&byte| f64::from(byte as i8)));
    let (lu, mut all) = (matrix.lu(), [0.0; 21]);
    all[..16].copy_from_slice(lu.try_inverse().unwrap_or_default().as_slice());
    all[16] = lu.determinant();
    all[17..].copy_from_slice(matrix.singular_values().as_slice());
    all
}

kernel_of!(compute -> [f64; 21]);
