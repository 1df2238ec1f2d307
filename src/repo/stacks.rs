//! Which stacks the repository has, and which of them a command works on.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::filter::StackFilter;
use super::work_tree::WorkTree;
use crate::config::{Config, NO_ENVIRONMENT, StackConfig};
use crate::order::OrderError;
use crate::paths::DEFAULT_WORKSPACE;
use crate::policy::arguments::Selection;
use crate::policy::{command, unused_rules};
use crate::report::StackReason;
use crate::report::prose::{code, listed, suggestion};
use crate::rollout::{Member, Rollout};
use crate::stack::{self, Revision, Stack, Survey};
use crate::{console, digest, engine, paths};

pub struct Stacks<'r> {
    pub(super) tree: &'r WorkTree,
    pub(super) config: &'r Config,
    /// The stacks as they were before the change, if there is a change.
    pub(super) before: &'r [StackConfig],
    /// For each stack that reads the state of others, their names.
    pub(super) states_read: &'r OnceCell<Vec<(String, String)>>,
}

/// The stacks that the configuration lists, followed by the discovered stacks.
pub fn declared(
    config: &Config,
    survey: &Survey,
    before: &[StackConfig],
) -> Result<Vec<(StackConfig, StackReason)>> {
    let before: BTreeSet<_> = before.iter().map(|stack| stack.dir.as_str()).collect();
    let mut found = if config.needs_roots() {
        survey.roots_after_change(|dir| before.contains(dir))?
    } else {
        BTreeMap::new()
    };
    let is_stack = |stack: &&StackConfig| !stack.is_matched || found.contains_key(&stack.dir);
    let listed: Vec<_> = config.stacks.iter().filter(is_stack).collect();
    found.retain(|dir, _| config.discovers() && !config.ignored.has(dir));
    listed.iter().for_each(|stack| _ = found.remove(&stack.dir));
    let listed = listed.into_iter().map(|stack| (stack.clone(), StackReason::Listed));
    Ok(listed
        .chain(found.into_iter().map(|(dir, reason)| (StackConfig::bare(dir), reason)))
        .collect())
}

impl<'r> Stacks<'r> {
    pub fn all(&self) -> Result<Vec<Stack>> {
        self.all_with_settings(&StackFilter::default())
    }

    pub(super) fn all_with_settings(&self, filter: &StackFilter) -> Result<Vec<Stack>> {
        let survey = self.tree.survey()?;
        let declared = declared(self.config, survey, self.before)?;
        let mut stacks: Vec<_> =
            declared.iter().map(|(stack, reason)| self.stack(stack, *reason, filter)).collect();
        let invalid = || format!("{} is not valid", self.name_of_config());
        self.check_entries(&declared, &stacks).with_context(invalid)?;
        let mut by_dir = BTreeMap::<_, Vec<_>>::new();
        for stack in &stacks {
            by_dir.entry(stack.dir.clone()).or_default().push(stack.name.clone());
        }
        for stack in &mut stacks {
            stack.shares_dir = by_dir[&stack.dir].len() > 1;
            let dir_code = survey.code_in(&stack.dir);
            let dependencies = dir_code.unit.iter().flat_map(|unit| &unit.dependencies);
            let needed = dependencies.filter_map(|dir| by_dir.get(dir));
            let needed: Vec<_> =
                needed.flatten().filter(|name| !stack.depends_on.contains(name)).cloned().collect();
            stack.depends_on.extend(needed);
        }
        let order = stack::order_of(&stacks).map_err(|error| self.explain(&error, &stacks));
        let mut order = order.with_context(invalid)?;
        // Two stacks may read each other's state, and then only the first reading gives an order.
        for (reader, read) in self.states_read.get_or_init(|| states_read(survey, &stacks)) {
            let stack = stacks
                .iter()
                .position(|stack| stack.name == *reader && !stack.depends_on.contains(read));
            if let Some(stack) = stack.filter(|_| stacks.iter().any(|other| other.name == *read))
                && order.add(reader, read)
            {
                stacks[stack].depends_on.push(read.clone());
            }
        }
        Ok(stacks)
    }

    fn name_of_config(&self) -> &str {
        if self.config.exists { &self.config.name } else { "the order of the stacks" }
    }

    /// What can be checked only once the root modules are known.
    fn check_entries(
        &self,
        declared: &[(StackConfig, StackReason)],
        stacks: &[Stack],
    ) -> Result<()> {
        for entry in &self.config.pattern_entries {
            ensure!(
                declared.iter().any(|(stack, _)| stack.place == entry.place),
                "{}: the pattern {} gives no stack. Check `dir`, and `each`, which is relative to it. Check too that `ignore` or another entry does not take all that it matches",
                entry.place,
                code(&entry.pattern)
            );
        }
        let mut places = BTreeMap::new();
        for ((entry, _), stack) in declared.iter().zip(stacks) {
            if let Some(place) = places.insert(&stack.name, &entry.place) {
                bail!(
                    "{place}: two stacks are called {}; give each its own `name`",
                    code(&stack.name)
                );
            }
        }
        self.refuse_shared_states(declared, stacks)?;
        let named = declared.iter().zip(stacks);
        let named =
            named.map(|((entry, _), stack)| (stack.name.as_str(), entry.environment.is_some()));
        self.config.own_environments.check_against(&Vec::from_iter(named))
    }

