//! The Model Context Protocol, over stdio and streamable HTTP.
//!
//! `rmcp` speaks the protocol's revisions. This module says what the methods mean: skills are
//! tools, and instruction skills are also prompts and resources.

mod calls;
mod consent;
mod ended;
#[cfg(feature = "http")]
mod http;
mod labels;
mod lines;
mod listing;
mod prompts;
mod screen;
mod search;
mod skills;
mod stdio;
mod tools;
mod watcher;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult,
    GetPromptRequestParams, GetPromptResponse, GetSkillRequestParams, GetSkillResult,
    Implementation, ListPromptsResult, ListResourcesResult, ListSkillsResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceDirectoryRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::sync::CancellationToken;

#[cfg(feature = "http")]
pub(crate) use self::http::{Caller, HttpService, http_service};
#[cfg(feature = "http")]
pub(crate) use self::labels::Stated;
use self::listing::Listings;
pub(crate) use self::stdio::serve_stdio;
use self::watcher::{List, Watcher};
use crate::Host;
use crate::call::{Call, unqualified};

/// How skills are offered as tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Tools {
    /// One tool for each skill
    #[default]
    All,
    /// Two fixed tools, `find_skill` and `call_skill`, for catalogs too big for a model's context
    Search,
}

impl Tools {
    /// For the model. Clients keep it for a whole connection, so it says nothing of the catalog.
    fn instructions(self) -> String {
        let offer = match self {
            Self::All => {
                "Each tool is a skill. Some do a task, and others return instructions for you to \
                 follow."
            }
            Self::Search => {
                "This server has many more skills than the two tools that it lists. Before you say \
                 that a task cannot be done, describe it to `find_skill`. Then run a match with \
                 `call_skill`, giving its `name`, and `arguments` as its `inputSchema` asks."
            }
        };
        format!(
            "{offer} A failure is JSON with `error` and `reason`. After `invalid_arguments`, \
             correct them and call again. After `approval_required`, nothing has run: tell the \
             user, and make the same call once it is approved. After `approval_denied`, do not try \
             again unless asked to. After `outcome_unknown` or `timeout`, the call may have had its \
             effect: find out before you repeat it."
        )
    }
}

type Context = RequestContext<RoleServer>;
type Reply<T> = Result<T, ErrorData>;
type Paging = Option<PaginatedRequestParams>;

/// What a transport has attached to the message, or to the HTTP request that brought it.
fn attached<T: Send + Sync + 'static>(context: &Context) -> Option<&T> {
    let in_request = || context.extensions.get::<::http::request::Parts>()?.extensions.get();
    context.extensions.get().or_else(in_request)
}

/// What all connections share.
struct Door {
    host: Host,
    tools: Tools,
    listings: Listings,
    /// Ends the streams that would otherwise stay open for ever.
    closing: CancellationToken,
}

impl Door {
    fn new(host: Host, tools: Tools, closing: CancellationToken) -> Arc<Self> {
        Arc::new(Self { host, tools, listings: Listings::default(), closing })
    }
}

/// Serves one session or, where the protocol has no sessions, one request.
struct Server {
    door: Arc<Door>,
    /// Who calls, unless a request brings its own [`Caller`].
    template: Call,
    announcing: AtomicBool,
    ended: CancellationToken,
}

impl Server {
    fn new(door: Arc<Door>, template: Call) -> Self {
        Self { door, template, announcing: AtomicBool::new(false), ended: CancellationToken::new() }
    }

    /// A call that says who is asking, but not yet for what.
    #[cfg_attr(not(feature = "http"), expect(unused_variables))]
    fn caller(&self, extensions: &rmcp::model::Extensions) -> Call {
        #[cfg(feature = "http")]
        if let Some(caller) = Caller::of(extensions) {
            return caller.template();
        }
        self.template.clone()
    }

    fn listing(&self, context: &Context) -> Arc<listing::Listing> {
        self.door.listing(self.caller(&context.extensions).actor)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_skills_with_directory_read()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("skillhost", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.door.tools.instructions())
    }

    async fn list_tools(&self, paging: Paging, context: Context) -> Reply<ListToolsResult> {
        match self.door.tools {
            Tools::All => tools::list(&self.door.host, &self.listing(&context), paging),
            Tools::Search => Ok(ListToolsResult::with_all_items(search::tools())),
        }
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        tools::with_headers(&self.door.host, unqualified(name))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Reply<CallToolResponse> {
        let (host, caller) = (&self.door.host, self.caller(&context.extensions));
        match self.door.tools {
            Tools::All => tools::call(host, caller, request, &context).await,
            Tools::Search => search::call(host, caller, request, &context).await,
        }
    }

    async fn list_prompts(&self, paging: Paging, context: Context) -> Reply<ListPromptsResult> {
        prompts::list(&self.listing(&context), paging)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Reply<GetPromptResponse> {
        prompts::get(&self.door.host, self.caller(&context.extensions), request, &context).await
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Reply<CompleteResult> {
        prompts::complete(&self.listing(&context), &request)
    }

    async fn list_skills(&self, paging: Paging, context: Context) -> Reply<ListSkillsResult> {
        skills::list(&self.door.host, &self.listing(&context), paging).await
    }

    async fn get_skill(
        &self,
        request: GetSkillRequestParams,
        context: Context,
    ) -> Reply<GetSkillResult> {
        skills::get(&self.door.host, &self.listing(&context), &request.uri).await
    }

    async fn list_resources(&self, paging: Paging, context: Context) -> Reply<ListResourcesResult> {
        skills::resources(&self.listing(&context), paging)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Reply<ReadResourceResponse> {
        skills::read(&self.door.host, &self.listing(&context), &request.uri).await.map(Into::into)
    }

    async fn read_resource_directory(
        &self,
        request: ReadResourceDirectoryRequestParams,
        context: Context,
    ) -> Reply<ListResourcesResult> {
        skills::read_folder(&self.door.host, &self.listing(&context), &request.uri).await
    }

    /// Before 2026-07-28, a session is told of changes without asking.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if self.announcing.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut watcher = Watcher::new(&self.door, self.caller(&context.extensions).actor);
        let peer = context.peer;
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(async move {
            while let Some(list) = watcher.next().await {
                // It fails when the client has no stream open, and then nobody is waiting.
                let _ = match list {
                    List::Tools => peer.notify_tool_list_changed().await,
                    List::Prompts => peer.notify_prompt_list_changed().await,
                    List::Resources => peer.notify_resource_list_changed().await,
                };
            }
        }));
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        // `rmcp` cuts this down to the capabilities.
        Some(asked.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Reply<()> {
        let context = subscription.request_context();
        let mut watcher = Watcher::new(&self.door, self.caller(&context.extensions).actor);
        let sink = subscription.sink();
        context
            .ct
            .run_until_cancelled(async {
                while let Some(list) = watcher.next().await {
                    // The sink refuses the lists that the client did not ask about.
                    let _ = match list {
                        List::Tools => sink.notify_tool_list_changed().await,
                        List::Prompts => sink.notify_prompt_list_changed().await,
                        List::Resources => sink.notify_resource_list_changed().await,
                    };
                }
            })
            .await;
        Ok(())
    }
}
