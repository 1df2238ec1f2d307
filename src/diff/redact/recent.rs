//! Remembers the answers for short texts. A plan has the same few names and values again and again.

use std::cell::RefCell;
use std::hash::BuildHasher;

use compact_str::CompactString;
use foldhash::fast::FixedState;

/// A new text takes the slot of an older one, so the memory stays small for any plan.
const SLOTS: usize = 8192;
const LONGEST: usize = 128;

pub struct Recent<T>(RefCell<Vec<Option<(CompactString, T)>>>);

impl<T: Copy> Recent<T> {
    pub fn new() -> Self {
        Self(RefCell::new(vec![None; SLOTS]))
    }

    pub fn get(&self, text: &str) -> Option<T> {
        let slots = self.0.borrow();
        let (known, answer) = slots[slot(text)?].as_ref()?;
        (known == text).then_some(*answer)
    }

    pub fn set(&self, text: &str, answer: T) {
        if let Some(slot) = slot(text) {
            self.0.borrow_mut()[slot] = Some((text.into(), answer));
        }
    }

    pub fn clear(&self) {
        self.0.borrow_mut().fill(None);
    }
}

fn slot(text: &str) -> Option<usize> {
    (text.len() <= LONGEST).then(|| FixedState::default().hash_one(text) as usize % SLOTS)
}
