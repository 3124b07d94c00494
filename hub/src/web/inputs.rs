//! What a visitor typed or chose, kept as text so that a refused form can show it again.

use axum::{
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request},
    http::{StatusCode, header, request::Parts},
};
use maud::{Markup, html};
use umfeld_model::Text;

use super::parts::sentence;
use crate::{
    Hub, Refusal,
    api::extract::{Body, Query},
    refusal::Result,
};

const MAX_FIELDS: usize = 1000;

/// As an extractor, those of the query.
#[derive(Default)]
pub struct Inputs {
    pairs: Vec<(String, String)>,
    refusal: Option<Refusal>,
}

/// Those of the body.
pub struct Form(pub Inputs);

/// The same with the limit of an upload, for a form that holds images.
pub struct LargeForm(pub Inputs);

impl FromRequestParts<Hub> for Inputs {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, hub: &Hub) -> Result<Self> {
        Query::from_request_parts(parts, hub).await.map(|Query(pairs)| Self { pairs, refusal: None })
    }
}

impl FromRequest<Hub> for Form {
    type Rejection = Refusal;

    async fn from_request(request: Request, hub: &Hub) -> Result<Self> {
        Inputs::of(Body::message(hub, request).await?).await.map(Self)
    }
}

impl FromRequest<Hub> for LargeForm {
    type Rejection = Refusal;

    async fn from_request(request: Request, hub: &Hub) -> Result<Self> {
        Inputs::of(Body::upload(hub, request).await?).await.map(Self)
    }
}

impl Inputs {
    async fn of(body: Body) -> Result<Self> {
        // Each pair takes far more memory than its bytes.
        if memchr::memchr_iter(b'&', &body.bytes).count() >= MAX_FIELDS {
            return Err(Refusal::invalid(format_args!("a form has at most {MAX_FIELDS} fields")));
        }
        let request = Request::post("/").header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut request = request.body(body.bytes.into()).map_err(anyhow::Error::from)?;
        DefaultBodyLimit::disable().apply(&mut request);
        let axum::Form(pairs) = axum::Form::from_request(request, &()).await.map_err(Refusal::invalid)?;
        Ok(Self { pairs, refusal: None })
    }

    /// `None` removes it.
    pub fn set(&mut self, name: &str, value: Option<impl ToString>) {
        self.pairs.retain(|(key, _)| key != name);
        self.pairs.extend(value.map(|value| (name.into(), value.to_string())));
    }

    /// Even if it is empty, as a button's may be.
    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.pairs.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Exactly as it came, as a name must be.
    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Trimmed, and `None` if that leaves nothing.
    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.text(name).trim()).filter(|text| !text.is_empty())
    }

    pub fn parsed<T, E: std::fmt::Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        self.given(name).map(parse).transpose().map_err(|fault| Refusal::invalid(format_args!("`{name}`: {fault}")))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.parsed(name, |text| text.parse().map_err(|_| "not a whole number"))
    }

    /// Split at commas.
    pub fn list(&self, name: &str) -> Vec<Text> {
        self.text(name).split(',').map(str::trim).filter(|item| !item.is_empty()).map(Text::from).collect()
    }

    pub fn refused(self, refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..self }
    }

    pub fn is_refused(&self) -> bool {
        self.refusal.is_some()
    }

    /// For the page that shows the form.
    pub fn status(&self) -> StatusCode {
        self.refusal.as_ref().map_or(StatusCode::OK, |refusal| refusal.status)
    }

    pub fn complaint(&self) -> Markup {
        html! { @if let Some(refusal) = &self.refusal { p.alert.bad role="alert" { (sentence(&refusal.reason)) } } }
    }

    pub fn field(&self, name: &str, label: &str, example: &str) -> Markup {
        html! {
            label { (label) input name=(name) value=(self.text(name)) placeholder=(example) autocapitalize="off" spellcheck="false"; }
        }
    }

    /// Hands on those that are there.
    pub fn hidden(&self, names: &[&str]) -> Markup {
        html! { @for name in names.iter().filter(|name| self.has(name)) { input type="hidden" name=(name) value=(self.text(name)); } }
    }

    pub fn checkbox(&self, name: &str, value: &str, label: &str) -> Markup {
        let is_checked = self.all(name).any(|given| given == value);
        html! { label.check { input type="checkbox" name=(name) value=(value) checked[is_checked]; (label) } }
    }
}
