//! A change of the report, with the unredacted entry of the plan that it comes from.

use crate::plan::Resource;
use crate::report::Change;

pub struct Entry<'p, 'a> {
    pub resource: &'p Resource<'a>,
    pub change: Change,
}
