//! What a thread has learnt through release and acquire: a vector clock that shares its structure.
//!
//! In a chain of `n` blocks, each knows of all before it. Copied clocks would take `n²` space and
//! time; as persistent Patricia trees they take `n log n`.

use std::rc::Rc;

/// A map from keys to times, in which a missing key has the time 0.
#[derive(Clone, Default)]
pub struct VectorClock(Option<Rc<Node>>);

struct Node {
    /// What all keys below have in common: the bits above `bit`, or a leaf's whole key.
    prefix: u64,
    /// The highest bit in which they differ; 0 for a leaf.
    bit: u64,
    content: Content,
}

enum Content {
    Time(u32),
    Children([Rc<Node>; 2]),
}

impl VectorClock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, key: u64) -> u32 {
        let Some(mut node) = self.0.as_ref() else { return 0 };
        loop {
            match &node.content {
                Content::Time(time) => return if node.prefix == key { *time } else { 0 },
                Content::Children(children) => node = &children[usize::from(key & node.bit != 0)],
            }
        }
    }

    pub fn raise(&mut self, key: u64, time: u32) {
        if self.get(key) < time {
            self.join(&Self(Some(Rc::new(Node {
                prefix: key,
                bit: 0,
                content: Content::Time(time),
            }))));
        }
    }

    pub fn join(&mut self, other: &Self) {
        let Some(other) = &other.0 else { return };
        self.0 = Some(self.0.as_ref().map_or_else(|| Rc::clone(other), |own| join(own, other)));
    }
}

fn above(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

/// Gives back one of its arguments wherever it can, so that later joins stop at equal pointers.
fn join(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    let (a, b) = if a.bit >= b.bit { (a, b) } else { (b, a) };
    let children = match (&a.content, &b.content) {
        _ if Rc::ptr_eq(a, b) => return Rc::clone(a),
        (Content::Time(x), Content::Time(y)) if a.prefix == b.prefix => {
            return Rc::clone(if x > y { a } else { b });
        }
        (Content::Children(x), Content::Children(y)) if (a.prefix, a.bit) == (b.prefix, b.bit) => {
            [join(&x[0], &y[0]), join(&x[1], &y[1])]
        }
        (Content::Children(x), _) if above(b.prefix, a.bit) == a.prefix => {
            let (mut children, side) = (x.clone(), usize::from(b.prefix & a.bit != 0));
            children[side] = join(&x[side], b);
            children
        }
        _ => {
            let bit = 1 << (a.prefix ^ b.prefix).ilog2();
            let children = if a.prefix & bit == 0 { [a, b] } else { [b, a] }.map(Rc::clone);
            let content = Content::Children(children);
            return Rc::new(Node { prefix: above(a.prefix, bit), bit, content });
        }
    };
    let has_them = |node: &&Rc<Node>| matches!(&node.content, Content::Children(own) if (0..2).all(|i| Rc::ptr_eq(&own[i], &children[i])));
    match [b, a].into_iter().find(has_them) {
        Some(same) => Rc::clone(same),
        None => {
            Rc::new(Node { prefix: a.prefix, bit: a.bit, content: Content::Children(children) })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_vector_clock() {
        let mut random = fastrand::Rng::with_seed(7);
        let keys: Vec<u64> = (0..40).map(|_| random.u64(..1 << 33) >> random.u32(..33)).collect();
        let mut clocks = vec![(VectorClock::default(), std::collections::HashMap::new()); 8];
        for step in 1..3000 {
            let (to, from) = (random.usize(..8), clocks[random.usize(..8)].clone());
            let (tree, model) = &mut clocks[to];
            let mut learnt = vec![(keys[random.usize(..40)], random.u32(..step))];
            tree.raise(learnt[0].0, learnt[0].1);
            if random.u8(..4) == 0 {
                tree.join(&from.0);
                learnt.extend(from.1);
            }
            for (key, time) in learnt {
                model.insert(key, time.max(model.get(&key).copied().unwrap_or(0)));
            }
            assert!(keys.iter().all(|key| tree.get(*key) == model.get(key).copied().unwrap_or(0)));
        }
    }
}
