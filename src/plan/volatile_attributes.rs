//! Attributes that only the provider sets and that change all the time. If they counted as possible
//! drift, every freshness check would have to load the provider's schema.

use super::Value;

pub(super) fn attribute_of(kind: &str) -> Option<&'static str> {
    (kind == "aws_db_instance").then_some("latest_restorable_time")
}

impl Value<'_> {
    /// Removes the volatile attribute from the attributes of a resource of type `kind`.
    pub fn without_volatile_attribute(mut self, kind: &str) -> Self {
        if let (Some(volatile), Self::Map(entries)) = (attribute_of(kind), &mut self) {
            entries.retain(|(name, _)| name != volatile);
        }
        self
    }
}
