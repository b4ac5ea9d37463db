//! Checks the inputs' shapes, and works out those of the outputs.

use std::fmt::{self, Display};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::Param;
use crate::interop::dlpack::Axes;

/// One axis in `#[shape(..)]` or `#[output(..)]`.
#[doc(hidden)]
pub struct Axis {
    pub text: &'static str,
    /// `None` for `..`.
    pub formula: Option<Formula>,
}

#[doc(hidden)]
pub enum Formula {
    Number(i64),
    Name(&'static str),
    Binary(&'static Formula, char, &'static Formula),
}

#[derive(Clone, IntoPyObject)]
pub enum Size<'py> {
    Known(i64),
    /// A `SymInt`, while PyTorch traces. Comparing one would tie the graph to its present value, so
    /// that is left to the real call.
    Symbolic(Bound<'py, PyAny>),
}

impl<'py> Size<'py> {
    pub fn traced(size: Bound<'py, PyAny>) -> PyResult<Self> {
        if size.is_instance_of::<pyo3::types::PyInt>() {
            size.extract().map(Self::Known)
        } else {
            Ok(Self::Symbolic(size))
        }
    }

    fn differs(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Known(ours), Self::Known(theirs)) if ours != theirs)
    }

    /// `None` after an overflow, or a division by zero.
    fn combine(self, py: Python<'py>, sign: char, other: Self) -> PyResult<Option<Self>> {
        if let (&Self::Known(left), &Self::Known(right)) = (&self, &other) {
            let floor = || {
                Some(
                    left.checked_div(right)?
                        - i64::from(left % right != 0 && (left < 0) != (right < 0)),
                )
            };
            let result = match sign {
                '+' => left.checked_add(right),
                '-' => left.checked_sub(right),
                '*' => left.checked_mul(right),
                _ => floor(),
            };
            return Ok(result.map(Self::Known));
        }
        let left = self.into_pyobject(py)?;
        let result = match sign {
            '+' => left.add(other),
            '-' => left.sub(other),
            '*' => left.mul(other),
            _ => left.floor_div(other),
        };
        Self::traced(result?).map(Some)
    }
}

impl Display for Size<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(size) => size.fmt(f),
            Self::Symbolic(size) => size.fmt(f),
        }
    }
}

/// What the names in a call's shapes stand for.
pub struct Sizes<'py> {
    py: Python<'py>,
    named: Axes<(&'static str, Size<'py>)>,
    /// What `..` stands for.
    leading: Option<Axes<Size<'py>>>,
}

impl<'py> Sizes<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, named: Axes::new(), leading: None }
    }

    /// The first value of a name is the one that counts.
    pub fn set(&mut self, name: &'static str, size: &Size<'py>) {
        if self.get(name).is_none() {
            self.named.push((name, size.clone()));
        }
    }

    fn get(&self, name: &str) -> Option<&Size<'py>> {
        self.named.iter().find(|(known, _)| *known == name).map(|(_, size)| size)
    }

    /// Checks the number of an input's axes, and notes the sizes that it is the first to give.
    pub fn learn(
        &mut self,
        param: &Param,
        rank: Option<usize>,
        shape: &[Size<'py>],
    ) -> PyResult<()> {
        let has_leading = param.shape.and_then(<[_]>::first).is_some_and(|it| it.formula.is_none());
        let Some(rank) = param.shape.map(<[_]>::len).or(rank) else { return Ok(()) };
        let rank = rank - usize::from(has_leading);
        if shape.len() < rank || (shape.len() > rank && !has_leading) {
            let (name, least) = (param.name, if has_leading { "at least " } else { "" });
            let axes = if rank == 1 { "axis" } else { "axes" };
            return Err(PyValueError::new_err(format!(
                "`{name}` has shape {}, and must have {least}{rank} {axes}",
                list(shape)
            )));
        }
        let (leading, rest) = shape.split_at(shape.len() - rank);
        if has_leading {
            self.leading.get_or_insert_with(|| leading.into());
        }
        let formulas = param.shape.into_iter().flatten().filter_map(|axis| axis.formula.as_ref());
        for (formula, size) in formulas.zip(rest) {
            if let Formula::Name(name) = formula {
                self.set(name, size);
            }
        }
        Ok(())
    }

    /// Checks an input, once all have been learnt from.
    pub fn check(&self, param: &Param, shape: &[Size<'py>]) -> PyResult<()> {
        let Some(axes) = param.shape else { return Ok(()) };
        let wanted = self.shape_of(param)?;
        if wanted.len() == shape.len() && !wanted.iter().zip(shape).any(|(a, b)| a.differs(b)) {
            return Ok(());
        }
        Err(PyValueError::new_err(format!(
            "`{}` has shape {}, and must have {}, which the other arguments make {}",
            param.name,
            list(shape),
            list(axes.iter().map(|axis| axis.text)),
            list(&wanted)
        )))
    }

    pub fn shape_of(&self, param: &Param) -> PyResult<Axes<Size<'py>>> {
        let mut shape = Axes::new();
        for Axis { text, formula } in param.shape.unwrap_or_default() {
            let refusal = |problem: &dyn Display| {
                let name = param.name;
                PyValueError::new_err(format!("the size `{text}` of `{name}` {problem}"))
            };
            match (formula, &self.leading) {
                (None, Some(leading)) => shape.extend(leading.iter().cloned()),
                (None, None) => return Err(refusal(&"is unknown; pass a tensor that has it")),
                (Some(formula), _) => match self.evaluate(formula, &refusal)? {
                    Size::Known(size @ ..0) => return Err(refusal(&format!("would be {size}"))),
                    size => shape.push(size),
                },
            }
        }
        Ok(shape)
    }

    fn evaluate(
        &self,
        formula: &Formula,
        refusal: &impl Fn(&dyn Display) -> PyErr,
    ) -> PyResult<Size<'py>> {
        match *formula {
            Formula::Number(number) => Ok(Size::Known(number)),
            Formula::Name(name) => self.get(name).cloned().ok_or_else(|| {
                refusal(&format!("is unknown, since no argument gives `{name}` a whole number"))
            }),
            Formula::Binary(left, sign, right) => {
                let (left, right) = (self.evaluate(left, refusal)?, self.evaluate(right, refusal)?);
                let size = left.combine(self.py, sign, right)?;
                size.ok_or_else(|| refusal(&"overflows, or divides by zero"))
            }
        }
    }
}

fn list(items: impl IntoIterator<Item: Display>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", "))
}
