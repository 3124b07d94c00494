//! The HTTP API. Each file has the routes of one subject, and their OpenAPI description.

mod backup;
pub mod content;
pub mod devices;
mod events;
pub mod extract;
mod fleet;
mod history;
mod locating;
mod nearby;
mod service;
pub mod subscriptions;
mod tokens;
mod trackers;
mod uploads;

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderValue, StatusCode, header},
    middleware::map_response_with_state,
    response::Response,
    routing::get,
};
use umfeld_model::api::Problem;
use utoipa::openapi::{
    self, ContentBuilder, Ref, RefOr, ResponseBuilder, Schema,
    security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::router::OpenApiRouter;

use crate::{Hub, Refusal, web};

type Routes = OpenApiRouter<Hub>;

/// One line for each subject.
const SUBJECTS: &[fn() -> Routes] = &[
    service::routes,
    uploads::routes,
    trackers::routes,
    history::routes,
    devices::routes,
    fleet::routes,
    events::routes,
    subscriptions::routes,
    tokens::routes,
    backup::routes,
    content::routes,
    nearby::routes,
    locating::routes,
];

#[derive(utoipa::OpenApi)]
#[openapi(info(title = "Umfeld hub"), security(("token" = [])), components(schemas(Problem)))]
struct Head;

pub fn routes(hub: &Hub) -> Router {
    let head = Routes::with_openapi(<Head as utoipa::OpenApi>::openapi());
    let (routes, description) = SUBJECTS.iter().fold(head, |all, subject| all.merge(subject())).split_for_parts();
    let description = completed(description);
    routes
        .route("/openapi.json", get(async move || Json(description)))
        .merge(web::routes(hub))
        .fallback(|State(hub), headers| {
            web::refuse(hub, headers, Refusal::not_found("there is no such address; /openapi.json lists the API"))
        })
        .method_not_allowed_fallback(|State(hub), headers| {
            let refusal = Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "the address does not take this method");
            web::refuse(hub, headers, refusal)
        })
        .layer(map_response_with_state(hub.clone(), finish))
        .with_state(hub.clone())
}

/// Adds what all routes have in common.
fn completed(mut description: openapi::OpenApi) -> openapi::OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    description.components.iter_mut().for_each(open_flattened);
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let refusal =
        ResponseBuilder::new().description("A refusal, with its cause").content("application/json", problem).build();
    let mut ids = crate::Set::default();
    for path in description.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            // An id is its handler's name, and one handler can serve several routes.
            if let Some(id) = &mut operation.operation_id {
                let numbered = (2..).map(|number| format!("{id}_{number}"));
                *id = [id.clone()].into_iter().chain(numbered).find(|id| ids.insert(id.clone())).unwrap_or_default();
            }
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
    description
}

/// A struct that refuses unknown fields cannot do so where it is flattened into another: nothing would fit.
fn open_flattened(components: &mut openapi::Components) {
    let named = components.schemas.clone();
    for schema in components.schemas.values_mut() {
        let RefOr::T(Schema::AllOf(all)) = schema else { continue };
        for part in &mut all.items {
            if let RefOr::Ref(reference) = part
                && let Some(name) = reference.ref_location.rsplit('/').next()
                && let Some(RefOr::T(Schema::Object(object))) = named.get(name)
            {
                let mut object = object.clone();
                object.additional_properties = None;
                *part = object.into();
            }
        }
    }
}

async fn finish(State(hub): State<Hub>, mut response: Response) -> Response {
    hub.metrics.responses[usize::from(response.status().as_u16() / 100).clamp(1, 5) - 1].add(1);
    // Answers hold others' text, which no browser may take for a page.
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
