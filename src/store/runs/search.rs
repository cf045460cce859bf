//! Searching runs. This is the only SQL that is put together at run time, and all that a user
//! wrote reaches it as a bound value.

use serde::Deserialize;
use sqlx::{PgPool, Postgres, QueryBuilder};
use utoipa::IntoParams;

use super::filter::{self, Condition, Order, Subject};
use super::{Run, get_many};
use crate::error::{Error, Result, require};
use crate::learn::Kind;
use crate::store::page::foreign_cursor;
use crate::store::{Page, Paging, RunId};

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RunSearch {
    /// In MLflow's grammar.
    #[param(example = "metrics.test/pr_auc > 0.9 and params.network = 'compact'")]
    pub filter: Option<String>,
    /// In MLflow's grammar. Runs without the value come last, and ties go to the newest.
    #[param(example = "metrics.test/pr_auc desc")]
    pub order_by: Option<String>,
    pub process: Option<String>,
    pub kind: Option<Kind>,
    pub experiment_id: Option<i64>,
    pub study_id: Option<uuid::Uuid>,
}

/// An SQL expression and its type.
type Column = (String, &'static str);
type Sql = QueryBuilder<Postgres>;

pub async fn search(db: &PgPool, search: &RunSearch, paging: &Paging) -> Result<Page<Run>> {
    let conditions = filter::conditions(search.filter.as_deref().unwrap_or_default())?;
    let orders = filter::orders(search.order_by.as_deref().unwrap_or_default())?;
    let subjects: Vec<&Subject> = conditions
        .iter()
        .map(|condition| &condition.subject)
        .chain(orders.iter().map(|order| &order.subject))
        .collect();
    // A subject that is named twice is joined once.
    let place = |subject: &Subject| subjects.iter().position(|other| *other == subject).unwrap_or(0);
    let keys = orders
        .iter()
        .map(|Order { subject, descending }| Ok((column(subject, place(subject))?, *descending)));
    let ties = [("r.start_time", "timestamptz"), ("r.id", "uuid")]
        .map(|(name, kind)| Ok(((name.to_owned(), kind), true)));
    let keys: Vec<(Column, bool)> = keys.chain(ties).collect::<Result<_>>()?;

    let spelled: Vec<String> =
        keys.iter().map(|((expression, _), _)| format!("({expression})::text")).collect();
    let mut sql = Sql::new(format!("select r.id, array[{}] from runs r", spelled.join(", ")));
    for (index, subject) in subjects.iter().enumerate().filter(|(index, subject)| place(subject) == *index) {
        let (table, key) = match subject {
            Subject::Metric(key) => ("latest_metrics", key),
            Subject::Param(key) => ("params", key),
            Subject::Tag(key) => ("tags", key),
            Subject::Attribute(_) => continue,
        };
        sql.push(format!(" left join {table} s{index} on s{index}.run_id = r.id and s{index}.key = "))
            .push_bind(key);
    }
    sql.push(" where r.deleted_at is null");
    if let Some(process) = &search.process {
        sql.push(" and r.process = ").push_bind(process);
    }
    if let Some(kind) = search.kind {
        sql.push(" and r.kind = ").push_bind(kind);
    }
    if let Some(experiment) = search.experiment_id {
        sql.push(" and r.experiment_id = ").push_bind(experiment);
    }
    if let Some(study) = search.study_id {
        sql.push(" and r.study_id = ").push_bind(study);
    }
    for condition in &conditions {
        push_condition(&mut sql, condition, column(&condition.subject, place(&condition.subject))?)?;
    }
    if let Some(last) = paging.after::<Vec<Option<String>>>()? {
        push_after(&mut sql, &keys, last)?;
    }
    let own: String = keys[..orders.len()]
        .iter()
        .map(|((expression, _), descending)| {
            format!("{expression} {} nulls last, ", if *descending { "desc" } else { "asc" })
        })
        .collect();
    sql.push(format!(" order by {own}r.start_time desc, r.id desc limit ")).push_bind(paging.rows()?);

    let rows: Vec<(RunId, Vec<Option<String>>)> = sql.build_query_as().fetch_all(db).await?;
    let page = paging.page(rows, |row| row.1.clone())?.map(|row| row.0);
    Ok(Page { items: get_many(db, &page.items).await?, next_cursor: page.next_cursor })
}

fn column(subject: &Subject, join: usize) -> Result<Column> {
    let attribute = match subject {
        // Postgres holds NaN to be the greatest number.
        Subject::Metric(_) => return Ok((format!("nullif(s{join}.value, 'NaN')"), "float8")),
        Subject::Param(_) | Subject::Tag(_) => return Ok((format!("s{join}.value"), "text")),
        Subject::Attribute(name) => name.as_str(),
    };
    let (expression, kind) = match attribute {
        "id" | "run_id" => ("r.id", "uuid"),
        "name" | "run_name" => ("r.name", "text"),
        "status" => ("r.status", "text"),
        "simulated" => ("r.simulated", "bool"),
        "start_time" | "created" => ("floor(extract(epoch from r.start_time) * 1000)", "numeric"),
        "end_time" => ("floor(extract(epoch from r.end_time) * 1000)", "numeric"),
        _ => {
            return Err(Error::invalid(
                attribute,
                "is no attribute of a run; write metrics., params. or tags. before a key",
            ));
        }
    };
    Ok((expression.into(), kind))
}

fn push_condition(
    sql: &mut Sql,
    Condition { subject, operator, values }: &Condition,
    (expression, kind): Column,
) -> Result<()> {
    require(kind == "text" || !operator.ends_with("like"), "filter", "like compares text only")?;
    let is_status = *subject == Subject::Attribute("status".into());
    sql.push(format!(" and {expression} {operator} "));
    for (index, value) in values.iter().enumerate() {
        let value = if is_status { value.to_lowercase() } else { value.clone() };
        sql.push(if index == 0 { "(" } else { ", " }).push_bind(value).push(format!("::{kind}"));
    }
    sql.push(if values.is_empty() { "" } else { ")" });
    Ok(())
}

/// Keeps the rows that sort after the one whose keys were `last`.
fn push_after(sql: &mut Sql, keys: &[(Column, bool)], last: Vec<Option<String>>) -> Result<()> {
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
                sql.push(format!("::{kind} or {expression} = ")).push_bind(&value).push(format!("::{kind}"))
            }
        };
    }
    sql.push(" and false").push(")".repeat(keys.len()));
    Ok(())
}
