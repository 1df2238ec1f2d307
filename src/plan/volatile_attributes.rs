//! Attributes that only the provider sets and that move by themselves. Taken for possible drift,
//! each would cost every check a load of the provider's schema.

use super::Value;

/// Of this type of resource.
pub(super) fn attribute_of(kind: &str) -> Option<&'static str> {
    (kind == "aws_db_instance").then_some("latest_restorable_time")
}

impl Value<'_> {
    /// For the attributes of a resource of this type.
    pub fn without_clock(mut self, kind: &str) -> Self {
        if let (Some(clock), Self::Map(entries)) = (attribute_of(kind), &mut self) {
            entries.retain(|(name, _)| name != clock);
        }
        self
    }
}
