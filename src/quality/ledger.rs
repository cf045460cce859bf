//! The locked parts of one [`super::record`], and what its evidence has changed of them so far.

use std::collections::{BTreeMap, BTreeSet};

use super::rule;
use crate::error::{Code, Result};
use crate::store::Tx;
use crate::store::alarms::Alarm;
use crate::store::dispositions::Disposition;
use crate::store::events::{self, EventData, NewEvent};
use crate::store::parts::{self, PartCounts, PartId, PartResult, StoredPart};
use crate::store::verdicts::ServedBy;

pub struct Ledger<'a> {
    pub tx: &'a mut Tx,
    accounts: BTreeMap<PartId, Account>,
    events: Vec<NewEvent>,
    pub recorded: Recorded,
}

struct Account {
    before: StoredPart,
    part: StoredPart,
    /// Whether its result is to be published, if it is closed.
    has_news: bool,
}

/// What came of some evidence.
#[derive(Default)]
pub struct Recorded {
    /// Of the parts that it concerned.
    pub results: Vec<PartResult>,
    pub dispositions: Vec<Disposition>,
    pub withdrawn_alarms: Vec<Alarm>,
}

/// Where a piece of evidence came from.
pub struct Source<'a> {
    pub machine: Option<&'a str>,
    pub model: Option<&'a ServedBy>,
    pub simulated: bool,
}

impl<'a> Ledger<'a> {
    pub async fn open(
        tx: &'a mut Tx,
        ids: BTreeSet<PartId>,
        events: Vec<NewEvent>,
    ) -> Result<Self> {
        let ids: Vec<PartId> = ids.into_iter().collect();
        let locked = if ids.is_empty() {
            Vec::new()
        } else {
            parts::lock(tx, &ids).await?
        };
        let account = |part: StoredPart| {
            (
                part.key.clone(),
                Account {
                    before: part.clone(),
                    part,
                    has_news: false,
                },
            )
        };
        Ok(Self {
            tx,
            accounts: locked.into_iter().map(account).collect(),
            events,
            recorded: Recorded::default(),
        })
    }

    fn account(&mut self, id: &PartId) -> Result<&mut Account> {
        let account = self.accounts.get_mut(id);
        account.ok_or_else(|| {
            Code::Conflict.because(format!("part {id} changed meanwhile; try again"))
        })
    }

    pub fn part(&mut self, id: &PartId) -> Result<&mut StoredPart> {
        Ok(&mut self.account(id)?.part)
    }

    /// Adds to a part's counts. Even no `change` is news, such as a CT result that finds nothing.
    pub fn count(&mut self, id: &PartId, change: PartCounts) -> Result<()> {
        let account = self.account(id)?;
        account.part.counts += change;
        account.has_news = true;
        Ok(())
    }

    pub async fn note_source(&mut self, id: &PartId, source: Source<'_>) -> Result<()> {
        let part = self.part(id)?;
        part.simulated |= source.simulated;
        if part.machine.is_none() {
            part.machine = source.machine.map(Into::into);
        }
        let is_known = |model: &ServedBy| {
            part.models
                .iter()
                .any(|known| known.name == model.name && known.version == model.version)
        };
        if let Some(model) = source.model.filter(|model| !is_known(model)) {
            let lineage = parts::lineage(&mut **self.tx, model).await?;
            self.part(id)?.models.push(lineage);
        }
        Ok(())
    }

    /// An MES looks for the name that it sent. So the first spelling that differs from the key stays.
    pub fn note_spelling(&mut self, id: &PartId, spelling: &str) -> Result<()> {
        if spelling != id.part {
            self.part(id)?
                .spelling
                .get_or_insert_with(|| spelling.into());
        }
        Ok(())
    }

    pub fn publish(&mut self, process: &str, data: EventData) {
        self.events.push(data.in_process(process));
    }

    pub fn check_last_event(&mut self, id: &PartId) -> Result<()> {
        let account = self.account(id)?;
        let (evaluation, _) = rule::evaluate(&account.part);
        if account
            .part
            .evaluation_before_upgrade
            .take()
            .is_some_and(|told| told != evaluation)
        {
            // Even an open part, which merging with another spelling of its name may have opened again.
            let result = rule::result(account.part.clone());
            self.publish(&id.process, EventData::Part(result.into()));
        }
        Ok(())
    }

    /// Stores the parts, and publishes.
    pub async fn close(mut self) -> Result<Recorded> {
        let changed = self
            .accounts
            .values()
            .filter(|account| account.part != account.before);
        let changed: Vec<&StoredPart> = changed.map(|account| &account.part).collect();
        if !changed.is_empty() {
            parts::update(self.tx, &changed).await?;
        }
        for Account { part, has_news, .. } in self.accounts.into_values() {
            let result = rule::result(part);
            if has_news && result.closed_at.is_some() {
                self.events
                    .push(EventData::Part(result.clone().into()).in_process(&result.process));
            }
            self.recorded.results.push(result);
        }
        events::publish(&mut **self.tx, &self.events).await?;
        Ok(self.recorded)
    }
}
