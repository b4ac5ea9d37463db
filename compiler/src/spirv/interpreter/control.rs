//! An interpreter's own variables, and the calls and returns that move them.

use warpsmith_llvm::{Block, Builder, Predicate, Type, Value};

use super::body::{self, Call};
use super::saved::Cursor;
use crate::spirv::ssa;

/// The number of the place at which the loop ends.
const END: u64 = 0;

pub struct Control {
    /// Where the next turn starts.
    place: Value,
    /// The words in use on the stack of calls. The last says where to go after a return.
    words: Value,
    /// The offset of the running function's locals.
    frame: Value,
    calls: Value,
    locals: Value,
    dispatch: Block,
    places: Vec<(Value, Block)>,
}

impl Control {
    /// Starts on `host`, which has no blocks yet, and whose last parameters are the stacks.
    pub fn new(host: Value) -> Self {
        let [entry, dispatch] = [(); 2].map(|()| host.append_block());
        Builder::at_end(entry).jump(dispatch);
        let [place, words, frame] = [(); 3].map(|()| ssa::variable(host, host.context().int(32)));
        let [.., calls, locals] = host.parameters()[..] else { unreachable!("it has the stacks") };
        Self { place, words, frame, calls, locals, dispatch, places: Vec::new() }
    }

    fn word(&self) -> Type {
        self.place.element_type()
    }

    fn plus(&self, builder: &Builder, variable: Value, by: u64) -> Value {
        builder.add(builder.load(self.word(), variable), self.word().constant(by))
    }

    /// Lets a turn start at `block`.
    pub fn number(&mut self, block: Block) -> Value {
        let number = self.word().constant(END + 1 + self.places.len() as u64);
        self.places.push((number, block));
        number
    }

    /// Moves a function's locals to the current frame. Gives their bytes.
    pub fn lay_out(&self, locals: &[Value]) -> u64 {
        let (layout, byte) =
            (self.dispatch.function().module().layout(), self.word().context().int(8));
        locals.iter().fold(0, |end: u64, &local| {
            let start = end.next_multiple_of(local.alignment().into());
            let count = local.operand(0).as_u64().expect("Rust's locals have fixed sizes");
            let size = count * layout.size(local.element_type());
            body::remake_at_uses(local, |builder| {
                let frame = builder.load(self.word(), self.frame);
                builder.offset(builder.element(byte, self.locals, &[frame]), start)
            });
            local.erase();
            start + size
        })
    }

    /// Makes `call` go to the place `start`. Gives the block that pushes on the stack, and how many bytes.
    pub fn call(&mut self, call: &Call, start: Value, own_frame: u64) -> (Block, u64) {
        let push = call.before.function().append_block();
        call.before.terminator().set_successor(0, push);
        let builder = Builder::at_end(push);
        let mut cursor = Cursor::new(&builder, self.calls, builder.load(self.word(), self.words));
        for &variable in &call.saved {
            cursor.store(builder.load(variable.element_type(), variable));
        }
        cursor.store(self.number(call.resume));
        let (words, steps) = (cursor.words, [(self.words, cursor.words), (self.frame, own_frame)]);
        for (variable, by) in steps {
            builder.store(self.plus(&builder, variable, by), variable);
        }
        builder.store(start, self.place);
        builder.jump(self.dispatch);

        let builder = Builder::before(call.resume.start());
        for (variable, by) in steps {
            builder.store(self.plus(&builder, variable, by.wrapping_neg()), variable);
        }
        let mut cursor = Cursor::new(&builder, self.calls, builder.load(self.word(), self.words));
        for &variable in &call.saved {
            builder.store(cursor.load(variable.element_type()), variable);
        }
        (push, 4 * words)
    }

    /// Goes on to `push` only if each stack has room for so many more bytes. Gives the other way.
    pub fn guard(&self, push: Block, more: [u64; 2], stack_bytes: [u64; 2]) -> Builder {
        let (test, overflow) = (Block::split_before(push.start()), push.function().append_block());
        let builder = Builder::at_end(test);
        let lacks = |variable, which: usize, unit: u64| {
            let limit = self.word().constant(stack_bytes[which] / unit);
            builder.compare(
                Predicate::Ugt,
                self.plus(&builder, variable, more[which] / unit),
                limit,
            )
        };
        builder.branch(
            builder.or(lacks(self.words, 0, 4), lacks(self.frame, 1, 1)),
            overflow,
            push,
        );
        Builder::at_end(overflow)
    }

    pub fn ret(&self, block: Block) {
        block.terminator().erase();
        let builder = Builder::at_end(block);
        let last = self.plus(&builder, self.words, u64::MAX);
        builder.store(Cursor::new(&builder, self.calls, last).load(self.word()), self.place);
        builder.jump(self.dispatch);
    }

    /// Starts the loop at the place `start`. Gives what follows the last return.
    pub fn finish(self, start: Value) -> Builder {
        let (host, word) = (self.dispatch.function(), self.word());
        let builder = Builder::before(host.entry().terminator());
        builder.store(word.constant(END), self.calls);
        builder.store(word.constant(1), self.words);
        builder.store(word.zero(), self.frame);
        builder.store(start, self.place);
        let (builder, end) = (Builder::at_end(self.dispatch), host.append_block());
        builder.switch(builder.load(word, self.place), end, &self.places);
        Builder::at_end(end)
    }
}
