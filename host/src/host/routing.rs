//! Which skill a request is for. Authority comes first: only eligible skills reach the router.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;
use tokio::sync::Mutex;

use super::Host;
use super::examples::Examples;
use super::offer::Offer;
use crate::call::Actor;
use crate::catalog::Skill;
use crate::dispatch::{Search, Searcher};
use crate::error::Error;
use crate::instructions::explicit;
use crate::problem::{Problem, Severity};
use crate::router::{
    self, Blocked, Candidate, Case, Choice, Document, Route, RouteDecision, Router,
};
use crate::text;
use crate::units::Size;

/// A long message with a pasted log fits. What a request is for shows well before that.
const MAX_REQUEST_BYTES: usize = 256 << 10;

/// The routers, each built at its actor's first request, so that calls never pay for one.
#[derive(Default)]
pub(super) struct Routers {
    views: Mutex<(HashMap<Actor, Arc<View>>, Examples)>,
    #[cfg(feature = "embeddings")]
    model: tokio::sync::OnceCell<Arc<router::Model>>,
}

/// The catalog as one actor may see it.
struct View {
    /// The count of [`Host::changes`] that it is true for.
    changes: u64,
    eligible: Vec<Arc<Skill>>,
    blocked: Vec<Blocked>,
    router: Arc<Router>,
}

impl Host {
    /// Decides which skill `text` is for, among those that `actor` may have, and runs nothing.
    /// `/name arguments` names its skill.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for more than 256 KiB of text, or a `router.examples` or a
    /// `router.model` that is unusable. [`Error::Unavailable`] if that model cannot be downloaded.
    pub async fn route(&self, text: &str, actor: Actor) -> Result<Route, Error> {
        if text.len() > MAX_REQUEST_BYTES {
            let limit = Size(MAX_REQUEST_BYTES as u64);
            return Err(Error::Invalid(format!(
                "the request is longer than {limit}; send its start"
            )));
        }
        let view = self.view(actor).await?;
        let is_open = |name: &str| view.eligible.iter().any(|skill| **skill.name() == *name);
        let explicit = explicit::parse(text)
            .filter(|(name, _)| is_open(name) || !view.router.is_example(text));
        let (choice, arguments) = match explicit {
            Some((target, raw)) => self.route_by_name(&view, target, raw, actor).await?,
            None if self.config().router.model.is_none() => (view.router.route(text)?, None),
            None => {
                let (router, text) = (view.router.clone(), text.to_owned());
                (blocking(move || router.route(&text)).await?, None)
            }
        };
        let Choice { decision, reason, candidates, bar, is_example } = choice;
        let best = candidates.first();
        Ok(Route {
            decision,
            skill: best.filter(|_| decision == RouteDecision::Select).map(|it| it.skill.clone()),
            score: best.map_or(0.0, |it| it.score),
            actor,
            channel: actor.channel(),
            adapter: self.config().policy.adapter.as_str(),
            reason,
            candidates,
            blocked: view.blocked.clone(),
            threshold: bar.threshold,
            margin: bar.margin,
            example: is_example,
            arguments,
        })
    }

    /// [`Self::route`] within a conversation. With `router.capture`, `text` is kept as an example
    /// of the skill that the conversation then calls with success.
    ///
    /// # Errors
    ///
    /// Those of [`Self::route`].
    pub async fn route_in(
        &self,
        text: &str,
        actor: Actor,
        conversation: &str,
        user: Option<&str>,
    ) -> Result<Route, Error> {
        let searcher = Searcher { token: None, conversation: Some(conversation), user };
        self.search(text, actor, Some(searcher)).await
    }

    /// With a `searcher`, it may be captured.
    pub(crate) async fn search(
        &self,
        text: &str,
        actor: Actor,
        searcher: Option<Searcher<'_>>,
    ) -> Result<Route, Error> {
        let since = self.inner.dispatcher.store.clock().now();
        let route = self.route(text, actor).await?;
        let is_wanted = self.config().router.capture && explicit::parse(text).is_none();
        if let Some(searcher) = searcher.filter(|_| is_wanted) {
            let found = route.candidates.iter().map(|it| it.skill.clone()).collect();
            self.inner.dispatcher.note_search(Search { searcher, text, found, since });
        }
        Ok(route)
    }

