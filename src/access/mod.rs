//! Who may do what: the permissions of each role, and the life of an API key.
//!
//! It knows nothing of HTTP. `api` finds out who the caller is, and asks here what they may do.

pub mod keys;

use crate::error::{Code, Result};
use crate::store::keys::{Caller, Role};

/// What an operation needs.
#[derive(Clone, Copy, Debug)]
pub enum Permission {
    Read,
    /// Add data to datasets, and run models on it.
    Write,
    /// Send the evidence of parts, and close them.
    Ingest,
    /// Label the frames of datasets.
    Label,
    /// Give dispositions and CT results, and loosen limits.
    Review,
    /// Start and log runs, and register their models.
    Train,
    Admin,
}

impl Permission {
    /// The roles that have this permission.
    fn roles(self) -> &'static [Role] {
        use Role::{Admin, Ingest, Read, Review, Submit, Train};
        match self {
            Self::Read => &[Read, Ingest, Review, Train, Submit, Admin],
            Self::Write => &[Ingest, Review, Train, Submit, Admin],
            Self::Ingest => &[Ingest, Submit, Admin],
            Self::Label => &[Review, Train, Submit, Admin],
            Self::Review => &[Review, Submit, Admin],
            Self::Train => &[Train, Submit, Admin],
            Self::Admin => &[Admin],
        }
    }

    /// Names those roles, as in "the role `ingest`, `submit` or `admin`".
    pub fn describe(self) -> String {
        let mut roles: Vec<String> = self
            .roles()
            .iter()
            .map(|role| format!("`{role}`"))
            .collect();
        let last = roles.pop().unwrap_or_default();
        if roles.is_empty() {
            format!("the role {last}")
        } else {
            format!("the role {} or {last}", roles.join(", "))
        }
    }
}

impl Caller {
    /// Refuses the request unless the caller's role has `permission`.
    pub fn require(&self, permission: Permission) -> Result<()> {
        self.require_for("this", permission)
    }

    /// Like [`Self::require`], for one part of a request, which `action` names in the error.
    pub fn require_for(&self, action: &str, permission: Permission) -> Result<()> {
        if permission.roles().contains(&self.role) {
            return Ok(());
        }
        let needed = permission.describe();
        let detail = format!("{action} needs {needed}, and the key has `{}`", self.role);
        Err(Code::Forbidden.because(detail))
    }
}