    /// Stacks of one entry that differ only in their variables would overwrite each other's resources.
    fn refuse_shared_states(
        &self,
        declared: &[(StackConfig, StackReason)],
        stacks: &[Stack],
    ) -> Result<()> {
        let (files, mut alike) =
            (Revision { survey: self.tree.survey()?, earlier: None }, BTreeMap::new());
        for ((entry, _), stack) in declared.iter().zip(stacks) {
            let settings =
                (&entry.place, &stack.dir, &stack.workspace, &stack.backend_config, &stack.env);
            let Some(other) = alike.insert(settings, stack) else { continue };
            ensure!(
                !files.state_address(stack).is_shared_with(&files.state_address(other)),
                "{}: {} and {} would use the same state. Add `workspace: \"{{each}}\"`, or a `backend-config` with `{{each}}`",
                entry.place,
                code(&other.name),
                code(&stack.name)
            );
        }
        Ok(())
    }

    fn explain(&self, error: &OrderError, stacks: &[Stack]) -> anyhow::Error {
        let (OrderError::Unknown { name, needed } | OrderError::Cycle { name, needed, .. }) = error;
        let place =
            self.configured(name).map(|stack| format!("{}: ", stack.place)).unwrap_or_default();
        let others = stacks.iter().map(|stack| stack.name.as_str()).filter(|other| other != name);
        match error {
            OrderError::Unknown { .. } => anyhow!(
                "{place}{} depends on {}, which is neither listed nor found by `discover: true`.{}",
                code(name),
                code(needed),
                suggestion(needed, &Vec::from_iter(others))
            ),
            OrderError::Cycle { path, .. } => anyhow!(
                "{place}the stacks depend on each other in a cycle: {path}. Remove one of those dependencies"
            ),
        }
    }

    /// Which stack waits for which when they are applied.
    pub fn rollout(&self, stacks: &[Stack]) -> Rollout {
        let members = Vec::from_iter(stacks.iter().map(|stack| Member {
            name: &stack.name,
            environment: stack.environment.as_deref(),
            depends_on: &stack.depends_on,
            destroy: stack.destroy,
        }));
        Rollout::new(&members, |name| self.config.gate.environments.before(name))
    }

    pub fn environment_of(&self, name: &str) -> Option<String> {
        self.config.environment_of(self.configured(name).unwrap_or(&StackConfig::default()), name)
    }

    /// Whether the stack of this name is in the environment, which may be [`NO_ENVIRONMENT`].
    pub fn is_in_environment(&self, name: &str, environment: &str) -> bool {
        self.environment_of(name).as_deref().unwrap_or(NO_ENVIRONMENT) == environment
    }

    /// Whether the configuration has this environment, or had it before the change.
    pub fn knows_environment(&self, name: &str) -> bool {
        let mut stacks = self.config.stacks.iter().chain(self.before);
        name == NO_ENVIRONMENT
            || self.config.gate.environments.has(name)
            || stacks.any(|stack| stack.environment.as_deref() == Some(name))
    }

    /// The names of the stacks that a command is for. A word names a stack, or else an environment.
    pub fn named_by(&self, selection: &Selection) -> Result<BTreeSet<String>> {
        let (stacks, words) = (self.all()?, &selection.names);
        let mut names = BTreeSet::new();
        for word in words {
            let with = |value_in: fn(&Stack) -> Option<&String>| {
                let is_meant =
                    |stack: &&Stack| value_in(stack).is_some_and(|name| command::means(word, name));
                Some(Vec::from_iter(stacks.iter().filter(is_meant)))
                    .filter(|found| !found.is_empty())
            };
            let found = with(|stack| Some(&stack.name))
                .or_else(|| with(|stack| stack.environment.as_ref()));
            let found = found.with_context(|| {
                let known =
                    stacks.iter().flat_map(|stack| stack.environment.iter().chain([&stack.name]));
                let known: BTreeSet<_> = known.map(String::as_str).collect();
                let advice = suggestion(word, &Vec::from_iter(known));
                format!(
                    "there is no stack or environment {}.{}",
                    code(word),
                    advice.trim_end_matches('.')
                )
            })?;
            names.extend(found.into_iter().map(|stack| stack.name.clone()));
        }
        if selection.dir.is_none() && selection.workspace.is_none() {
            return Ok(names);
        }
        let named = stacks.iter().filter(|stack| words.is_empty() || names.contains(&stack.name));
        at_place(named.collect(), selection)
    }

