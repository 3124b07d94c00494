//! Making, changing and removing rules and places. Only their owner or the admin may.

use std::sync::atomic::Ordering::Release;

use umfeld_model::{
    Text,
    content::{Catalogue, Draft, Id, Member, Place, Rule},
};

use super::{PLACE, RULE};
use crate::{
    Hub, Refusal,
    access::{Client, Scope, random},
    limits, now,
    refusal::Result,
    seams::Change,
};

enum Edit {
    PutRule(Rule),
    RemoveRule(Id),
    PutPlace(Place),
    RemovePlace(Id),
}

fn new_id() -> Id {
    Id(u64::from_le_bytes(random()))
}

impl Client {
    /// The owner that it acts for: itself, unless it is the admin and names another.
    pub fn acting_for(&self, owner: Option<&str>) -> Result<Text> {
        self.require(Scope::Content)?;
        let owner = owner.unwrap_or(&self.name);
        umfeld_model::check_name(owner).map_err(|fault| Refusal::invalid(format_args!("the owner's name {fault}")))?;
        let may = owner == self.name || self.has(Scope::Admin);
        may.then(|| owner.into())
            .ok_or_else(|| Refusal::forbidden("that is another owner's; only they or the admin can see or change it"))
    }
}

fn own_rule<'a>(catalogue: &'a Catalogue, client: &Client, id: Id) -> Result<&'a Rule> {
    let rule = catalogue.rule(id).ok_or_else(|| Refusal::not_found(format_args!("there is no rule {id}")))?;
    client.acting_for(Some(&rule.owner)).map(|_| rule)
}

fn own_place<'a>(catalogue: &'a Catalogue, client: &Client, id: Id) -> Result<&'a Place> {
    let place = catalogue.place(id).ok_or_else(|| Refusal::not_found(format_args!("there is no place {id}")))?;
    client.acting_for(Some(&place.owner)).map(|_| place)
}

fn checked(catalogue: &Catalogue, owner: &str, draft: Draft) -> std::result::Result<Draft, String> {
    let draft = draft.checked()?;
    match &draft.place {
        Some(name) if catalogue.place_named(owner, name).is_none() => {
            Err(format!("{owner:?} has no place named {name:?}; make it first"))
        }
        _ => Ok(draft),
    }
}

fn check_room(catalogue: &Catalogue, client: &Client, owner: &str, more: usize) -> Result<()> {
    if catalogue.len() + more > limits::RULES {
        return Err(Refusal::conflict(format_args!("the hub holds at most {} rules", limits::RULES)));
    }
    if !client.has(Scope::Admin) && catalogue.count_of(owner) + more > limits::RULES_OF_AN_OWNER {
        return Err(Refusal::conflict(format_args!(
            "an owner has at most {} rules and places",
            limits::RULES_OF_AN_OWNER
        )));
    }
    Ok(())
}

fn check_size(catalogue: &Catalogue, client: &Client, new: &[Rule]) -> Result<()> {
    let (replaced, limit) = (crate::Set::from_iter(new.iter().map(|rule| rule.id)), limits::CONTENT_BYTES_OF_AN_OWNER);
    let all = catalogue.rules_of(&client.name).filter(|rule| !replaced.contains(&rule.id)).chain(new);
    let has_room = client.has(Scope::Admin) || all.map(|rule| rule.draft.size()).sum::<usize>() <= limit;
    has_room.then_some(()).ok_or_else(|| Refusal::too_large("the owner's content", limit))
}

