//! The steps that only a Terragrunt unit needs.

use anyhow::Result;

use super::PreparedStack;
use crate::engine::{DependenciesInCode, Rendered};
use crate::report::prose::code;
use crate::report::{Diagnostic, Severity};
use crate::stack::{Module, literals, variables};
use crate::stack_run::reporter::Reporter;

impl PreparedStack {
    /// Finds out what Terragrunt will give the engine, before the engine opens any state.
    pub(super) async fn prepare_unit(
        &mut self,
        rendered: &Rendered,
        reporter: &mut Reporter<'_>,
    ) -> Result<()> {
        let dir_code = self.dir_code.clone();
        let Some(unit) = &dir_code.unit else { return Ok(()) };
        self.workdir.adopt_unit(rendered, &unit.extra_arguments).await?;
        self.read_unit_code(reporter);
        let in_code = DependenciesInCode {
            is_read: &|output| unit.may_read_output(output),
            other_files: unit.other_dependency_files().map(|file| self.root.join(file)).collect(),
            may_have_more: unit.may_hide_dependencies(),
            may_vary_by_command: unit.may_vary_by_command(),
        };
        let facts = self.workdir.inspect_dependencies(rendered, in_code).await?;
        self.dependency_secrets.inferred =
            facts.unflagged.iter().flat_map(literals::json_texts).collect();
        reporter.add_secrets(&self.dependency_secrets.inferred);
        let disabled = facts.disabled.iter().map(|name| {
            format!(
                "The dependency {} has `enabled = false`, so its `mock_outputs` are applied as if they were real.",
                code(name)
            )
        });
        let unflagged = (!facts.unflagged.is_empty()).then(|| {
            "All outputs of the unit's dependencies are hidden. To learn which are sensitive, plangate \
             must be able to run a Bash script from the temporary directory."
                .to_owned()
        });
        let warnings = disabled.chain(unflagged);
        self.warnings.extend(warnings.map(|summary| Diagnostic::new(Severity::Warning, summary)));
        Ok(())
    }

    /// Only an apply does this: what Terragrunt evaluates for `apply` may need that job's login.
    pub async fn prepare_apply(&self) -> Result<()> {
        match &self.dir_code.unit {
            Some(unit) if unit.may_vary_by_command() && !unit.extra_arguments.is_empty() => {
                self.workdir.adopt_apply_flags(&unit.extra_arguments).await
            }
            _ => Ok(()),
        }
    }

    /// A unit's code is in Terragrunt's cache, and has its generated files only after `init`.
    pub(super) fn read_unit_code(&mut self, reporter: &mut Reporter<'_>) {
        self.module = Module::read(self.workdir.code_dir());
        self.workdir.has_constants = self.module.has_constants;
        reporter.add_secret_inputs(
            self.workdir.code_dir(),
            &self.module,
            &self.workdir.arguments,
            &[],
            &self.workdir.env,
        );
        let given = self.workdir.variables_of_unit();
        let secrets =
            variables::sensitive_values(self.workdir.code_dir(), &self.module, &[], given);
        reporter.add_secrets(&secrets);
    }
}
