//! HTTP requests to a test's server, and checks of the answers.

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{ValueExt, wait_for};

/// Sends requests to one server, with or without an API key.
///
/// A path that does not start with a slash is relative to `/api/v1/`.
pub struct Client {
    /// The server's address, such as `http://127.0.0.1:8080`.
    pub url: String,
    http: reqwest::Client,
    key: Option<String>,
}

impl Client {
    pub(super) fn new(url: String) -> Self {
        meltwatch::provision::install_tls();
        // Tests must see a compressed body as the server sent it.
        let builder = reqwest::Client::builder().no_proxy().no_gzip();
        Self {
            url,
            http: builder.build().unwrap(),
            key: None,
        }
    }

    /// A client of the same server that sends `key` as its bearer token.
    pub fn with_key(&self, key: &str) -> Self {
        Self {
            url: self.url.clone(),
            http: self.http.clone(),
            key: Some(key.to_owned()),
        }
    }

    /// The secret of this client's API key.
    pub fn key(&self) -> &str {
        self.key.as_deref().expect("this client has no key")
    }

    /// The server's host and port.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// Starts a request that the methods below cannot express. [`Answer::to`] sends it.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = if path.starts_with('/') {
            format!("{}{path}", self.url)
        } else {
            format!("{}/api/v1/{path}", self.url)
        };
        let request = self.http.request(method, url);
        match &self.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::DELETE, path)).await
    }

    pub async fn post(&self, path: &str, body: impl Into<Vec<u8>>) -> Answer {
        Answer::to(self.request(Method::POST, path).body(body.into())).await
    }

    pub async fn put(&self, path: &str, body: impl Into<Vec<u8>>) -> Answer {
        Answer::to(self.request(Method::PUT, path).body(body.into())).await
    }

    pub async fn post_json(&self, path: &str, body: &Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(body)).await
    }

    pub async fn put_json(&self, path: &str, body: &Value) -> Answer {
        Answer::to(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn patch_json(&self, path: &str, body: &Value) -> Answer {
        Answer::to(self.request(Method::PATCH, path).json(body)).await
    }

    /// Every item of a list, fetched in pages of `page_size`.
    pub async fn items(&self, path: &str, page_size: usize) -> Vec<Value> {
        let mut items = Vec::new();
        let mut cursor = None;
        loop {
            let request = self
                .request(Method::GET, path)
                .query(&[("limit", page_size)])
                .query(&[("cursor", &cursor)]);
            let page = Answer::to(request).await.ok();
            items.extend_from_slice(page["items"].array());

            let Some(next_cursor) = page["next_cursor"].as_str() else {
                return items;
            };
            cursor = Some(next_cursor.to_owned());
        }
    }

    /// Waits until the job, run or study at `path` has ended in any way, and returns it.
    pub async fn wait_until_ended(&self, path: &str) -> Value {
        wait_for(async || {
            let resource = self.get(path).await.ok();
            match resource["status"].string() {
                "scheduled" | "running" => None,
                _ => Some(resource),
            }
        })
        .await
    }

    /// Creates a key for each role, named after the role, and returns a client for each key.
    ///
    /// The first role must be `admin`. Its key ends open access, and creates the others.
    pub async fn create_keys<const N: usize>(&self, roles: [&str; N]) -> [Self; N] {
        let mut clients: Vec<Self> = Vec::new();
        for role in roles {
            let creator = clients.first().unwrap_or(self);
            let request = json!({ "name": role, "role": role });
            let key = creator.post_json("keys", &request).await.ok();
            clients.push(self.with_key(key["secret"].string()));
        }
        std::array::from_fn(|_| clients.remove(0))
    }
}

/// A response whose body has been read.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Answer {
    /// Sends `request` and reads the whole response.
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            bytes: response.bytes().await.unwrap().into(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    /// The body whatever the status is, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    /// Asserts that the request succeeded, and returns the body.
    #[track_caller]
    pub fn ok(self) -> Value {
        let is_success = (200..300).contains(&self.status);
        assert!(is_success, "{}: {}", self.status, self.text());
        self.json()
    }

    /// Asserts that the body is a problem document with this status and code, and returns it.
    #[track_caller]
    pub fn problem(self, status: u16, code: &str) -> Value {
        let problem = self.json();
        assert_eq!(self.status, status, "{}", self.text());
        assert_eq!(problem["code"], code, "{}", self.text());
        assert_eq!(self.headers["content-type"], "application/problem+json");
        problem
    }
}
