//! The roles that a user assigns to columns, as in `--column emission=area_px`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::schema::{Role, Schema};
use crate::error::{Error, Result};
use crate::formats::units::normalise;

/// The key of the headings that must get no role. They are stored with `;` between them.
const IGNORE: &str = "ignore";
/// The roles of this kind of file are keys by themselves. All others follow their table's name.
const READINGS: &str = "readings";

/// The heading that was named for each role. Other roles are recognised by their usual headings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(
    value_type = BTreeMap<String, String>,
    example = json!({ "emission": "area_px", "parameters.limit": "Max" }),
)]
pub struct ColumnNames(BTreeMap<String, String>);

impl ColumnNames {
    /// Adds the `remembered` names of each kind of table for which none were given.
    pub fn or(mut self, remembered: &Self) -> Self {
        let given_tables: Vec<String> = self.0.keys().map(|key| table_of(key).into()).collect();
        for heading in remembered.ignored() {
            if !self.mentions(heading) {
                self.ignore(heading);
            }
        }
        for (key, heading) in &remembered.0 {
            let is_replaced = given_tables.iter().any(|table| table == table_of(key));
            if key != IGNORE && !is_replaced && !self.is_ignored(heading) {
                self.0.insert(key.clone(), heading.clone());
            }
        }
        self
    }

    /// The heading that was named for a role of `schema`.
    pub fn heading(&self, schema: &Schema, role: &Role) -> Option<&str> {
        self.0.get(&key(schema, role)).map(String::as_str)
    }

    /// Whether any role of `schema` was given a heading.
    pub fn has_any(&self, schema: &Schema) -> bool {
        self.0.keys().any(|key| table_of(key) == schema.name)
    }

    pub(super) fn is_ignored(&self, heading: &str) -> bool {
        self.ignored()
            .any(|ignored| is_same_heading(ignored, heading))
    }

    fn ignored(&self) -> impl Iterator<Item = &str> {
        self.0
            .get(IGNORE)
            .into_iter()
            .flat_map(|list| list.split(';'))
    }

    fn mentions(&self, heading: &str) -> bool {
        self.is_ignored(heading) || self.0.values().any(|named| is_same_heading(named, heading))
    }

    fn ignore(&mut self, heading: &str) {
        let list = self.0.entry(IGNORE.into()).or_default();
        if !list.is_empty() {
            list.push(';');
        }
        list.push_str(heading);
    }

    fn assign(&mut self, key: String, heading: &str) -> Result<()> {
        let is_taken = self.0.iter().any(|(other_key, other_heading)| {
            table_of(other_key) == table_of(&key) && is_same_heading(other_heading, heading)
        });
        if is_taken || self.0.contains_key(&key) {
            return Err(Error::invalid("column", "names a role or a heading twice"));
        }
        self.0.insert(key, heading.to_owned());
        Ok(())
    }
}

/// How `--column` names a role without ambiguity.
pub(super) fn key(schema: &Schema, role: &Role) -> String {
    if schema.name == READINGS {
        role.name.to_owned()
    } else {
        format!("{}.{}", schema.name, role.name)
    }
}

fn table_of(key: &str) -> &str {
    match key.split_once('.') {
        Some((table, _role)) => table,
        None if key == IGNORE => IGNORE,
        None => READINGS,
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
    /// Says which column has which role, as in `emission=area_px` or `parameters.limit=Max`, with
    /// `;` between several. `ignore=HEADING` gives a column no role. The dataset remembers them.
    pub column: Option<String>,
}

impl ColumnQuery {
    /// Parses the parameter. A role without a table's name means the first of `schemas` that has it.
    pub fn names(&self, schemas: &[&Schema]) -> Result<ColumnNames> {
        let mut names = ColumnNames::default();
        let pairs = self.column.as_deref().unwrap_or_default().split(';');
        for pair in pairs.filter(|pair| !pair.trim().is_empty()) {
            let (role, heading) = pair.split_once('=').unwrap_or((pair, ""));
            let heading = heading.trim();
            if heading.is_empty() || heading.contains(char::is_control) {
                return Err(malformed(schemas));
            }

            if normalise(role) == IGNORE {
                names.ignore(heading);
            } else {
                let key = find_key(schemas, role).ok_or_else(|| malformed(schemas))?;
                names.assign(key, heading)?;
            }
        }
        Ok(names)
    }
}

/// The key of `ROLE` or `TABLE.ROLE`. A role may be written without its unit.
fn find_key(schemas: &[&Schema], text: &str) -> Option<String> {
    let (table, wanted) = match text.split_once('.') {
        Some((table, role)) => (Some(normalise(table)), normalise(role)),
        None => (None, normalise(text)),
    };
    let is_wanted = |role: &&Role| {
        normalise(role.name) == wanted || role.stems.first() == Some(&wanted.as_str())
    };
    schemas
        .iter()
        .filter(|schema| table.as_ref().is_none_or(|table| table == schema.name))
        .find_map(|schema| Some(key(schema, schema.roles().find(is_wanted)?)))
}

fn malformed(schemas: &[&Schema]) -> Error {
    let mut keys = Vec::new();
    for schema in schemas {
        keys.extend(schema.roles().map(|role| key(schema, role)));
    }
    let keys = keys.join(", ");
    let detail = format!("must be ROLE=HEADING, where ROLE is one of: {keys}, {IGNORE}");
    Error::invalid("column", detail)
}

/// [`ColumnNames`] as command-line arguments.
#[derive(Clone, Debug, clap::Args)]
pub struct ColumnArguments {
    /// Say which column has which role, as in emission=area_px or parameters.limit=Max. With
    /// ignore=HEADING, a column gets no role. May repeat. The dataset remembers them.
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
