//! The token's own rules.

use reqwest::{Method, header::CONTENT_TYPE};
use umfeld_model::content::{Draft, Id, Rule};

use crate::{Error, Hub, hub::with_query};

impl Hub {
    pub async fn add_rule(&self, draft: &Draft) -> Result<Rule, Error> {
        self.post(&["v1", "content"], draft).await
    }

    /// A page of them, by id. The one after the last is empty.
    pub async fn rules(&self, after: Option<Id>) -> Result<Vec<Rule>, Error> {
        let query = after.map(|id| format!("after={id}")).unwrap_or_default();
        self.ask(with_query(self.request(Method::GET, &["v1", "content"]), &query)?).await
    }

    pub async fn switch_rule(&self, id: Id, active: bool) -> Result<Rule, Error> {
        let request = self.request(Method::PATCH, &["v1", "content", &id.to_string()]);
        self.ask(request.header(CONTENT_TYPE, "application/json").body(format!(r#"{{"active":{active}}}"#))).await
    }

    pub async fn remove_rule(&self, id: Id) -> Result<(), Error> {
        self.tell(self.request(Method::DELETE, &["v1", "content", &id.to_string()]), None).await
    }
}
