//! Which ports a firewall rule opens to any address.

use serde::Deserialize;

use super::values::{Block, is_anywhere, text};
use crate::report::prose::listed;

/// A web server is meant to be reached by anyone.
const WEB_PORTS: [u16; 2] = [80, 443];

/// The attributes of a firewall rule.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    sources: Vec<String>,
    protocol: String,
    /// The attributes with the first and the last port. They are ignored if the protocol is "all".
    range: Option<[String; 2]>,
    /// Attributes that hold `22`, `1000-2000` or `*`. If none is set, the rule has every port.
    #[serde(default)]
    ports: Vec<String>,
    /// The attributes that limit the rule to some machines.
    #[serde(default)]
    targets: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ports {
    first: u16,
    last: u16,
    protocol: &'static str,
    is_ipv6: bool,
    /// It is empty for a rule that reaches every machine, and `None` if it is unknown.
    targets: Option<Vec<String>>,
}

impl Fields {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        let ports = self.range.iter().flatten().chain(&self.ports);
        self.sources.iter().chain([&self.protocol]).chain(ports)
    }

    /// The attribute by which the rule admits any address, if it does.
    pub fn open_source(&self, rule: Block) -> Option<&String> {
        let is_open =
            |path: &&String| rule.leaves(path).into_iter().filter_map(text).any(is_anywhere);
        self.sources.iter().find(is_open)
    }

    /// `None` if the rule is not open to any address, or if that cannot be told.
    pub fn open_ports(&self, rule: Block) -> Option<Vec<Ports>> {
        self.open_source(rule)?;
        let protocols: &[_] = match rule.texts(&self.protocol)?.first()?.to_lowercase().as_str() {
            "tcp" | "6" => &["TCP"],
            "udp" | "17" => &["UDP"],
            "all" | "-1" | "*" => &["TCP", "UDP"],
            _ => return None,
        };
        let port = |path: &String| rule.texts(path)?.first()?.parse().ok();
        let mut ranges = Vec::new();
        if let Some([first, last]) = self.range.as_ref().filter(|_| protocols.len() == 1) {
            ranges.push((port(first)?, port(last)?));
        }
        for path in &self.ports {
            for written in rule.texts(path)? {
                let written = if written == "*" { "0-65535" } else { written };
                let (first, last) = written.split_once('-').unwrap_or((written, written));
                ranges.push((first.trim().parse().ok()?, last.trim().parse().ok()?));
            }
        }
        if ranges.is_empty() {
            ranges.push((0, u16::MAX));
        }
        let targets = self.targets.iter().map(|path| rule.texts(path)).collect::<Option<Vec<_>>>();
        let targets = targets.map(|all| {
            all.concat().into_iter().filter(|one| !is_anywhere(one)).map(str::to_owned).collect()
        });
        let sources = self.sources.iter().flat_map(|path| rule.leaves(path)).filter_map(text);
        let mut found = Vec::new();
        for source in sources.filter(|source| is_anywhere(source)) {
            let of_source = Ports {
                is_ipv6: source.contains(':'),
                targets: targets.clone(),
                ..Ports::default()
            };
            for &(first, last) in &ranges {
                found.extend(protocols.iter().map(|protocol| Ports {
                    first,
                    last,
                    protocol,
                    ..of_source.clone()
                }));
            }
        }
        Some(found)
    }
}

impl Ports {
    /// Whether the range has a port that is neither among `open` nor a web port.
    pub fn adds_to(&self, open: &[Self]) -> bool {
        let alike = open.iter().filter(|other| other.has_the_reach_of(self));
        let mut covered: Vec<_> = alike.map(|other| (other.first, other.last)).collect();
        covered.extend(WEB_PORTS.into_iter().chain([0]).map(|port| (port, port)));
        covered.sort_unstable();
        let first_uncovered = covered.iter().fold(u32::from(self.first), |port, &(first, last)| {
            if u32::from(first) <= port { port.max(u32::from(last) + 1) } else { port }
        });
        first_uncovered <= u32::from(self.last)
    }

    fn has_the_reach_of(&self, other: &Self) -> bool {
        let has_the_targets =
            self.targets.as_ref().zip(other.targets.as_ref()).is_none_or(|(own, others)| {
                own.is_empty() || (!others.is_empty() && others.iter().all(|one| own.contains(one)))
            });
        (self.protocol, self.is_ipv6) == (other.protocol, other.is_ipv6) && has_the_targets
    }
}

/// For example, "TCP port 22 and UDP ports 500–600".
pub fn describe(mut ranges: Vec<Ports>) -> String {
    ranges.sort_unstable();
    ranges.dedup_by_key(|ports| (ports.first, ports.last, ports.protocol));
    let same_ports =
        ranges.chunk_by(|one, other| (one.first, one.last) == (other.first, other.last));
    let words = same_ports.map(|same| {
        let protocol =
            if same.len() == 1 { format!("{} ", same[0].protocol) } else { String::new() };
        match (same[0].first, same[0].last) {
            (0 | 1, u16::MAX) => format!("every {protocol}port"),
            (first, last) if first == last => format!("{protocol}port {first}"),
            (first, last) => format!("{protocol}ports {first}–{last}"),
        }
    });
    listed(&words.collect::<Vec<_>>(), 4)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn ranges() -> impl Strategy<Value = Ports> {
        (70..95_u16, 0..8_u16, prop::sample::select(vec!["TCP", "UDP"])).prop_map(
            |(first, length, protocol)| Ports {
                first,
                last: first + length,
                protocol,
                ..Ports::default()
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_range_adds_a_port_exactly_when_one_of_its_ports_is_new(
            new in ranges(), open in prop::collection::vec(ranges(), 0..12),
        ) {
            let is_open = |port| open.iter().any(|one| one.protocol == new.protocol && (one.first..=one.last).contains(&port));
            prop_assert_eq!(new.adds_to(&open), (new.first..=new.last).any(|port| port != 80 && !is_open(port)));
        }
    }
}
