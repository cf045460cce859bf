//! The roles that a user assigns to a file's columns, as in `--column emission=area_px`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::VariantNames;
use utoipa::{IntoParams, ToSchema};

use crate::error::{Error, Result};

/// What a column of readings can hold.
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

/// The heading that was named for each role. Other roles are recognised by their usual headings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = BTreeMap<String, String>, example = json!({ "emission": "area_px" }))]
pub struct ColumnNames(BTreeMap<ColumnRole, String>);

impl ColumnNames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// These names, or the `remembered` ones if none were given.
    pub fn or(self, remembered: &Self) -> Self {
        if self.is_empty() {
            remembered.clone()
        } else {
            self
        }
    }

    pub(super) fn heading(&self, role: ColumnRole) -> Option<&str> {
        self.0.get(&role).map(String::as_str)
    }

    /// Whether `heading` was named for any role.
    pub(super) fn has_heading(&self, heading: &str) -> bool {
        self.0.values().any(|named| is_same_heading(named, heading))
    }

    fn assign(&mut self, role: ColumnRole, heading: &str) -> Result<()> {
        if self.has_heading(heading) || self.0.contains_key(&role) {
            return Err(Error::invalid("column", "names a role or a heading twice"));
        }
        self.0.insert(role, heading.to_owned());
        Ok(())
    }
}

/// Compares two headings, ignoring case and the white space around them.
pub(super) fn is_same_heading(left: &str, right: &str) -> bool {
    left.trim().to_lowercase() == right.trim().to_lowercase()
}

/// [`ColumnNames`] as a query parameter.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ColumnQuery {
    /// Says which column has which role, as in `emission=area_px`, with `;` between several. The
    /// roles are emission, x, y, status, part, layer and z_mm. The dataset remembers them.
    pub column: Option<String>,
}

impl ColumnQuery {
    /// Parses and checks the parameter.
    pub fn names(&self) -> Result<ColumnNames> {
        let mut names = ColumnNames::default();
        let pairs = self.column.as_deref().unwrap_or_default().split(';');
        for pair in pairs.filter(|pair| !pair.trim().is_empty()) {
            let Some((role, heading)) = parse_pair(pair) else {
                let roles = ColumnRole::VARIANTS.join(", ");
                let detail = format!("must be ROLE=HEADING, where ROLE is one of: {roles}");
                return Err(Error::invalid("column", detail));
            };
            names.assign(role, heading)?;
        }
        Ok(names)
    }
}

/// Parses `ROLE=HEADING`.
fn parse_pair(pair: &str) -> Option<(ColumnRole, &str)> {
    let (role, heading) = pair.split_once('=')?;
    let role = role.trim().parse().ok()?;
    let heading = heading.trim();
    if heading.is_empty() {
        return None;
    }
    Some((role, heading))
}

/// [`ColumnNames`] as command-line arguments.
#[derive(Clone, Debug, clap::Args)]
pub struct ColumnArguments {
    /// Say which column has which role, as in emission=area_px. May repeat. The roles are emission,
    /// x, y, status, part, layer and z_mm.
    #[arg(long = "column", value_name = "ROLE=HEADING")]
    pairs: Vec<String>,
}

impl ColumnArguments {
    /// The same names as a query parameter. They are not checked yet.
    pub fn query(&self) -> ColumnQuery {
        if self.pairs.is_empty() {
            return ColumnQuery::default();
        }
        ColumnQuery {
            column: Some(self.pairs.join(";")),
        }
    }
}
