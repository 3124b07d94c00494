//! One device: how it is doing, and what it recorded in a range of time.

mod charts;
mod downloads;
mod erase;
mod present;
mod range;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use charts::Charts;
use futures_util::TryStreamExt;
use maud::{Markup, PreEscaped, html};
use range::Range;
use umfeld_model::{
    format::html::{Findings, Silences, moment},
    gaps::Cause,
    grouped,
};

use super::{
    Routes,
    inputs::Inputs,
    parts::{link, name},
    session::Visitor,
    standing::Standing,
};
use crate::{Hub, Refusal, access::Scope, api::extract::header_text, context::Device, history, now, refusal::Result};

/// On the map, of fixes and of radios each. A longer track is thinned evenly.
const MAX_PLACES: usize = 20_000;
const MAX_MARKS_LISTED: usize = 200;

/// What the range's records come to.
struct Past {
    findings: Findings,
    charts: Charts,
    silences: Silences,
}

pub fn routes() -> Routes {
    Routes::new()
        .route("/device", get(page))
        .route(downloads::TABLE, get(downloads::table))
        .route(downloads::GAPS, get(downloads::gaps))
        .route(erase::PATH, get(erase::ask).post(erase::erase))
}

fn readable(hub: &Hub, visitor: &Visitor, id: &str) -> Result<Device> {
    visitor.may_read(id)?;
    hub.device(id).ok_or_else(|| Refusal::not_found(format_args!("there is no device {id:?}")))
}

async fn page(State(hub): State<Hub>, visitor: Visitor, query: Inputs, headers: HeaderMap) -> Result<Response> {
    let (id, range) = (query.text("id"), Range::of(&query)?);
    let Device { context, health } = readable(&hub, &visitor, id)?;
    // So the script's frequent question costs no query. Without news, only the clock changes the page.
    let version = format!("\"{}-{}-{}\"", health.records, health.last_contact.millis(), now().millis() / 60_000);
    if header_text(&headers, header::IF_NONE_MATCH) == Some(&version) {
        return Ok(StatusCode::NOT_MODIFIED.into_response());
    }
    let mut past = Past::read(&hub, &visitor, id, &range).await?;
    let standing = Standing::of(&hub, &visitor, id, health.clone()).await?;
    let (track, gaps) = (past.track(&hub)?, past.gaps(id, &range)?);
    let body = html! {
        #standing data-live data-every=[range.last.is_some().then_some(2)] { (present::summary(&standing)) }
        #range data-live { (range.chooser(id)) }
        #charts data-live { (past.charts.show(&range, &past.silences, &health)) }
        #silences data-live { (gaps) }
        .columns {
            #track data-live { (track) }
            #nearby data-live { (present::nearby(&context, &visitor)) }
        }
        #downloads data-live { (downloads::links(id, &range, &past.findings)) }
        p.bar {
            @if visitor.has(Scope::Admin) {
                a.button href=(link("/configs/edit", &[("for", &format!("device:{id}"))])) { "Its own config" }
            }
            @if visitor.may_erase(id).is_ok() { a.button.danger href=(link(erase::PATH, &[("id", id)])) { "Erase this device" } }
        }
    };
    Ok(([(header::ETAG, version)], visitor.page("/", id, body)).into_response())
}

impl Past {
    async fn read(hub: &Hub, visitor: &Visitor, id: &str, range: &Range) -> Result<Self> {
        let (mut findings, mut charts, mut silences) =
            (Findings::at_most(MAX_PLACES), Charts::default(), Silences::default());
        let mut chunks = hub.history.query(range.query(id));
        while let Some(records) = chunks.try_next().await? {
            for mut record in records {
                if visitor.hide.apply(&mut record) {
                    findings.note(&record);
                    charts.note(&record, range);
                    silences.note_reading(&record);
                }
            }
        }
        let mut found = hub.gaps(range.query(id));
        while let Some(mut gaps) = found.try_next().await? {
            gaps.retain(|gap| !visitor.hide.hides_sensor(&gap.sensor));
            if ["state", "reason"].iter().any(|key| visitor.hide.hides("status", key)) {
                let hidden = Cause { state: "hidden".into(), reason: "the token may not see why".into() };
                gaps.iter_mut().for_each(|gap| gap.causes = vec![hidden.clone()]);
            }
            silences.add(gaps);
        }
        silences.finish();
        Ok(Self { findings, charts, silences })
    }

    fn track(&mut self, hub: &Hub) -> anyhow::Result<Markup> {
        let (stretches, mut figure) = (self.findings.take_stretches(), String::new());
        let (map, findings) = (self.findings.draw(&stretches, &mut figure)?, &self.findings);
        Ok(html! {
            h2 { "Track" }
            @if map.is_none() {
                p.card { "No record in this range has a position." }
            } @else {
                div data-tiles=[hub.settings.tiles.as_ref().map(|tiles| &tiles.address)] { (PreEscaped(figure)) }
                @if let Some(credit) = &hub.settings.tiles_credit { small { (credit) } }
                @if findings.has_more_radios { p { "Only the first " (grouped(MAX_PLACES as u64)) " radios are drawn." } }
            }
            @if !findings.marks.is_empty() {
                ol.card.marks aria-label="Marks" {
                    @for (time, text, _) in findings.marks.iter().take(MAX_MARKS_LISTED) { li { (name(text)) " " small { (moment(*time)) } } }
                }
                @if findings.marks.len() > MAX_MARKS_LISTED { p { "The table of marks has the rest." } }
            }
        })
    }

    fn gaps(&self, id: &str, range: &Range) -> anyhow::Result<Markup> {
        let mut drawing = String::new();
        self.silences.write((range.from, range.to), "The CSV", &mut drawing)?;
        Ok(html! {
            .bar { h2 { "Gaps" } a.button href=(range.link(downloads::GAPS, id, "")) { "Download as CSV" } }
            @if self.findings.records == 0 && self.silences.count == 0 {
                p.card { "The hub has no record from this range." }
            } @else {
                .card { (PreEscaped(drawing)) }
            }
        })
    }
}

impl Range {
    fn query(&self, device: &str) -> history::Query {
        history::Query { device: Some(device.into()), from: Some(self.from), to: Some(self.to), ..Default::default() }
    }
}
