//! Workflow commands that mark lines in a pull request's files.

use super::alerts::{self, Alert, Level};
use super::escape::visible;
use crate::report::prose::shortened;
use crate::report::{Location, Report};

/// The runner shows no more than this many annotations of each level for one step.
const MOST_OF_A_LEVEL: usize = 10;
const LONGEST_MESSAGE: usize = 4000;

/// Writes one annotation for each line of code and level, since a block's instances share their line.
pub fn render(report: &Report) -> Vec<String> {
    let alerts = alerts::from_report(report);
    let mut commands = Vec::new();
    for (level, command) in
        [(Level::Error, "error"), (Level::Warning, "warning"), (Level::Note, "notice")]
    {
        let mut places: Vec<(&Location, Vec<&Alert>)> = Vec::new();
        for alert in alerts.iter().filter(|alert| alert.level == level) {
            let Some(location) = alert.location else { continue };
            match places.iter().position(|(place, _)| *place == location) {
                Some(position) => places[position].1.push(alert),
                None if places.len() < MOST_OF_A_LEVEL => places.push((location, vec![alert])),
                None => {}
            }
        }
        commands.extend(places.iter().map(|(place, alerts)| {
            let lines: Vec<_> = alerts
                .iter()
                .flat_map(|alert| alert.message.lines())
                .take(50)
                .map(visible)
                .collect();
            let message = data(&shortened(&lines.join("\n"), LONGEST_MESSAGE));
            let title = property(&format!("plangate: {}", alerts[0].rule));
            format!(
                "::{command} file={},line={},title={title}::{message}",
                property(&place.file),
                place.line
            )
        }));
    }
    commands
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "##\\[")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
