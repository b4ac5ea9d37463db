//! Where a tensor's elements lie, and whether a parameter can take them there.

use crate::interop::dlpack::{Axes, Tensor, row_major};

/// What a parameter's type can describe.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Neighbours, in row-major order.
    Slice,
    /// Rows of neighbours.
    Matrix,
    /// So many axes, at any strides that are not negative.
    Tensor(usize),
}

impl Form {
    pub const fn rank(self) -> Option<usize> {
        match self {
            Self::Slice => None,
            Self::Matrix => Some(2),
            Self::Tensor(rank) => Some(rank),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    pub size: usize,
    /// In elements.
    pub stride: i64,
}

pub struct Layout {
    /// Of the first element.
    pub address: usize,
    element_bytes: usize,
    pub axes: Axes<Step>,
}

impl Layout {
    /// Strides that make no difference, as that of an axis of one element, become a dense tensor's.
    pub fn of(tensor: &Tensor) -> Self {
        let (shape, element_bytes) = (tensor.shape(), usize::from(tensor.data_type.bits / 8));
        match tensor.strides.as_deref().filter(|_| !shape.contains(&0)) {
            Some(strides) => Self::new(tensor.address, element_bytes, shape, strides),
            None => Self::new(tensor.address, element_bytes, shape, &row_major(shape)),
        }
    }

    fn new(address: usize, element_bytes: usize, shape: &[usize], strides: &[i64]) -> Self {
        let steps = shape.iter().zip(strides).map(|(&size, &stride)| Step { size, stride });
        let (mut axes, mut dense) = (Axes::from_iter(steps), 1);
        for axis in axes.iter_mut().rev() {
            if axis.size == 1 {
                axis.stride = dense;
            }
            dense = axis.stride.saturating_mul(axis.size as i64);
        }
        Self { address, element_bytes, axes }
    }

    fn is_empty(&self) -> bool {
        self.axes.iter().any(|axis| axis.size == 0)
    }

    /// The elements from the lowest address to the highest.
    pub fn span(&self) -> usize {
        if self.is_empty() { 0 } else { 1 + reach(self.axes.iter()) }
    }

    pub fn bytes(&self) -> usize {
        self.span() * self.element_bytes
    }

    fn lowest_address(&self) -> usize {
        let before = reach(self.axes.iter().filter(|axis| axis.stride < 0));
        self.address - before * self.element_bytes
    }

    /// The same elements in `form`, whose first axis stands for any that it has no room for.
    pub fn fit(&self, form: Form) -> Option<Self> {
        let (leading, rest) = self.axes.split_at(self.axes.len() + 1 - form.rank().unwrap_or(1));
        let dense = rest.first().map_or(1, |next| next.stride.saturating_mul(next.size as i64));
        let long = leading.iter().filter(|axis| axis.size != 1);
        let first = Step {
            size: leading.iter().map(|axis| axis.size).product(),
            stride: long.clone().next_back().map_or(dense, |axis| axis.stride),
        };
        let axes = Axes::from_iter([first].into_iter().chain(rest.iter().copied()));
        let are_one_axis = long.clone().zip(long.skip(1)).all(|(outer, inner)| {
            inner.stride.checked_mul(inner.size as i64) == Some(outer.stride)
        });
        let suits = match form {
            Form::Slice => first.stride == 1,
            Form::Matrix => axes[1].stride == 1 && first.stride >= axes[1].size as i64,
            Form::Tensor(_) => axes.iter().all(|axis| axis.stride >= 0),
        };
        let is_aligned = self.address.is_multiple_of(self.element_bytes);
        (self.is_empty() || (are_one_axis && suits && is_aligned)).then_some(Self { axes, ..*self })
    }

    /// Whether each stride steps over all that the smaller ones reach, so that no two indices meet.
    pub fn is_nested(&self) -> bool {
        let long = || self.axes.iter().enumerate().filter(|(_, axis)| axis.size > 1);
        self.is_empty()
            || long().all(|(index, axis)| {
                let stride = axis.stride.unsigned_abs();
                let within =
                    long().filter(|(i, it)| *i != index && it.stride.unsigned_abs() <= stride);
                stride as usize > reach(within.map(|(_, axis)| axis))
            })
    }

    /// Whether some of the bytes that one spans lie in the other's span.
    pub fn spans_meet(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.lowest_address(), other.lowest_address());
        ours.max(theirs) < (ours + self.bytes()).min(theirs + other.bytes())
    }

    /// Whether they are sure to share no element because they take turns, as columns of a matrix do.
    pub fn alternates_with(&self, other: &Self) -> bool {
        let strides =
            |it: &Self, axis: &Step| axis.stride.unsigned_abs() as usize * it.element_bytes;
        let periods = self.axes.iter().map(|axis| strides(self, axis));
        let periods = periods.chain(other.axes.iter().map(|axis| strides(other, axis)));
        periods.filter(|&period| period > 0).any(|period| {
            // Modulo the period, each keeps to so many bytes from its lowest address on.
            let width = |it: &Self| {
                let inner = it.axes.iter().filter(|axis| !strides(it, axis).is_multiple_of(period));
                (1 + reach(inner)) * it.element_bytes
            };
            let gap = (other.lowest_address() % period + period - self.lowest_address() % period)
                % period;
            width(self) <= gap && gap + width(other) <= period
        })
    }
}

/// How many elements apart the two ends of these axes lie.
fn reach<'a>(axes: impl Iterator<Item = &'a Step>) -> usize {
    axes.map(|axis| axis.size.saturating_sub(1) * axis.stride.unsigned_abs() as usize).sum()
}
