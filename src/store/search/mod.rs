//! Searching by MLflow's grammar. This SQL is put together at run time, and all that a user wrote
//! reaches it as a bound value.

mod filter;

use serde::Serialize;
use sqlx::{PgPool, Postgres, QueryBuilder};
use utoipa::ToSchema;

use self::filter::{Condition, Order, Subject};
use super::page::foreign_cursor;
use super::{Page, Paging};
use crate::error::{Error, Result, require};

pub(super) type Sql = QueryBuilder<Postgres>;
/// An SQL expression and its type.
type Column = (String, &'static str);
/// The values by which a row sorts, as text.
type Keys = Vec<Option<String>>;

const MOST_GROUPS: i64 = 1000;

/// A table that can be searched, as `r`.
pub(super) struct Searchable {
    pub table: &'static str,
    /// The column that a search returns.
    pub id: &'static str,
    /// The names of each attribute, its expression and its type. A `timestamptz` is compared in milliseconds.
    pub attributes: &'static [(&'static [&'static str], &'static str, &'static str)],
    /// Queries for the value of a metric, a param and a tag. Each ends where the key goes.
    pub keyed: [Option<&'static str>; 3],
    /// The order among equals, which must be total: expression, type, and whether it falls.
    pub ties: &'static [(&'static str, &'static str, bool)],
}

/// The query for a tag of a table that keeps them as JSON.
pub(super) const TAGS_COLUMN: Option<&str> = Some("select r.tags ->> ");

#[derive(Clone, Copy, Debug, Default)]
pub struct Terms<'a> {
    pub filter: Option<&'a str>,
    pub order_by: Option<&'a str>,
}

/// Whether a search covers what is deleted.
#[derive(Clone, Copy, Debug, Default)]
pub enum View {
    #[default]
    Active,
    Deleted,
    All,
}

impl View {
    /// The condition, given the expression that says whether a row is deleted.
    pub(super) fn condition(self, is_deleted: &str) -> String {
        match self {
            Self::Active => format!(" and not ({is_deleted})"),
            Self::Deleted => format!(" and ({is_deleted})"),
            Self::All => String::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
#[schema(as = RunGroup)]
pub struct Group {
    /// Null for those without one.
    pub value: Option<String>,
    pub runs: i64,
}

/// Where the rows come that have a value for the first order.
#[derive(Clone, Copy)]
enum Ranked {
    First,
    /// An index can then give them in order, and the others are never read.
    Only,
}

/// The terms of one search, read.
struct Search<'a> {
    of: &'a Searchable,
    conditions: Vec<Condition>,
    orders: Vec<Order>,
}

impl Searchable {
    fn read(&self, terms: Terms<'_>) -> Result<Search<'_>> {
        let conditions = filter::conditions(terms.filter.unwrap_or_default())?;
        Ok(Search {
            of: self,
            conditions,
            orders: filter::orders(terms.order_by.unwrap_or_default())?,
        })
    }

    /// A page of ids. `narrow` adds conditions, each starting with `and`.
    pub async fn search<Id>(
        &self,
        db: &PgPool,
        terms: Terms<'_>,
        narrow: impl Fn(&mut Sql),
        paging: &Paging,
    ) -> Result<Page<Id>>
    where
        Id: for<'r> sqlx::Decode<'r, Postgres> + sqlx::Type<Postgres> + Send + Unpin,
    {
        let search = self.read(terms)?;
        let (last, rows) = (paging.after::<Keys>()?, paging.rows()?);
        let mut found: Vec<(Id, Keys)> = Vec::new();
        // A plan that is kept for all keys would know of none how many rows have it.
        if search
            .orders
            .first()
            .is_some_and(|order| matches!(order.subject, Subject::Metric(_)))
        {
            let mut sql = search.page(&narrow, last.clone(), rows, Ranked::Only)?;
            found = sql.build_query_as().persistent(false).fetch_all(db).await?;
        }
        if (found.len() as i64) < rows {
            let mut sql = search.page(&narrow, last, rows, Ranked::First)?;
            found = sql.build_query_as().persistent(false).fetch_all(db).await?;
        }
        Ok(paging.page(found, |row| row.1.clone())?.map(|row| row.0))
    }

    /// How many rows have each value of the subject in `terms.order_by`. Without one, how many there are.
    pub async fn groups(
        &self,
        db: &PgPool,
        terms: Terms<'_>,
        narrow: impl FnOnce(&mut Sql),
    ) -> Result<Vec<Group>> {
        let search = self.read(terms)?;
        let by = search
            .orders
            .first()
            .map(|order| search.column(&order.subject))
            .transpose()?;
        let value = by.as_ref().map_or("null", |column| &column.0);
        let mut sql = search.select(
            &format!("select ({value})::text as value, count(*) as runs"),
            narrow,
        )?;
        if by.is_some() {
            sql.push(format!(
                " group by {value} order by 2 desc, {value} limit {MOST_GROUPS}"
            ));
        }
        Ok(sql.build_query_as().fetch_all(db).await?)
    }
}

impl Search<'_> {
    fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.conditions
            .iter()
            .map(|condition| &condition.subject)
            .chain(self.orders.iter().map(|order| &order.subject))
    }

    /// A subject that is named twice is joined once, at its first place.
    fn place(&self, subject: &Subject) -> usize {
        self.subjects()
            .position(|other| other == subject)
            .unwrap_or(0)
    }

    /// The query for the ids and keys of the `rows` that sort after `last`.
    fn page(
        &self,
        narrow: impl FnOnce(&mut Sql),
        last: Option<Keys>,
        rows: i64,
        ranked: Ranked,
    ) -> Result<Sql> {
        let own = self
            .orders
            .iter()
            .map(|order| Ok((self.column(&order.subject)?, order.descending)));
        let ties = self
            .of
            .ties
            .iter()
            .map(|&(expression, kind, falls)| Ok(((expression.to_owned(), kind), falls)));
        let keys: Vec<(Column, bool)> = own.chain(ties).collect::<Result<_>>()?;
        let each = |spell: &dyn Fn(usize, &str, bool) -> String| {
            let spelled = keys
                .iter()
                .enumerate()
                .map(|(index, (column, falls))| spell(index, &column.0, *falls));
            Vec::from_iter(spelled).join(", ")
        };

        // Only the rows of the page have their keys spelled out.
        let head = format!(
            "select id, array[{}] from (select {} as id, {}",
            each(&|index, _, _| format!("k{index}::text")),
            self.of.id,
            each(&|index, expression, _| format!("{expression} as k{index}"))
        );
        let mut sql = self.select(&head, narrow)?;
        let mut nullable = 0..self.orders.len();
        if let (Ranked::Only, Some(((first, _), _))) = (ranked, keys.first()) {
            sql.push(format!(" and {first} is not null"));
            nullable.start = 1;
        }
        if let Some(last) = last {
            push_after(&mut sql, &keys, last)?;
        }
        let order = each(&|index, _, falls| {
            // An index serves a key only in its own order of nulls.
            let nulls = if nullable.contains(&index) {
                " nulls last"
            } else {
                ""
            };
            format!("k{index} {}{nulls}", if falls { "desc" } else { "asc" })
        });
        sql.push(format!(" order by {order} limit "))
            .push_bind(rows)
            .push(format!(") page order by {order}"));
        Ok(sql)
    }

    /// `head`, the joins and the conditions.
    fn select(&self, head: &str, narrow: impl FnOnce(&mut Sql)) -> Result<Sql> {
        let mut sql = Sql::new(format!("{head} from {} r", self.of.table));
        for (index, subject) in self
            .subjects()
            .enumerate()
            .filter(|(index, subject)| self.place(subject) == *index)
        {
            let (query, key) = match subject {
                Subject::Metric(key) => (self.of.keyed[0], key),
                Subject::Param(key) => (self.of.keyed[1], key),
                Subject::Tag(key) => (self.of.keyed[2], key),
                Subject::Attribute(_) => continue,
            };
            let query = query.ok_or_else(|| {
                Error::invalid(key, "only attributes and tags can be searched here")
            })?;
            sql.push(format!(" left join lateral ({query}"))
                .push_bind(key)
                .push(format!(") s{index} (value) on true"));
            if matches!(subject, Subject::Metric(_)) {
                // Postgres holds NaN to be the greatest number.
                sql.push(format!(" and s{index}.value <> 'NaN'"));
            }
        }
        sql.push(" where true");
        narrow(&mut sql);
        for condition in &self.conditions {
            push_condition(&mut sql, condition, self.column(&condition.subject)?)?;
        }
        Ok(sql)
    }

    fn column(&self, subject: &Subject) -> Result<Column> {
        let value = format!("s{}.value", self.place(subject));
        let name = match subject {
            Subject::Metric(_) => return Ok((value, "float8")),
            Subject::Param(_) => return Ok((value, "text")),
            // MLflow's client excludes prompts by this tag, and counts on untagged models to pass.
            Subject::Tag(key) if key == "mlflow.prompt.is_prompt" => {
                return Ok((format!("coalesce({value}, 'false')"), "text"));
            }
            Subject::Tag(key) if key == super::runs::NAME_TAG => "name",
            Subject::Tag(_) => return Ok((value, "text")),
            Subject::Attribute(name) => name.as_str(),
        };
        match self
            .of
            .attributes
            .iter()
            .find(|attribute| attribute.0.contains(&name))
        {
            Some((_, expression, "timestamptz")) => Ok((
                format!("floor(extract(epoch from {expression}) * 1000)"),
                "numeric",
            )),
            Some(&(_, expression, kind)) => Ok((expression.into(), kind)),
            None if name.starts_with("dataset") => Err(Error::invalid(
                name,
                "searching by dataset is not supported",
            )),
            None => {
                let known =
                    Vec::from_iter(self.of.attributes.iter().map(|attribute| attribute.0[0]))
                        .join(", ");
                Err(Error::invalid(
                    name,
                    format!(
                        "is none of the attributes {known}; write metrics., params. or tags. before a key"
                    ),
                ))
            }
        }
    }
}

fn push_condition(
    sql: &mut Sql,
    Condition {
        subject,
        operator,
        values,
    }: &Condition,
    (expression, kind): Column,
) -> Result<()> {
    require(
        kind == "text" || !operator.ends_with("like"),
        "filter",
        "like compares text only",
    )?;
    let is_status = *subject == Subject::Attribute("status".into());
    sql.push(format!(" and {expression} {operator} "));
    for (index, value) in values.iter().enumerate() {
        let value = if is_status {
            value.to_lowercase()
        } else {
            value.clone()
        };
        sql.push(if index == 0 { "(" } else { ", " })
            .push_bind(value)
            .push(format!("::{kind}"));
    }
    sql.push(if values.is_empty() { "" } else { ")" });
    Ok(())
}

/// Keeps the rows that sort after the one whose keys were `last`.
fn push_after(sql: &mut Sql, keys: &[(Column, bool)], last: Keys) -> Result<()> {
    if last.len() != keys.len() {
        return Err(foreign_cursor());
    }
    for (((expression, kind), descending), value) in keys.iter().zip(last) {
        sql.push(" and (");
        match value {
            None => sql.push(format!("{expression} is null")),
            Some(value) => {
                sql.push(format!(
                    "{expression} is null or {expression} {} ",
                    if *descending { '<' } else { '>' }
                ))
                .push_bind(&value);
                sql.push(format!("::{kind} or {expression} = "))
                    .push_bind(&value)
                    .push(format!("::{kind}"))
            }
        };
    }
    sql.push(" and false").push(")".repeat(keys.len()));
    Ok(())
}
