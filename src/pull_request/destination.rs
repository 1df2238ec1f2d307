//! Where a plan's report goes. The event that started the run decides that.

use anyhow::Result;

use super::job::Job;
use super::publisher::Publisher;
use super::recovery_plan::RecoveryPlan;
use crate::repo::Repo;
use crate::report::{Origin, Report};

pub enum Destination<'a> {
    /// A pull request or a merge group.
    Gate(Publisher<'a>),
    Recovery(RecoveryPlan<'a>),
}

impl<'a> Destination<'a> {
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        if job.trigger.is_recovery() {
            RecoveryPlan::new(job).map(Self::Recovery)
        } else {
            Publisher::for_plan_run(job).map(Self::Gate)
        }
    }

    /// Sets the status to pending, or checks who asked for a recovery plan.
    pub async fn before_planning(&self) -> Result<()> {
        match self {
            Self::Gate(publisher) => publisher.set_pending().await,
            Self::Recovery(recovery) => recovery.authorize().await,
        }
    }

    pub async fn publish(&self, mut report: Report, repo: Option<&Repo<'_>>) -> Report {
        report.confirm_deferrals();
        match self {
            Self::Gate(publisher) => publisher.publish(report, repo).await,
            Self::Recovery(recovery) => recovery.publish(report).await,
        }
    }

    pub fn origin(&self) -> &Origin {
        match self {
            Self::Gate(publisher) => &publisher.origin,
            Self::Recovery(recovery) => &recovery.origin,
        }
    }
}