    /// A skill that is absent and one that is blocked get the same answer.
    async fn route_by_name(
        &self,
        view: &View,
        target: &str,
        raw: &str,
        actor: Actor,
    ) -> Result<(Choice, Option<Value>), Error> {
        let bar = view.router.bar;
        let choice = |decision, reason, candidates| Choice {
            decision,
            reason,
            candidates,
            bar,
            is_example: false,
        };
        let abstain = |reason| Ok((choice(RouteDecision::Abstain, reason, Vec::new()), None));
        let name = target.split_once('@').map_or(target, |(name, _)| name);
        let Some(serving) = view.eligible.iter().find(|skill| **skill.name() == *name) else {
            let nearest = text::nearest(name, view.eligible.iter().map(|it| it.name().as_str()));
            let hint = nearest.map(|name| format!(" Did you mean /{name}?")).unwrap_or_default();
            return abstain(format!("No skill of that name is open to the actor `{actor}`.{hint}"));
        };
        let skill = match target == name {
            true => serving.clone(),
            false if actor.is_implicit() => {
                return abstain(format!("The actor `{actor}` cannot name a version."));
            }
            false => match self.find(target).await {
                Ok(skill) => skill,
                Err(Error::NotFound(why) | Error::Invalid(why)) => return abstain(why),
                Err(error) => return Err(error),
            },
        };
        let schema = skill.parameters();
        let bound = explicit::bind(raw, &skill.manifest.parameters).and_then(|it| schema.bind(it));
        let reason = match &bound {
            Ok(_) => format!("The request names {name}."),
            Err(failure) => format!("The request names {name}, but: {}", failure.message),
        };
        let candidate = Candidate { skill: name.to_owned(), score: 1.0, ..Candidate::default() };
        let choice = choice(RouteDecision::Select, reason, vec![candidate]);
        Ok((choice, bound.ok().map(|bound| schema.mask(&bound.value).0)))
    }

    async fn view(&self, actor: Actor) -> Result<Arc<View>, Error> {
        let (views, examples) = &mut *self.inner.routers.views.lock().await;
        if self.refresh_examples(examples).await? {
            views.clear();
        }
        let changes = *self.changes().borrow();
        if let Some(view) = views.get(&actor).filter(|view| view.changes == changes) {
            return Ok(view.clone());
        }
        let Offer { open: eligible, blocked } = self.offer(actor);
        // Most changes leave the skills as they were, and most actors see the same ones.
        let is_alike = |view: &&Arc<View>| {
            view.eligible.iter().map(Arc::as_ptr).eq(eligible.iter().map(Arc::as_ptr))
        };
        let alike = views.values().find(is_alike).map(|view| view.router.clone());
        let router = match alike {
            Some(router) => router,
            None => {
                let past = examples.cases.clone().unwrap_or_default();
                Arc::new(self.router(eligible.clone(), past).await?)
            }
        };
        let view = Arc::new(View { changes, eligible, blocked, router });
        views.insert(actor, view.clone());
        Ok(view)
    }

    async fn router(&self, skills: Vec<Arc<Skill>>, past: Arc<[Case]>) -> Result<Router, Error> {
        let config = self.config().router.clone();
        router::check(&config)?;
        #[cfg(feature = "embeddings")]
        if let Some(name) = &config.model {
            let model =
                self.inner.routers.model.get_or_try_init(|| self.model(name)).await?.clone();
            return blocking(move || {
                let documents = documents(&skills);
                Router::new(&documents, &past, &config).with_model(&documents, model)
            })
            .await;
        }
        blocking(move || Ok(Router::new(&documents(&skills), &past, &config))).await
    }

    #[cfg(feature = "embeddings")]
    async fn model(&self, name: &str) -> Result<Arc<router::Model>, Error> {
        let mut folder = self.inner.dispatcher.grants.machine.base.join(name);
        if !folder.is_dir() {
            crate::egress::install_crypto();
            let hub =
                router::Hub { endpoint: self.env("HF_ENDPOINT"), token: self.env("HF_TOKEN") };
            folder =
                hub.fetch(name, &self.inner.dispatcher.grants.machine.cache.join("models")).await?;
        }
        let vectors = self.inner.dispatcher.grants.machine.cache.join("vectors");
        blocking(move || router::Model::load(&folder, &vectors).map(Arc::new)).await
    }

    /// For `check`: a model that this build cannot run, faulty examples, and descriptions that
    /// will route badly.
    pub(crate) fn routing_problems(&self) -> Vec<Problem> {
        let skills = self.skills();
        let warnings = router::lint(&documents(&skills)).into_iter().map(|(at, message)| Problem {
            severity: Severity::Warning,
            ..skills[at].problem(&["description"], message)
        });
        let error = router::check(&self.config().router).err();
        let error = error.map(|it| Problem::error(&self.inner.config_file, None, it.to_string()));
        warnings.chain(error).chain(self.examples_problems()).collect()
    }
}

fn documents(skills: &[Arc<Skill>]) -> Vec<Document> {
    skills.par_iter().map(|skill| Document::new(&skill.manifest)).collect()
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Error::Unavailable(format!("the router stopped: {error}")))?
}
