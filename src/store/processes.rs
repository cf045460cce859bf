//! A process is one machine, material and sensor.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::{Page, Paging, check_name, missing};
use crate::emission::Cutting;
use crate::error::{Result, within};
use crate::porosity::TemperatureScale;

pub const DEFAULT: &str = "default";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Process {
    pub name: String,
    #[schema(value_type = ProcessSettings)]
    pub settings: Json<ProcessSettings>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProcessSettings {
    /// The melt pool is what lies above this. The default is that of Ti-6Al-4V.
    pub melting_isotherm_c: f32,
    /// For pictures whose request and dataset give none.
    pub temperature_scale: Option<TemperatureScale>,
    /// The scanner's scale, for new emission datasets. It overrides the files' headers.
    pub bits_per_mm: Option<f64>,
    /// The clockwise turn of coordinates, for new emission datasets.
    pub rotation_deg: f64,
}

impl Default for ProcessSettings {
    fn default() -> Self {
        Self { melting_isotherm_c: 1636.0, temperature_scale: None, bits_per_mm: None, rotation_deg: 0.0 }
    }
}

impl ProcessSettings {
    pub fn cutting(&self) -> Cutting {
        Cutting { bits_per_mm: self.bits_per_mm, rotation_deg: self.rotation_deg, ..Cutting::default() }
    }

    fn check(&self) -> Result<()> {
        self.cutting().check()?;
        self.temperature_scale.map(TemperatureScale::check).transpose()?;
        within("melting_isotherm_c", self.melting_isotherm_c, 100.0..=5000.0)
    }
}

pub async fn list(db: impl PgExecutor<'_>, paging: &Paging) -> Result<Page<Process>> {
    let after = paging.after::<String>()?.unwrap_or_default();
    let query = sqlx::query_as!(
        Process,
        r#"select name, settings as "settings: _", created_at from processes where name > $1 order by name limit $2"#,
        after,
        paging.rows()?
    );
    paging.page(query.fetch_all(db).await?, |process| process.name.clone())
}

pub async fn get(db: impl PgExecutor<'_>, name: &str) -> Result<Process> {
    let query = sqlx::query_as!(
        Process,
        r#"select name, settings as "settings: _", created_at from processes where name = $1"#,
        name
    );
    query.fetch_optional(db).await?.ok_or_else(|| missing("process", name))
}

/// Creates the process, or replaces its settings.
pub async fn put(db: impl PgExecutor<'_>, name: &str, settings: &ProcessSettings) -> Result<Process> {
    check_name("name", name)?;
    settings.check()?;
    let query = sqlx::query_as!(
        Process,
        r#"insert into processes (name, settings) values ($1, $2)
           on conflict (name) do update set settings = excluded.settings
           returning name, settings as "settings: _", created_at"#,
        name,
        Json(settings) as _
    );
    Ok(query.fetch_one(db).await?)
}

/// Creates the process with the default settings, unless it exists.
pub async fn ensure(db: impl PgExecutor<'_>, name: &str) -> Result<()> {
    check_name("process", name)?;
    sqlx::query!("insert into processes (name) values ($1) on conflict do nothing", name).execute(db).await?;
    Ok(())
}