impl Hub {
    /// Makes all of the planned edits durable and then live, or none.
    async fn edit_content<T>(&self, plan: impl FnOnce(&Catalogue, &mut Vec<Edit>) -> Result<T>) -> Result<T> {
        let (alone, mut edits, hub) = (self.proximity.editing.clone().lock_owned().await, Vec::new(), self.clone());
        let outcome = plan(&self.proximity.catalogue.read(), &mut edits)?;
        // Memory has to follow the store even if the request goes away.
        let apply = async move {
            let change = |edit: &Edit| match edit {
                Edit::PutRule(rule) => Change::json(format!("{RULE}{}", rule.id), rule),
                Edit::RemoveRule(id) => Change::Remove(format!("{RULE}{id}")),
                Edit::PutPlace(place) => Change::json(format!("{PLACE}{}", place.id), place),
                Edit::RemovePlace(id) => Change::Remove(format!("{PLACE}{id}")),
            };
            hub.store.write(&Vec::from_iter(edits.iter().map(change))).await?;
            let mut catalogue = hub.proximity.catalogue.write();
            for edit in edits {
                match edit {
                    Edit::PutRule(rule) => catalogue.put_rule(rule),
                    Edit::RemoveRule(id) => _ = catalogue.remove_rule(id),
                    Edit::PutPlace(place) => catalogue.put_place(place),
                    Edit::RemovePlace(id) => catalogue.remove_place(id),
                }
            }
            hub.proximity.edition.fetch_add(1, Release);
            drop(alone);
            anyhow::Ok(())
        };
        tokio::spawn(apply).await.map_err(anyhow::Error::from)??;
        Ok(outcome)
    }

    /// Adds all of them or none. One with the id of a rule of the client's replaces that.
    /// `name_fault` says which one a fault is in, by its place in `drafts`.
    pub async fn put_rules(
        &self,
        client: &Client,
        drafts: Vec<(Option<Id>, Option<Text>, Draft)>,
        name_fault: impl Fn(usize, Refusal) -> Refusal,
    ) -> Result<Vec<Rule>> {
        self.edit_content(|catalogue, edits| {
            let (now, mut new) = (now(), 0);
            let rule = |(at, (id, owner, draft)): (usize, (Option<Id>, Option<Text>, Draft))| {
                let make = || {
                    let known = id
                        .filter(|&id| catalogue.rule(id).is_some())
                        .map(|id| own_rule(catalogue, client, id))
                        .transpose()?;
                    let owner = client.acting_for(owner.as_deref().or(known.map(|rule| rule.owner.as_str())))?;
                    new += usize::from(known.is_none());
                    check_room(catalogue, client, &owner, new)?;
                    draft.filter.iter().try_for_each(|filter| client.hide.check(filter))?;
                    let draft = checked(catalogue, &owner, draft).map_err(Refusal::invalid)?;
                    let modified = known.filter(|rule| rule.draft == draft).map_or(now, |rule| rule.modified);
                    Ok(Rule {
                        id: id.unwrap_or_else(new_id),
                        created: known.map_or(now, |rule| rule.created),
                        modified,
                        owner,
                        draft,
                    })
                };
                make().map_err(|refusal| name_fault(at, refusal))
            };
            let rules = drafts.into_iter().enumerate().map(rule).collect::<Result<Vec<_>>>()?;
            check_size(catalogue, client, &rules)?;
            edits.extend(rules.iter().cloned().map(Edit::PutRule));
            Ok(rules)
        })
        .await
    }

    pub async fn add_rule(&self, client: &Client, owner: Option<Text>, draft: Draft) -> Result<Rule> {
        self.put_rules(client, vec![(None, owner, draft)], |_, refusal| refusal).await.map(|mut rules| rules.remove(0))
    }

    pub async fn change_rule(
        &self,
        client: &Client,
        id: Id,
        change: impl FnOnce(Draft) -> Result<Draft>,
    ) -> Result<Rule> {
        self.edit_content(|catalogue, edits| {
            let rule = own_rule(catalogue, client, id)?.clone();
            let draft = checked(catalogue, &rule.owner, change(rule.draft)?).map_err(Refusal::invalid)?;
            draft.filter.iter().try_for_each(|filter| client.hide.check(filter))?;
            let rule = Rule { draft, modified: now(), ..rule };
            check_size(catalogue, client, std::slice::from_ref(&rule))?;
            edits.push(Edit::PutRule(rule.clone()));
            Ok(rule)
        })
        .await
    }

    pub async fn remove_rule(&self, client: &Client, id: Id) -> Result<()> {
        self.edit_content(|catalogue, edits| own_rule(catalogue, client, id).map(|_| edits.push(Edit::RemoveRule(id))))
            .await
    }

    pub fn rule(&self, client: &Client, id: Id) -> Result<Rule> {
        own_rule(&self.proximity.catalogue.read(), client, id).cloned()
    }

