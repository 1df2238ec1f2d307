//! Catches the signals that cancel the run, so that the engine can stop cleanly.

use anyhow::{Context, Result};
use tokio::sync::watch;

#[derive(Clone)]
pub struct Cancel(watch::Receiver<bool>);

impl Cancel {
    /// From here on SIGINT, SIGTERM and SIGHUP no longer end this process.
    pub fn listen() -> Result<Self> {
        let signalled = signalled().context("cannot listen for signals")?;
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            signalled.await;
            sender.send_replace(true);
        });
        Ok(Self(receiver))
    }

    pub fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn requested(&self) {
        let _ = self.0.clone().wait_for(|cancelled| *cancelled).await;
    }
}

#[cfg(unix)]
fn signalled() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(windows)]
fn signalled() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
