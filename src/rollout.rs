//! Which stack waits for which when a merge is applied: for its dependencies, and for every stack of
//! the environments before its own.

use std::collections::{BTreeMap, BTreeSet};

use crate::order::Order;

/// One stack, as far as the order needs to know it.
pub struct Member<'m> {
    pub name: &'m str,
    pub environment: Option<&'m str>,
    pub depends_on: &'m [String],
    pub destroy: bool,
}

pub struct Rollout(Order);

/// Stands for all the stacks of an environment. No stack's name starts with this character.
const WHOLE_ENVIRONMENT: char = '\0';

impl Rollout {
    /// `before` gives the environments that come before an environment. Their order holds against a
    /// dependency that contradicts it. A stack that is destroyed goes after the stacks that use it.
    pub fn new(members: &[Member], before: impl Fn(&str) -> BTreeSet<String>) -> Self {
        let (mut order, whole) =
            (Order::empty(), |name: &str| format!("{WHOLE_ENVIRONMENT}{name}"));
        for Member { name, environment, .. } in members {
            let Some(environment) = environment else { continue };
            order.add(&whole(environment), name);
        }
        for Member { name, environment, .. } in members {
            for earlier in environment.iter().flat_map(|environment| before(environment)) {
                order.add(name, &whole(&earlier));
            }
        }
        let destroyed: BTreeSet<_> =
            members.iter().filter(|one| one.destroy).map(|one| one.name).collect();
        for member in members {
            for needed in member.depends_on {
                if destroyed.contains(needed.as_str()) {
                    order.add(needed, member.name);
                } else if !member.destroy {
                    order.add(member.name, needed);
                }
            }
        }
        Self(order)
    }

    /// The stacks that must be applied before this one, if the merge changes them.
    pub fn waits_for<'r>(&'r self, name: &'r str) -> BTreeSet<&'r str> {
        let mut earlier = self.0.dependencies_of(name);
        earlier.retain(|name| !name.starts_with(WHOLE_ENVIRONMENT));
        earlier
    }

    /// Puts each stack after those that it waits for, and otherwise in the order of `rank`.
    pub fn sorted<'n, R: Ord>(&self, names: &[&'n str], rank: impl Fn(&str) -> R) -> Vec<&'n str> {
        let all: BTreeSet<_> = names.iter().copied().collect();
        let mut open: BTreeMap<_, _> =
            names.iter().map(|name| ((rank(name), *name), &self.waits_for(name) & &all)).collect();
        let mut sorted = Vec::new();
        while let Some(((_, next), _)) =
            { open.extract_if(.., |_, earlier| earlier.is_empty()).next() }
        {
            open.values_mut().for_each(|earlier| _ = earlier.remove(next));
            sorted.push(next);
        }
        sorted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const ENVIRONMENTS: [&str; 3] = ["dev", "staging", "prod"];

    fn before(name: &str) -> BTreeSet<String> {
        ENVIRONMENTS.iter().take_while(|one| **one != name).map(|one| (*one).to_owned()).collect()
    }

    /// Each stack is written as `NAME ENVIRONMENT DEPENDENCY`, with `-` for none and `!` to destroy.
    fn waits(stacks: &[&str]) -> Vec<String> {
        let words: Vec<Vec<_>> =
            stacks.iter().map(|one| one.split(' ').map(str::to_owned).collect()).collect();
        let members = Vec::from_iter(words.iter().map(|words| Member {
            name: words[0].trim_end_matches('!'),
            environment: Some(words[1].as_str()).filter(|name| *name != "-"),
            depends_on: &words[2..],
            destroy: words[0].ends_with('!'),
        }));
        let rollout = Rollout::new(&members, before);
        members.iter().map(|one| Vec::from_iter(rollout.waits_for(one.name)).concat()).collect()
    }

    #[test]
    fn a_stack_waits_for_its_dependencies_and_the_earlier_environments() {
        for (stacks, expected) in [
            (["a dev", "b staging", "c prod"], ["", "a", "ab"]),
            (["a dev", "b dev", "c prod"], ["", "", "ab"]),
            (["a - b", "b - c", "c -"], ["bc", "c", ""]),
            (["a dev c", "b prod", "c -"], ["c", "ac", ""]),
            (["a dev b", "b prod", "c -"], ["", "a", ""]),
            (["a! - b", "b! -", "c - b"], ["", "ac", ""]),
        ] {
            assert_eq!(waits(&stacks), expected, "{stacks:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn whatever_the_dependencies_every_stack_gets_a_turn_and_the_environments_keep_their_order(
            stacks in prop::collection::vec((0..4usize, prop::collection::vec(0..7usize, 0..3), any::<bool>()), 7)
        ) {
            let names: Vec<_> = (0..7).map(|number: usize| number.to_string()).collect();
            let needs: Vec<Vec<_>> = stacks.iter().map(|one| one.1.iter().map(usize::to_string).collect()).collect();
            let members = Vec::from_iter((0..7).map(|at| Member {
                name: &names[at],
                environment: ENVIRONMENTS.get(stacks[at].0).copied(),
                depends_on: &needs[at],
                destroy: stacks[at].2,
            }));
            let sorted = Rollout::new(&members, before).sorted(&Vec::from_iter(names.iter().map(String::as_str)), |_| ());
            prop_assert_eq!(sorted.len(), 7);
            let stages = sorted.iter().map(|name| stacks[name.parse::<usize>().unwrap()].0);
            prop_assert!(stages.filter(|stage| *stage < 3).is_sorted());
        }
    }
}