    /// Those whose content the client manages: itself, or for the admin all, by name.
    pub fn owners(&self, client: &Client) -> Result<Vec<Text>> {
        let own = client.acting_for(None)?;
        let mut owners = if client.has(Scope::Admin) {
            self.proximity.catalogue.read().owners().cloned().collect()
        } else {
            vec![own]
        };
        owners.sort();
        Ok(owners)
    }

    /// The first so many of an owner's rules whose ids come after `after`.
    pub fn rules(&self, client: &Client, owner: &str, after: Option<Id>, limit: usize) -> Result<Vec<Rule>> {
        client.acting_for(Some(owner))?;
        Ok(self.proximity.catalogue.read().rules_after(owner, after).take(limit).cloned().collect())
    }

    pub async fn add_place(
        &self,
        client: &Client,
        owner: Option<&str>,
        name: Text,
        nodes: Vec<Member>,
    ) -> Result<Place> {
        let owner = client.acting_for(owner)?;
        let place = Place { id: new_id(), owner, name, nodes }.checked().map_err(Refusal::invalid)?;
        self.edit_content(|catalogue, edits| {
            check_room(catalogue, client, &place.owner, 1)?;
            check_name_is_free(catalogue, &place)?;
            edits.push(Edit::PutPlace(place.clone()));
            Ok(place)
        })
        .await
    }

    /// `change` may alter its name and its nodes. Its rules follow a new name.
    pub async fn change_place(
        &self,
        client: &Client,
        id: Id,
        change: impl FnOnce(&mut Text, &mut Vec<Member>),
    ) -> Result<Place> {
        self.edit_content(|catalogue, edits| {
            let old = own_place(catalogue, client, id)?;
            let mut place = old.clone();
            change(&mut place.name, &mut place.nodes);
            let place = place.checked().map_err(Refusal::invalid)?;
            check_name_is_free(catalogue, &place)?;
            let renamed = Vec::from_iter(catalogue.rules_bound_to(old).filter(|_| old.name != place.name).cloned());
            edits.extend(renamed.iter().map(|rule| Edit::RemoveRule(rule.id)));
            edits.push(Edit::PutPlace(place.clone()));
            let follow = |rule: Rule| Rule { draft: Draft { place: Some(place.name.clone()), ..rule.draft }, ..rule };
            edits.extend(renamed.into_iter().map(follow).map(Edit::PutRule));
            Ok(place)
        })
        .await
    }

    /// Refuses while it has rules, so that no content goes by accident.
    pub async fn remove_place(&self, client: &Client, id: Id) -> Result<()> {
        self.edit_content(|catalogue, edits| {
            match catalogue.rules_bound_to(own_place(catalogue, client, id)?).count() {
                0 => {
                    edits.push(Edit::RemovePlace(id));
                    Ok(())
                }
                count => Err(Refusal::conflict(format_args!(
                    "the place has {}; remove or move those first",
                    umfeld_model::counted(count as u64, "rule")
                ))),
            }
        })
        .await
    }

    pub fn place(&self, client: &Client, id: Id) -> Result<Place> {
        own_place(&self.proximity.catalogue.read(), client, id).cloned()
    }

    /// By name.
    pub fn places(&self, client: &Client, owner: &str) -> Result<Vec<Place>> {
        client.acting_for(Some(owner))?;
        Ok(self.proximity.catalogue.read().places_of(owner).cloned().collect())
    }

    /// For a page that copies out the little it shows. Edits wait meanwhile, and the caller checks whose it is.
    pub(crate) fn with_catalogue<T>(&self, read: impl FnOnce(&Catalogue) -> T) -> T {
        read(&self.proximity.catalogue.read())
    }

    /// Removes all of an owner's rules and places.
    pub(crate) async fn remove_content_of(&self, owner: &str) -> Result<()> {
        self.edit_content(|catalogue, edits| {
            edits.extend(catalogue.rules_of(owner).map(|rule| Edit::RemoveRule(rule.id)));
            edits.extend(catalogue.places_of(owner).map(|place| Edit::RemovePlace(place.id)));
            Ok(())
        })
        .await
    }
}

fn check_name_is_free(catalogue: &Catalogue, place: &Place) -> Result<()> {
    match catalogue.place_named(&place.owner, &place.name) {
        Some(other) if other.id != place.id => {
            Err(Refusal::conflict(format_args!("there is a place named {:?}", place.name)))
        }
        _ => Ok(()),
    }
}
