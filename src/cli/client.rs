//! What the client commands share: requests, waiting, and output.

use std::time::Duration;

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::api::Problem;
use crate::error::{Code, Error};
use crate::store::jobs::Job;
use crate::store::{JobId, Status};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of the client commands")]
pub struct Options {
    /// The service.
    #[arg(
        long,
        global = true,
        env = "MELTWATCH_URL",
        default_value = "http://127.0.0.1:8080"
    )]
    url: Url,
    /// The API key, if the service has any.
    #[arg(long, global = true, env = "MELTWATCH_KEY", hide_env_values = true)]
    key: Option<String>,
    /// The machine, material and sensor that the data belongs to [default: default].
    #[arg(long, global = true, env = "MELTWATCH_PROCESS")]
    process: Option<String>,
    /// Print the finished resource as JSON, and nothing else.
    #[arg(long, global = true)]
    json: bool,
}

pub struct Client {
    http: reqwest::Client,
    options: Options,
}

impl Client {
    pub fn new(options: Options) -> anyhow::Result<Self> {
        crate::provision::install_tls();
        let mut builder = reqwest::Client::builder().connect_timeout(Duration::from_secs(10));
        if options.url.scheme() == "http" {
            // A plant's proxy cannot reach this machine's loopback, and plain HTTP needs no certificates.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        Ok(Self {
            http: builder.build()?,
            options,
        })
    }

    pub fn of_demo(url: Url, key: String) -> anyhow::Result<Self> {
        Self::new(Options {
            url,
            key: Some(key),
            process: Some(crate::store::processes::DEMO.into()),
            json: false,
        })
    }

    /// A request for the path under `/api/v1` that has these segments.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.options.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["api", "v1"]).extend(segments);
        }
        self.options
            .key
            .iter()
            .fold(self.http.request(method, url), |request, key| {
                request.bearer_auth(key.trim())
            })
    }

    /// Like [`Self::request`], within the process if one was named.
    pub fn scoped(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        self.request(method, segments)
            .query(&[("process", &self.options.process)])
    }

    /// Sends a request. A problem document becomes an [`Error`].
    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response = match request.send().await {
            Err(error) if error.is_connect() => bail!(Code::Unavailable.because(format!(
                "nothing answers at {}; is `meltwatch serve` running?",
                self.options.url
            ))),
            Err(error) => {
                // An upload's own complaint about a file lies at the bottom of the chain.
                let error = anyhow::Error::new(error.without_url());
                let own = error
                    .chain()
                    .find_map(|cause| cause.downcast_ref::<Error>())
                    .cloned();
                return Err(own.map_or(error, Into::into));
            }
            Ok(response) => response,
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if status == reqwest::StatusCode::UNAUTHORIZED {
            bail!(
                Code::Unauthorized
                    .because("the service wants a valid API key, in MELTWATCH_KEY or --key")
            );
        }
        Err(response
            .json::<Problem>()
            .await
            .with_context(|| format!("{} answered {status}", self.options.url))?
            .error
            .into())
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        Ok(self.send(request).await?.json().await?)
    }

    pub async fn get<T: DeserializeOwned>(&self, segments: &[&str]) -> anyhow::Result<T> {
        self.json(self.request(Method::GET, segments)).await
    }

    /// Reads a resource until `is_done`, through a restart of the service. Ctrl-C cancels it.
    pub async fn follow<T: DeserializeOwned>(
        &self,
        segments: &[&str],
        is_done: impl Fn(&T, &ProgressBar) -> bool,
    ) -> anyhow::Result<T> {
        let bar = self.progress_bar();
        let (mut interrupt, mut pause, mut failures) = (
            std::pin::pin!(tokio::signal::ctrl_c()),
            Duration::from_millis(10),
            0,
        );
        loop {
            match self.get(segments).await {
                Ok(resource) if is_done(&resource, &bar) => return Ok(resource),
                Ok(_) => failures = 0,
                Err(error) if failures < 600 && is_passing(&error) => failures += 1,
                Err(error) => return Err(error),
            }
            if tokio::time::timeout(pause, &mut interrupt).await.is_ok() {
                self.send(self.request(Method::POST, &[segments, &["cancel"]].concat()))
                    .await?;
                bail!("cancelled");
            }
            pause = (pause * 9 / 8).min(Duration::from_millis(200));
        }
    }

    /// Waits for a job, and returns its result.
    pub async fn finish<T: DeserializeOwned>(&self, id: JobId) -> anyhow::Result<T> {
        let show = |job: &Job, bar: &ProgressBar| {
            bar.set_message(job.progress.as_ref().map_or_else(
                || "waiting for a worker".into(),
                |progress| progress.stage.clone(),
            ));
            job.progress.as_ref().inspect(|progress| {
                bar.update(|state| (state.set_len(progress.total), state.set_pos(progress.done)).1)
            });
            job.status.has_ended()
        };
        let job = self.follow(&["jobs", &id.to_string()], show).await?;
        match (job.status, job.error) {
            (Status::Finished, _) => Ok(serde_json::from_value(job.result.unwrap_or_default())?),
            (_, Some(error)) => Err(error.0.into()),
            _ => bail!("the job was cancelled"),
        }
    }

    pub fn progress_bar(&self) -> ProgressBar {
        self.bar("{msg:20} {wide_bar} {percent:>3}% {elapsed}")
    }

    /// A bar on the terminal, which vanishes when dropped.
    pub fn bar(&self, template: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).expect("the templates are constants");
        if self.options.json {
            ProgressBar::hidden()
        } else {
            ProgressBar::no_length()
                .with_style(style)
                .with_finish(indicatif::ProgressFinish::AndClear)
        }
    }

    pub fn process(&self) -> &str {
        self.options
            .process
            .as_deref()
            .unwrap_or(crate::store::processes::DEFAULT)
    }

    /// Prints a line for people. Under `--json` it goes to the standard error.
    pub fn note(&self, text: &str) -> anyhow::Result<()> {
        if !self.options.json {
            return super::say(text);
        }
        eprintln!("{}", super::printable(text));
        Ok(())
    }

    /// Prints `resource` under `--json`, and otherwise `text`.
    pub fn print(&self, resource: &impl Serialize, text: &str) -> anyhow::Result<()> {
        if self.options.json {
            super::say(&serde_json::to_string(resource)?)
        } else {
            super::say(text.trim_end())
        }
    }
}

/// Whether trying again may succeed.
pub fn is_passing(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Error>().map_or_else(
        || error.is::<reqwest::Error>(),
        |error| matches!(error.code, Code::Unavailable | Code::Overloaded),
    )
}
