//! What in a change makes it harmful. The values here are not redacted yet.

use super::values::text;
use crate::plan::Value;

pub struct Evidence {
    /// The attribute's path from the resource down.
    pub path: String,
    pub detail: Detail,
}

pub enum Detail {
    Swap(Vec<Scalar>, Vec<Scalar>),
    Is(Vec<Scalar>),
    Stays(Vec<Scalar>),
    Gains(Vec<Scalar>),
    Loses(Vec<Scalar>),
    /// Words that follow the attribute's name, such as "opens TCP port 22 to any address".
    Words(String),
}

pub enum Scalar {
    /// A number or a flag.
    Bare(String),
    Text(String),
    /// A block, a map or an unknown value.
    Other,
}

pub fn scalars<'v>(leaves: impl IntoIterator<Item = &'v Value<'v>>) -> Vec<Scalar> {
    let scalar = |leaf: &Value| match (leaf, text(leaf)) {
        (Value::String(text), _) => Scalar::Text(text.to_string()),
        (_, Some(bare)) => Scalar::Bare(bare.to_owned()),
        (_, None) => Scalar::Other,
    };
    leaves.into_iter().map(scalar).collect()
}
