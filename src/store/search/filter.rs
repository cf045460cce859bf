//! MLflow's grammar for filtering and ordering, as in ``metrics.`test/pr_auc` > 0.9 and params.seed = '1'``.

use crate::error::{Error, Result};
use crate::formats::excerpt;

const MOST_TERMS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Metric(String),
    Param(String),
    Tag(String),
    Attribute(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub subject: Subject,
    /// One of [`OPERATORS`], and so safe to put in SQL.
    pub operator: &'static str,
    /// None for `is null`, several for `in`, and otherwise one.
    pub values: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub subject: Subject,
    pub descending: bool,
}

const OPERATORS: [&str; 12] = [
    "!=",
    "<=",
    ">=",
    "=",
    "<",
    ">",
    "like",
    "ilike",
    "in",
    "not in",
    "is null",
    "is not null",
];

pub fn conditions(text: &str) -> Result<Vec<Condition>> {
    Parser {
        rest: text,
        field: "filter",
    }
    .list("and", Parser::condition)
}

/// Reads `subject [asc|desc]`, or several with commas between.
pub fn orders(text: &str) -> Result<Vec<Order>> {
    Parser {
        rest: text,
        field: "order_by",
    }
    .list(",", |parser| {
        Ok(Order {
            subject: parser.subject()?,
            descending: !parser.eat("asc") && parser.eat("desc"),
        })
    })
}

struct Parser<'a> {
    rest: &'a str,
    field: &'static str,
}

impl Parser<'_> {
    fn list<T>(mut self, separator: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.rest.trim().is_empty() {
            if !items.is_empty() && !self.eat(separator) {
                return Err(self.expected(&format!("{separator:?}")));
            }
            if items.len() == MOST_TERMS {
                return Err(Error::invalid(
                    self.field,
                    format!("may have at most {MOST_TERMS} terms"),
                ));
            }
            items.push(item(&mut self)?);
        }
        Ok(items)
    }

    fn condition(&mut self) -> Result<Condition> {
        let subject = self.subject()?;
        let operator = OPERATORS
            .into_iter()
            .find(|operator| self.eat(operator))
            .ok_or_else(|| self.expected("a comparison"))?;
        let mut values = Vec::new();
        if operator.ends_with("in") {
            while self.eat(if values.is_empty() { "(" } else { "," })
                && !self.rest.trim_start().starts_with(')')
            {
                values.push(self.text("a value")?);
            }
            if values.is_empty() || !self.eat(")") {
                return Err(self.expected("a list in brackets"));
            }
        } else if !operator.ends_with("null") {
            values.push(self.text("a value")?);
        }
        Ok(Condition {
            subject,
            operator,
            values,
        })
    }

    fn subject(&mut self) -> Result<Subject> {
        type Kind = fn(String) -> Subject;
        const KINDS: [(&[&str], Kind); 4] = [
            (&["metrics.", "metric."], Subject::Metric),
            (
                &["params.", "param.", "parameters.", "parameter."],
                Subject::Param,
            ),
            (&["tags.", "tag."], Subject::Tag),
            (
                &["attributes.", "attribute.", "attr.", "run."],
                Subject::Attribute,
            ),
        ];
        let kind = KINDS
            .into_iter()
            .find(|(prefixes, _)| prefixes.iter().any(|prefix| self.eat(prefix)));
        Ok(kind.map_or(Subject::Attribute as Kind, |kind| kind.1)(
            self.text("a name")?,
        ))
    }

    /// Text in any of the three quotes, or a bare word.
    fn text(&mut self, what: &str) -> Result<String> {
        self.rest = self.rest.trim_start();
        let (text, rest) = match self.rest.chars().next() {
            Some(quote @ ('\'' | '"' | '`')) => self.rest[1..]
                .split_once(quote)
                .ok_or_else(|| self.expected("a closing quote"))?,
            _ => match self
                .rest
                .find(|c: char| c.is_whitespace() || "=!<>(),'\"`".contains(c))
                .unwrap_or(self.rest.len())
            {
                0 => return Err(self.expected(what)),
                end => self.rest.split_at(end),
            },
        };
        self.rest = rest;
        Ok(text.into())
    }

    /// Skips `words` if they come next, in any case and spacing.
    fn eat(&mut self, words: &str) -> bool {
        let rest = words.split(' ').try_fold(self.rest, |rest, word| {
            let (head, tail) = rest.trim_start().split_at_checked(word.len())?;
            let runs_on =
                word.ends_with(char::is_alphabetic) && tail.starts_with(char::is_alphanumeric);
            (head.eq_ignore_ascii_case(word) && !runs_on).then_some(tail)
        });
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Error {
        Error::invalid(
            self.field,
            format!("expected {what} at {}", excerpt(self.rest.trim_start())),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_form_is_read() {
        let found = conditions("metrics.`test/pr auc`>=-1e-3 AND params.fit.epochs != \"3 and 4\" and tag.a IS NOT  NULL and run_id in ('x', 'y')").unwrap();
        let condition = |subject, operator, values: &[&str]| Condition {
            subject,
            operator,
            values: values.iter().map(|&value| value.into()).collect(),
        };
        let expected = [
            condition(Subject::Metric("test/pr auc".into()), ">=", &["-1e-3"]),
            condition(Subject::Param("fit.epochs".into()), "!=", &["3 and 4"]),
            condition(Subject::Tag("a".into()), "is not null", &[]),
            condition(Subject::Attribute("run_id".into()), "in", &["x", "y"]),
        ];
        assert_eq!(found, expected);
        assert_eq!(
            Vec::from_iter(
                orders("metrics.a DESC, name")
                    .unwrap()
                    .iter()
                    .map(|order| order.descending)
            ),
            [true, false]
        );
        assert_eq!(
            conditions("a = 1 or b = 2").unwrap_err().to_string(),
            "filter: expected \"and\" at \"or b = 2\""
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn quoted_text_comes_back_whole(key in "[^`]{0,12}", value in "[^']{0,12}") {
            let found = conditions(&format!("tags.`{key}` like '{value}'")).unwrap();
            prop_assert_eq!(found, [Condition { subject: Subject::Tag(key), operator: "like", values: vec![value] }]);
        }

        #[test]
        fn any_text_gives_conditions_or_names_the_field(text in "(tags\\.|in|and|[aé '`(),=<]){0,14}") {
            prop_assert!(conditions(&text).map_or_else(|error| error.place.field.is_some(), |all| all.len() <= MOST_TERMS));
        }
    }
}
