//! Importing a CT pore list into a dataset, and taking it back.
//!
//! In a dataset of frames, a list labels the frames, and so gives their verdicts CT results. Pores that
//! no frame stands for, which are all of a powder-bed part's, become an indication of their part.

mod change;
mod frames;
mod labels;

use bytes::Bytes;
use chrono::Utc;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::change::ListChange;
use self::frames::PartFrames;
use self::labels::LabelCounts;
use super::BuildReader;
use crate::error::{Code, Error, Result};
use crate::formats::table::{ColumnNames, Table, TableReport};
use crate::learn::ModelKind;
use crate::monitor::compute;
use crate::store::datasets::Dataset;
use crate::store::keys::Caller;
use crate::store::parts::PartId;
use crate::store::pore_lists::{PoreList, StoredPoreList};
use crate::store::{Store, check_name};
use crate::volume::pores::{self, Placement, Pore, PoreReport};

/// A request to add a list to a dataset, or to replace the one of the same name.
pub struct PoreImport<'a> {
    pub store: &'a Store,
    pub caller: &'a Caller,
    pub dataset: Dataset,
    pub name: String,
    pub scanned_part: PartChoice,
    pub placement: Placement,
    pub columns: ColumnNames,
    pub dry_run: bool,
}

/// Which of a dataset's parts was scanned. It is needed only if there are several.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[into_params(parameter_in = Query)]
pub struct PartChoice {
    /// The scanned part's job, if the dataset has frames of several.
    #[arg(long)]
    pub job: Option<String>,
    /// The scanned part, if the dataset has several.
    #[arg(long)]
    pub part: Option<String>,
}

/// What an import of a pore list has done, or would do.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct PoreImportReport {
    #[serde(flatten)]
    pub list: PoreList,
    /// How the file's columns were read.
    pub table: Option<TableReport>,
    /// How many pores were left out for being below the least size.
    pub too_small: usize,
    /// Null for an emission dataset.
    pub labels: Option<LabelCounts>,
    /// Whether it takes the place of a list with the same name.
    pub replaces: bool,
    pub dry_run: bool,
    /// Why the import would be refused. Only a dry run has one.
    pub refusal: Option<Error>,
}

/// A new list whose pores are matched, and the change that would store it.
struct PlannedImport<'a> {
    change: ListChange<'a>,
    new: StoredPoreList,
    /// `None` for an emission dataset.
    labels: Option<LabelCounts>,
}

impl PoreImport<'_> {
    pub async fn run(self, file: Bytes) -> Result<PoreImportReport> {
        check_name("name", &self.name)?;
        let name = self.name.clone();
        let columns = self.columns.clone();
        let read = move || {
            let description = Table::describe(&name, &file, &pores::SCHEMA, &columns);
            Ok((pores::read(&file, &columns)?, description))
        };
        let (table, description) = compute(read).await?;
        if table.simulated && !self.dataset.simulated {
            let detail = "the list is simulated, but the dataset holds real data";
            return Err(Code::Conflict.because(detail));
        }
        let listed_count = table.pores.len();
        let pores = self.placement.place(table.pores)?;
        let too_small = listed_count - pores.len();

        let PlannedImport {
            change,
            new,
            labels,
        } = match self.dataset.kind {
            ModelKind::Emission => self.plan_for_cells(pores).await?,
            ModelKind::Porosity => self.plan_for_frames(pores).await?,
        };

        let replaces = change.old.is_some();
        let check = new.list.report.check(&self.placement);
        if !self.dry_run {
            check.clone()?;
            change.commit(self.caller, Some(&new)).await?;
        }
        Ok(PoreImportReport {
            list: new.list,
            table: description,
            too_small,
            labels,
            replaces,
            dry_run: self.dry_run,
            refusal: check.err(),
        })
    }

    async fn plan_for_cells(&self, pores: Vec<Pore>) -> Result<PlannedImport<'_>> {
        // Making missing cells locks the dataset too, so they are matched first.
        let new = self.match_cells(pores).await?;
        let mut change = ListChange::begin(self.store, &self.dataset, &self.name).await?;
        change.plan(Some(&new))?;
        Ok(PlannedImport {
            change,
            new,
            labels: None,
        })
    }

    async fn match_cells(&self, mut pores: Vec<Pore>) -> Result<StoredPoreList> {
        let build = BuildReader::open(self.store, self.dataset.clone()).await?;
        let job = self.dataset.job();
        if let Some(given_job) = &self.scanned_part.job
            && given_job.as_str() != job
        {
            let detail = format!("the dataset is of the job {job}");
            return Err(Error::invalid("job", detail));
        }
        let part = match (&self.scanned_part.part, &build.plate.parts[..]) {
            (Some(part), _) => part,
            (None, [only]) => &only.part,
            (None, _) => {
                let detail = "is needed, because the dataset has several";
                return Err(Error::invalid("part", detail));
            }
        };

        let volume = build.volume_with_cells(part).await?;
        let part = PartId::new(&self.dataset.process, Some(job), &volume.part);
        let placement = self.placement.clone();
        let match_pores = move || {
            let report = pores::match_cells(&mut pores, &volume, &placement);
            Ok((report, pores))
        };
        let (report, pores) = compute(match_pores).await?;
        Ok(StoredPoreList {
            list: self.new_list(Some(&part), pores, report),
            scanned_frames: Vec::new(),
        })
    }

    async fn plan_for_frames(&self, mut pores: Vec<Pore>) -> Result<PlannedImport<'_>> {
        let mut change = ListChange::begin(self.store, &self.dataset, &self.name).await?;
        let PartFrames { part, places } = PartFrames::choose(
            &mut change.tx,
            &self.dataset,
            &change.frames,
            &self.scanned_part,
        )
        .await?;
        let (scanned_frames, report) = pores::match_frames(&mut pores, &places, &self.placement)?;
        let not_scanned = places.len() - scanned_frames.len();
        let new = StoredPoreList {
            list: self.new_list(part.as_ref(), pores, report),
            scanned_frames,
        };

        let mut counts = change.plan(Some(&new))?;
        counts.not_scanned = not_scanned;
        Ok(PlannedImport {
            change,
            new,
            labels: Some(counts),
        })
    }

    fn new_list(&self, part: Option<&PartId>, pores: Vec<Pore>, report: PoreReport) -> PoreList {
        PoreList {
            name: self.name.clone(),
            job: part.and_then(PartId::job).map(String::from),
            part: part.map(|part| part.part.clone()),
            simulated: self.dataset.simulated,
            actor: self.caller.name.clone(),
            created_at: Utc::now(),
            placement: self.placement.clone(),
            report,
            pores,
        }
    }
}

/// Deletes a list, and takes back what it did to labels and to its part.
pub(crate) async fn delete(
    store: &Store,
    caller: &Caller,
    dataset: &Dataset,
    name: &str,
) -> Result<()> {
    let mut change = ListChange::begin(store, dataset, name).await?;
    if change.old.is_none() {
        return Err(Code::NotFound.because(format!("there is no pore list {name}")));
    }
    change.plan(None)?;
    change.commit(caller, None).await
}
