//! Arithmetic on integers of any width, held as 64-bit limbs with the lowest first.

use warpsmith_llvm::Predicate::*;
use warpsmith_llvm::{Builder, Opcode, Predicate, Value};

pub struct Limbs<'a>(pub &'a Builder);

impl Limbs<'_> {
    fn number(&self, number: u64) -> Value {
        self.0.context().int(64).constant(number)
    }

    fn carry(&self, predicate: Predicate, a: Value, b: Value) -> Value {
        self.0.select(self.0.compare(predicate, a, b), self.number(1), self.number(0))
    }

    /// Clears the bits above `width`, and adds or drops limbs to suit it.
    pub fn fit(&self, mut limbs: Vec<Value>, width: u32) -> Vec<Value> {
        limbs.resize(width.div_ceil(64) as usize, self.number(0));
        if let (Some(top), used @ 1..) = (limbs.last_mut(), width % 64) {
            *top = self.0.and(*top, self.number((1 << used) - 1));
        }
        limbs
    }

    /// Spreads the sign of a number of `width` bits over `count` whole limbs.
    pub fn sign_extend(&self, mut limbs: Vec<Value>, width: u32, count: usize) -> Vec<Value> {
        let spare = self.number((width.next_multiple_of(64) - width).into());
        let top = limbs.last_mut().expect("at least one limb");
        *top = self.0.binary(Opcode::AShr, self.0.shl(*top, spare), spare);
        let sign = self.0.binary(Opcode::AShr, *top, self.number(63));
        limbs.resize(count, sign);
        limbs
    }

    pub fn add(&self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let mut carry = self.number(0);
        let add = |(&a, &b)| {
            let partial = self.0.add(a, b);
            let sum = self.0.add(partial, carry);
            carry = self.0.or(self.carry(Ult, partial, a), self.carry(Ult, sum, partial));
            sum
        };
        a.iter().zip(b).map(add).collect()
    }

    pub fn sub(&self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let invert =
            |limbs: &[Value]| limbs.iter().map(|&limb| self.0.not(limb)).collect::<Vec<_>>();
        invert(&self.add(&invert(a), b))
    }

    pub fn mul(&self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let mut total = vec![self.number(0); a.len()];
        for (i, &a) in a.iter().enumerate() {
            for (j, &b) in b[..total.len() - i].iter().enumerate() {
                let mut term = vec![self.number(0); i + j];
                term.extend([self.0.mul(a, b), self.mul_high(a, b)]);
                term.resize(total.len(), self.number(0));
                total = self.add(&total, &term);
            }
        }
        total
    }

    fn mul_high(&self, a: Value, b: Value) -> Value {
        let builder = self.0;
        let low = |value| builder.and(value, self.number(u32::MAX.into()));
        let high = |value| builder.lshr(value, self.number(32));
        let first = builder.add(builder.mul(high(a), low(b)), high(builder.mul(low(a), low(b))));
        let second = builder.add(builder.mul(low(a), high(b)), low(first));
        builder.add(builder.add(builder.mul(high(a), high(b)), high(first)), high(second))
    }

    /// For `ashr`, the limbs are sign-extended.
    pub fn shift(&self, opcode: Opcode, limbs: &[Value], by: Value) -> Vec<Value> {
        let (builder, count) = (self.0, limbs.len());
        let fill = match opcode {
            Opcode::AShr => builder.binary(opcode, limbs[count - 1], self.number(63)),
            _ => self.number(0),
        };
        let (whole, part) = (builder.lshr(by, self.number(6)), builder.and(by, self.number(63)));
        let (rest, one) = (builder.sub(self.number(63), part), self.number(1));
        let source = |index: usize, distance: usize| {
            let from = if opcode == Opcode::Shl {
                index.checked_sub(distance)
            } else {
                Some(index + distance)
            };
            from.and_then(|from| limbs.get(from).copied()).unwrap_or(fill)
        };
        let limb = |index| {
            let pick = |further| {
                if let Some(distance) = whole.as_u64() {
                    return source(index, distance as usize + further);
                }
                (1..count).fold(source(index, further), |otherwise, distance| {
                    let is_it = builder.compare(Eq, whole, self.number(distance as u64));
                    builder.select(is_it, source(index, distance + further), otherwise)
                })
            };
            // The neighbour moves in two steps, since no shift may be by 64.
            match opcode {
                Opcode::Shl => builder
                    .or(builder.shl(pick(0), part), builder.lshr(builder.lshr(pick(1), one), rest)),
                _ => builder
                    .or(builder.lshr(pick(0), part), builder.shl(builder.shl(pick(1), one), rest)),
            }
        };
        (0..count).map(limb).collect()
    }

    /// For a signed comparison, the limbs are sign-extended.
    pub fn compare(&self, predicate: Predicate, a: &[Value], b: &[Value]) -> Value {
        let unsigned = match predicate {
            Slt => Ult,
            Sle => Ule,
            Sgt => Ugt,
            Sge => Uge,
            same => same,
        };
        let test = |index: usize| {
            self.0.compare(
                if index + 1 == a.len() { predicate } else { unsigned },
                a[index],
                b[index],
            )
        };
        (1..a.len()).fold(test(0), |lower, index| {
            self.0.select(self.0.compare(Eq, a[index], b[index]), lower, test(index))
        })
    }
}