    /// A warning for each `stacks` pattern of the gate that matches none of these stacks.
    pub fn unused_patterns(&self, stacks: &[Stack]) -> Vec<String> {
        let named = stacks.iter().map(|one| (&*one.name, &*one.dir, one.environment.as_deref()));
        let gate = &self.config.gate;
        unused_rules::stack_patterns(&gate.policy, &gate.checks, &Vec::from_iter(named))
    }

    /// The result is empty only if the change has removed the last stack.
    pub fn matching(&self, filter: &StackFilter) -> Result<Vec<Stack>> {
        let dir = filter.dir.as_deref().map(|dir| {
            let name = dir.to_string_lossy();
            self.tree.relative(dir).map_err(|error| match self.configured(&name) {
                Some(_) => anyhow!(
                    "{} is a stack's name, and no directory. Write `--stack {name}`",
                    code(&name)
                ),
                None => error,
            })
        });
        let dir = dir.transpose()?;
        let is_listed = |dir: &String| {
            self.config.stacks.iter().any(|stack| stack.dir == *dir && !stack.is_matched)
                || (self.config.stacks.iter().any(|stack| stack.dir == *dir)
                    && self.all().map_or(true, |all| all.iter().any(|stack| stack.dir == *dir)))
        };
        let mut stacks = match &dir {
            Some(dir) if !is_listed(dir) => {
                vec![self.stack(&StackConfig::bare(dir.clone()), StackReason::Listed, filter)]
            }
            _ => self.all_with_settings(filter)?,
        };
        if dir.is_none() {
            for warning in self.unused_patterns(&stacks) {
                console::note(&format!("warning: {warning}"));
            }
        }
        stacks.retain(|stack| dir.as_ref().is_none_or(|dir| stack.dir == *dir));
        let known: BTreeSet<_> = stacks.iter().map(|stack| &stack.name).collect();
        if let Some(unknown) = filter.names.iter().find(|name| !known.contains(name)) {
            bail!(
                "there is no stack {}. The stacks are: {}",
                code(unknown),
                listed(&known.iter().map(|name| code(name)).collect::<Vec<_>>(), 20)
            );
        }
        let environments: BTreeSet<_> = stacks.iter().map(Stack::environment_or_none).collect();
        if let Some(unknown) = filter
            .environment
            .as_ref()
            .filter(|name| environments.len() > 1 && !self.knows_environment(name))
        {
            let advice = suggestion(unknown, &Vec::from_iter(environments));
            bail!("no stack has the environment {}.{advice}", code(unknown));
        }
        stacks.retain(|stack| filter.names.is_empty() || filter.names.contains(&stack.name));
        let mut narrow = |key: &str, wanted: &Option<String>, value_in: fn(&Stack) -> &str| {
            let Some(wanted) = wanted else { return Ok(()) };
            stacks.retain(|stack| value_in(stack) == wanted);
            ensure!(
                !stacks.is_empty(),
                "none of the selected stacks has the {key} {}. Check the name, or add such a stack under `stacks` in .plangate.yml",
                code(wanted)
            );
            Ok(())
        };
        narrow("workspace", &filter.workspace, |stack| &stack.workspace)?;
        narrow("environment", &filter.environment, Stack::environment_or_none)?;
        ensure!(
            !stacks.is_empty() || !self.before.is_empty(),
            "found no root module in {}. Name its directory (`plangate plan DIR`), or list it under \
             `stacks` in .plangate.yml",
            self.tree.root.display()
        );
        Ok(stacks)
    }

    /// The stack of a plan that was made elsewhere, in `filter.dir`. It is named after that
    /// directory unless the configuration has exactly one stack that fits.
    pub fn for_foreign_plan(&self, filter: &StackFilter) -> Result<Stack> {
        let dir = self.tree.relative(filter.dir.as_deref().unwrap_or(Path::new(".")))?;
        let listed = self.config.stacks.iter().filter(|stack| stack.dir == dir);
        let mut fitting: Vec<_> =
            listed.map(|stack| self.stack(stack, StackReason::Listed, filter)).collect();
        fitting.retain(|stack| {
            filter.workspace.as_ref().is_none_or(|wanted| stack.workspace == *wanted)
        });
        Ok(match &fitting[..] {
            [only] => only.clone(),
            _ => self.stack(&StackConfig::bare(dir), StackReason::Listed, filter),
        })
    }

