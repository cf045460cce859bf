//! The headings that a user gives to a file's columns, as in `--column emission=area_px`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantNames;
use utoipa::{IntoParams, ToSchema};

use crate::error::{Error, Result};

/// What a column of readings can mean.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum ColumnRole {
    Emission,
    X,
    Y,
    Status,
    Part,
    Layer,
    ZMm,
}

/// The heading of each role that was named. The other roles are recognised by their usual headings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = BTreeMap<String, String>, example = json!({ "emission": "area_px" }))]
pub struct ColumnNames(BTreeMap<ColumnRole, String>);

impl ColumnNames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn heading(&self, role: ColumnRole) -> Option<&str> {
        self.0.get(&role).map(String::as_str)
    }

    /// Whether `heading` was named for any role.
    pub(super) fn claims(&self, heading: &str) -> bool {
        self.0.values().any(|named| is_same_heading(named, heading))
    }

    /// These names, or the `remembered` ones if none were given.
    pub fn or(self, remembered: &Self) -> Self {
        if self.is_empty() {
            remembered.clone()
        } else {
            self
        }
    }
}

pub(super) fn is_same_heading(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// [`ColumnNames`] as a query spells them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ColumnQuery {
    /// Says which column has which role, as in `emission=area_px`, with `;` between several. The roles are
    /// emission, x, y, status, part, layer and z_mm. The dataset remembers them.
    pub column: Option<String>,
}

impl ColumnQuery {
    pub fn names(&self) -> Result<ColumnNames> {
        let mut names = ColumnNames::default();
        let pairs = self.column.iter().flat_map(|text| text.split(';'));
        for pair in pairs.filter(|pair| !pair.trim().is_empty()) {
            let (role, heading) = parse_pair(pair).ok_or_else(|| {
                let roles = ColumnRole::VARIANTS.join(", ");
                Error::invalid(
                    "column",
                    format!("must be ROLE=HEADING, where ROLE is one of: {roles}"),
                )
            })?;
            if names.claims(heading) || names.0.insert(role, heading.to_owned()).is_some() {
                return Err(Error::invalid("column", "names a role or a heading twice"));
            }
        }
        Ok(names)
    }
}

fn parse_pair(pair: &str) -> Option<(ColumnRole, &str)> {
    let (role, heading) = pair.split_once('=')?;
    let heading = Some(heading.trim()).filter(|heading| !heading.is_empty())?;
    Some((role.trim().parse().ok()?, heading))
}

/// [`ColumnNames`] as the command line spells them.
#[derive(Clone, Debug, clap::Args)]
pub struct ColumnArguments {
    /// Say which column has which role, as in emission=area_px. May repeat. The roles are emission, x, y,
    /// status, part, layer and z_mm.
    #[arg(long = "column", value_name = "ROLE=HEADING")]
    pairs: Vec<String>,
}

impl ColumnArguments {
    pub fn query(&self) -> ColumnQuery {
        ColumnQuery {
            column: (!self.pairs.is_empty()).then(|| self.pairs.join(";")),
        }
    }
}
