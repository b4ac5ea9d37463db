pub mod sys {}
#[derive(Debug)]
pub struct Entries;
impl Entries {
    pub const fn of<K>() -> Self {
        Self
    }
}
