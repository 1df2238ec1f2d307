//! Tells the errors that only say that another stack lacks an output. Their only mark is their text,
//! so an error that is not recognised stays an error.

use super::events::Diagnostic;

pub enum MissingOutput {
    Named(String),
    /// The other stack has no state, or no output at all.
    Any,
}

impl Diagnostic {
    /// OpenTofu adds this error to the one that says why a state could not be read.
    pub fn only_repeats_a_failed_read(&self) -> bool {
        self.summary.ends_with("Unable to read remote state")
    }

    /// `holds_outputs` says whether an expression, such as `local.network`, is another stack's outputs.
    pub fn missing_output(&self, holds_outputs: impl Fn(&str) -> bool) -> Option<MissingOutput> {
        let mut values = self.snippet.iter().flat_map(|snippet| &snippet.values);
        let is_on_outputs = values.any(|value| holds_outputs(&value.traversal));
        let quoted = |text: &str, before: &str, after: &str| {
            Some(MissingOutput::Named(text.rsplit_once(before)?.1.split_once(after)?.0.to_owned()))
        };
        match self.summary.as_str() {
            "Unable to find remote state" | "A dependency has no outputs yet" => {
                Some(MissingOutput::Any)
            }
            // Terragrunt's own errors come as text, without a snippet.
            "Unsupported attribute" if is_on_outputs || self.snippet.is_none() => {
                quoted(&self.detail, "This object does not have an attribute named \"", "\"")
            }
            "Invalid index" => {
                let snippet = self.snippet.as_ref()?;
                let at_fault = snippet
                    .code
                    .get(snippet.highlight_start_offset..snippet.highlight_end_offset)?;
                quoted(at_fault, "[\"", "\"]").filter(|_| is_on_outputs)
            }
            _ => None,
        }
    }
}
