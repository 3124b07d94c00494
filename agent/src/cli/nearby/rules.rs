//! Shows the token's own rules.

use anyhow::Result;
use umfeld_client::Hub;
use umfeld_model::content::Rule;

use super::{
    screen,
    show::{Line, Page},
};
use crate::cli::output::{self, Style};

pub async fn list(hub: &Hub, style: Style) -> Result<()> {
    let mut after = None;
    loop {
        let page = hub.rules(after).await?;
        let Some(last) = page.last().map(|rule| rule.id).filter(|last| Some(*last) > after) else { break };
        page.iter().try_for_each(|rule| print(rule, style))?;
        after = Some(last);
    }
    after.is_none().then(|| say!("You have no rules; `umfeld nearby publish` adds one."));
    Ok(())
}

pub fn print(rule: &Rule, style: Style) -> Result<()> {
    if style == Style::Json {
        return Ok(output::write((serde_json::to_string(rule)? + "\n").as_bytes())?);
    }
    let (mut page, draft) = (Page::new(screen::width()), &rule.draft);
    let state = if draft.active { "on" } else { "off" };
    page.add("rule", &format!("{} is {state}{}", rule.id, if draft.nearest { ", when nearest" } else { "" }), None);
    draft.node.iter().for_each(|node| page.add("node", node, None));
    draft.place.iter().for_each(|place| page.add("place", place, None));
    draft.filter.iter().for_each(|filter| page.add("where", &filter.to_string(), None));
    draft.items.iter().for_each(|item| page.item(item));
    page.lines.push(Line::default());
    Ok(screen::print(&page)?)
}
