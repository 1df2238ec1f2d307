//! What is known about how a plan was made, beyond what its JSON says.

#[derive(Clone, Copy, Default)]
pub struct PlanMode {
    /// The engine's exit code or the saved plan says whether planning failed.
    pub failed: Option<bool>,
    pub destroy_mode: bool,
    pub ignores_code: bool,
    pub targeted: bool,
    pub excluded: bool,
    pub unrefreshed: bool,
    /// Terragrunt used `mock_outputs` in place of a dependency's outputs.
    pub mocked: bool,
}
