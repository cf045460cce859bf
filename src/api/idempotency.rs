//! `Idempotency-Key`: a creating call that is sent again gets its first answer again.
//!
//! The answer commits together with what the call created, so no crash and no twin of the request
//! can make it create twice.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};

use super::App;
use super::access::unauthorized;
use crate::error::{Error, Result};
use crate::store::keys::Caller;
use crate::store::{Hash, Tx, check_text, idempotency};

const HEADER: &str = "Idempotency-Key";

pub struct Idempotency {
    app: App,
    /// Who sent which key, and what the request says so far.
    keyed: Option<(Caller, String, String)>,
}

impl FromRequestParts<App> for Idempotency {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Some(key) = parts.headers.get(HEADER) else {
            return Ok(Self {
                app: app.clone(),
                keyed: None,
            });
        };
        let key = String::from_utf8_lossy(key.as_bytes()).into_owned();
        check_text(HEADER, &key)?;
        let caller = parts.extensions.get::<Caller>().ok_or_else(unauthorized)?;
        Ok(Self {
            app: app.clone(),
            keyed: Some((caller.clone(), key, parts.uri.to_string())),
        })
    }
}

impl IntoParams for Idempotency {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let parameter = ParameterBuilder::new()
            .name(HEADER)
            .parameter_in(ParameterIn::Header)
            .description(Some("Your own name for this request. For seven days, sending it again creates nothing and gets the first answer."))
            .required(utoipa::openapi::Required::False)
            .schema(Some(<String as utoipa::PartialSchema>::schema()));
        vec![parameter.build()]
    }
}

impl Idempotency {
    pub fn has_key(&self) -> bool {
        self.keyed.is_some()
    }

    /// Adds the request's body to what must be the same in a repeat.
    pub fn of(mut self, body: &impl Serialize) -> Result<Self> {
        if let Some((.., said)) = &mut self.keyed {
            *said += &serde_json::to_string(body)?;
        }
        Ok(self)
    }

    /// Runs `work` and commits its transaction, unless the request has been answered before.
    pub async fn create<T: Serialize + DeserializeOwned>(
        self,
        work: impl Future<Output = Result<(Tx, T)>>,
    ) -> Result<Json<T>> {
        Ok(Json(self.create_or_repeat(work).await?.0))
    }

    /// Also says whether `work` took effect.
    pub async fn create_or_repeat<T: Serialize + DeserializeOwned>(
        self,
        work: impl Future<Output = Result<(Tx, T)>>,
    ) -> Result<(T, bool)> {
        let Some((caller, key, said)) = &self.keyed else {
            let (tx, created) = work.await?;
            return Ok(tx.commit().await.map(|()| (created, true))?);
        };
        let (request, db) = (
            idempotency::Request {
                caller,
                key,
                fingerprint: Hash::of(said.as_bytes()),
            },
            &self.app.store.db,
        );
        if let Some(answer) = request.earlier_answer(db).await? {
            return Ok((serde_json::from_str(&answer)?, false));
        }
        let refusal = match work.await {
            Ok((mut tx, created)) => {
                let answer = serde_json::to_string(&created)?;
                if request.answer(&mut tx, &answer).await? {
                    return Ok(tx.commit().await.map(|()| (created, true))?);
                }
                Error::internal("the answer to a twin of this request has vanished")
            }
            Err(error) => error,
        };
        // A twin has won the race, which may also be why the work failed.
        Ok((
            serde_json::from_str(&request.earlier_answer(db).await?.ok_or(refusal)?)?,
            false,
        ))
    }
}
