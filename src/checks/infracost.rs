//! Reads the monthly difference from Infracost's JSON.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::json::list;
use crate::report::Cost;

pub fn cost(output: &Value) -> Result<Cost> {
    let projects = list(&output["projects"]);
    // Infracost exits with 0 and a total of zero when it cannot read a project.
    let has_errors = |project: &Value| !list(&project["metadata"]["errors"]).is_empty();
    ensure!(
        !projects.is_empty() && !projects.iter().any(has_errors),
        "Infracost could not estimate the plan. Run the command by hand to see why"
    );
    let difference =
        output["diffTotalMonthlyCost"].as_str().and_then(|text| text.parse::<f64>().ok());
    let monthly_difference = difference.filter(|number| number.is_finite()).context(
        "its `diffTotalMonthlyCost` is not a number. Use `infracost diff --path {plan} --format json`",
    )?;
    let is_currency =
        |code: &&str| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase());
    let currency = output["currency"].as_str().filter(is_currency);
    Ok(Cost {
        monthly_difference,
        currency: currency.context("it names no `currency`")?.to_owned(),
    })
}