    /// A digest of the stack's configured engine settings, or `None` if it has none.
    pub fn settings_digest(&self, name: &str) -> Option<String> {
        let StackConfig { var_files, backend_config, destroy, env, .. } = self.configured(name)?;
        let parts = [var_files, backend_config].map(digest::of_parts);
        let more = destroy.then(|| "destroy".to_owned()).into_iter();
        let more: Vec<_> =
            more.chain(env.iter().map(|(name, value)| format!("{name}={value}"))).collect();
        (var_files.len() + backend_config.len() + more.len() > 0)
            .then(|| digest::of_parts(parts.into_iter().chain(more)))
    }

    pub fn configured(&self, name: &str) -> Option<&'r StackConfig> {
        let mut stacks = self.config.stacks.iter();
        stacks.find(|stack| match &stack.name {
            Some(own) => own == name,
            None => {
                name.starts_with(&stack.dir)
                    && self.stack(stack, StackReason::Listed, &StackFilter::default()).name == name
            }
        })
    }

    fn stack(&self, declared: &StackConfig, reason: StackReason, filter: &StackFilter) -> Stack {
        let workspace = (declared.workspace.clone())
            .or_else(|| filter.workspace.clone())
            .or_else(|| engine::selected_workspace(&self.tree.root.join(&declared.dir)))
            .unwrap_or_else(|| DEFAULT_WORKSPACE.to_owned());
        let stack = with_settings(declared, &workspace, filter);
        Stack { reason, environment: self.config.environment_of(declared, &stack.name), ..stack }
    }
}

/// As in Atlantis, `-d` without `-w` means one stack: the directory's only one, or that of its default workspace.
fn at_place(
    mut stacks: Vec<&Stack>,
    Selection { dir, workspace, .. }: &Selection,
) -> Result<BTreeSet<String>> {
    stacks.retain(|stack| {
        dir.as_ref().is_none_or(|dir| paths::joined(".", dir) == stack.dir)
            && workspace.as_ref().is_none_or(|workspace| *workspace == stack.workspace)
    });
    let flags = [("-d", dir), ("-w", workspace)]
        .map(|(flag, value)| Some(code(&format!("{flag} {}", value.as_ref()?))));
    let flags = listed(&Vec::from_iter(flags.into_iter().flatten()), 2);
    ensure!(!stacks.is_empty(), "no stack fits {flags}. `plangate stacks` lists the stacks");
    let all = Vec::from_iter(stacks.iter().map(|stack| code(&stack.name)));
    if dir.is_some() && all.len() > 1 {
        stacks.retain(|stack| workspace.is_none() && stack.workspace == DEFAULT_WORKSPACE);
        ensure!(
            stacks.len() == 1,
            "several stacks fit {flags}: {}. Name one of them",
            listed(&all, 10)
        );
    }
    Ok(stacks.into_iter().map(|stack| stack.name.clone()).collect())
}

/// Each stack whose `terraform_remote_state` has the address of another stack's state, with that stack.
fn states_read(survey: &Survey, stacks: &[Stack]) -> Vec<(String, String)> {
    let (files, addresses) = (Revision { survey, earlier: None }, OnceCell::new());
    let mut pairs = Vec::new();
    for reader in stacks {
        for read in files.states_read_by(reader) {
            let addresses: &Vec<_> = addresses
                .get_or_init(|| stacks.iter().map(|stack| files.state_address(stack)).collect());
            let owners =
                stacks.iter().zip(addresses).filter(|(_, address)| read.is_shared_with(address));
            pairs.extend(owners.map(|(owner, _)| (reader.name.clone(), owner.name.clone())));
        }
    }
    pairs
}

pub(super) fn with_settings(
    declared: &StackConfig,
    workspace: &str,
    filter: &StackFilter,
) -> Stack {
    let dir = declared.dir.clone();
    Stack {
        name: declared.name.clone().unwrap_or_else(|| paths::stack_name(&dir, workspace)),
        dir,
        workspace: workspace.to_owned(),
        watch: declared.watch.iter().map(|pattern| paths::portable(Path::new(pattern))).collect(),
        var_files: [&declared.var_files[..], &filter.var_files].concat(),
        backend_config: [&declared.backend_config[..], &filter.backend_config].concat(),
        depends_on: declared.depends_on.clone(),
        environment: declared.environment.clone(),
        engine: declared.engine.as_ref().map(|engine| engine.program.clone()),
        engine_version: declared.engine.as_ref().and_then(|engine| engine.version.clone()),
        env: declared.env.clone(),
        destroy: declared.destroy,
        shares_dir: false,
        reason: StackReason::Listed,
    }
}

impl Stack {
    pub fn environment_or_none(&self) -> &str {
        self.environment.as_deref().unwrap_or(NO_ENVIRONMENT)
    }

    /// The stack as the configuration alone describes it.
    pub fn declared_by(declared: &StackConfig) -> Self {
        let workspace = declared.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE);
        with_settings(declared, workspace, &StackFilter::default())
    }
}
