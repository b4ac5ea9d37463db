//! The function that multiplies cooperative matrices, given each lane's words of them.

use spirv::{CooperativeMatrixUse, FPEncoding, Op, Scope};
use warpsmith_image::spirv::Extra;

use super::module::{Id, Module};

impl Module {
    /// The function for [`MatrixProduct`](crate::spirv::operation::Operation::MatrixProduct), which exists
    /// only on a device that has the `extra`.
    pub fn matrix_product(&mut self, extra: Extra) -> Id {
        self.extras.insert(Extra::Matrices);
        self.once(Op::Function, &[(extra == Extra::Matrices).into()], |module| {
            Helper { module, extra }.product()
        })
    }
}

struct Helper<'a> {
    module: &'a mut Module,
    extra: Extra,
}

impl Helper<'_> {
    fn product(&mut self) -> Id {
        use CooperativeMatrixUse::*;
        let (word, float) = (self.module.int(32), self.module.float(32));
        let (half, pair) = if self.extra == Extra::Matrices {
            let half = self.module.float(16);
            (half, self.module.ty(Op::TypeVector, &[half, 2]))
        } else {
            let half = self.ty(Op::TypeFloat, &[16, FPEncoding::BFloat16KHR as u32]);
            (half, self.ty(Op::TypeVector, &[half, 2]))
        };
        let a = self.matrix_type(half, 16, MatrixAKHR);
        // NVIDIA's driver has no narrower product of `bf16`, and drops the half that is not read.
        let cols = if self.extra == Extra::Matrices { 8 } else { 16 };
        let b = self.matrix_type(half, cols, MatrixBKHR);
        let sums = self.matrix_type(float, cols, MatrixAccumulatorKHR);
        let result = self.module.ty(Op::TypeVector, &[float, 4]);
        let parameters = [[float; 4].as_slice(), &[word; 6]].concat();
        let signature = self.module.ty(Op::TypeFunction, &[&[result], &parameters[..]].concat());

        let function = self.value(Op::Function, result, &[0, signature]);
        let given = parameters.iter().map(|&ty| self.value(Op::FunctionParameter, ty, &[]));
        let (given, label) = (Vec::from_iter(given), self.module.id());
        self.add(Op::Label, &[label]);
        let mut halves = Vec::new();
        for &word in &given[4..] {
            let both = self.value(Op::Bitcast, pair, &[word]);
            halves.extend([0, 1].map(|at| self.value(Op::CompositeExtract, half, &[both, at])));
        }
        // That driver lists the 8 by 8 parts of `a` and of the sums row by row, unlike `mma.sync`.
        let slots = [0, 1, cols / 4, cols / 4 + 1];
        let operands = [
            self.matrix(a, &halves[..8], &[0, 1, 4, 5, 2, 3, 6, 7]),
            self.matrix(b, &halves[8..], &[0, 1, 2, 3]),
            self.matrix(sums, &given[..4], &slots),
        ];
        let sums = self.value(Op::CooperativeMatrixMulAddKHR, sums, &operands);
        let sums = slots.map(|at| self.value(Op::CompositeExtract, float, &[sums, at]));
        let sums = self.value(Op::CompositeConstruct, result, &sums);
        self.add(Op::ReturnValue, &[sums]);
        self.add(Op::FunctionEnd, &[]);
        function
    }

    /// A lane has at least these `slots`, since 32 share the matrix. Any others repeat the first.
    fn matrix(&mut self, ty: Id, components: &[Id], slots: &[u32]) -> Id {
        let filled = self.value(Op::CompositeConstruct, ty, &components[..1]);
        components.iter().zip(slots).skip(1).fold(filled, |matrix, (&component, &at)| {
            self.value(Op::CompositeInsert, ty, &[component, matrix, at])
        })
    }

    fn matrix_type(&mut self, of: Id, cols: u32, role: CooperativeMatrixUse) -> Id {
        let [scope, rows, cols, role] =
            [Scope::Subgroup as u32, 16, cols, role as u32].map(|it| self.module.word(it));
        self.ty(Op::TypeCooperativeMatrixKHR, &[of, scope, rows, cols, role])
    }

    fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        let needs = self.extra;
        self.module.once(op, operands, |module| {
            let id = module.id();
            module.globals.add_if(Some((needs, true)), op, &[&[id], operands].concat());
            id
        })
    }

    fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.id();
        self.add(op, &[&[ty, id], operands].concat());
        id
    }

    fn add(&mut self, op: Op, operands: &[u32]) {
        self.module.helpers.add_if(Some((self.extra, true)), op, operands);
    }
}
