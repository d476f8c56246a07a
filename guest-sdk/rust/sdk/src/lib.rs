//! Write a skillhost handler as one typed function.
//!
//! ```
//! use serde::Deserialize;
//! use skillhost_sdk::{Context, Fake, Result};
//!
//! #[derive(Deserialize)]
//! struct Params {
//!     name: String,
//! }
//!
//! fn run(context: &Context, params: Params) -> Result<String> {
//!     let visits = context.state().update("visits", |n: Option<u32>| n.unwrap_or(0) + 1)?;
//!     Ok(format!("Hello, {}! You are visitor {visits}.", params.name))
//! }
//!
//! skillhost_sdk::export!(run);
//!
//! let greeting = run(&Fake::new().context(), Params { name: "Ada".into() });
//! assert_eq!(greeting.unwrap(), "Hello, Ada! You are visitor 1.");
//! ```

mod content;
mod context;
mod error;
mod fake;
mod host;
mod http;
mod skills;
mod state;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod wasm;

pub use content::Block;
pub use context::{Context, Level};
pub use error::{Error, Failure, Result};
pub use fake::Fake;
pub use http::{Http, Request, RequestBuilder, Response};
pub use skills::SkillCall;
pub use state::State;

/// Makes a `fn(&Context, P) -> Result<R>` the handler, where `P: Deserialize` and `R: Serialize`.
///
/// For a toolset, give one such function for each tool: `export!("get_order" => get, "refund" =>
/// refund)`.
///
/// The handler takes its name from the manifest under `skillhost build`, and from the package
/// under a plain `cargo build`.
#[macro_export]
macro_rules! export {
    (@serve $arguments:ident, $reply:expr, $($run:path),+) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            struct Handler;

            impl $crate::wasm::Guest for Handler {
                fn name() -> String {
                    option_env!("SKILLHOST_SKILL").unwrap_or(env!("CARGO_PKG_NAME")).into()
                }

                fn run($arguments: String) -> $crate::wasm::Reply {
                    $reply
                }
            }

            $crate::wasm::export!(Handler with_types_in $crate::wasm);
        };

        // Outside WebAssembly only tests call the handler, and it should not count as dead code.
        #[cfg(not(target_family = "wasm"))]
        const _: fn() = || {
            $(let _ = $run;)+
        };
    };
    ($($tool:literal => $run:path),+ $(,)?) => {
        $crate::export!(@serve arguments, match &*$crate::wasm::tool() {
            $($tool => $crate::wasm::serve($run, &arguments),)+
            other => $crate::wasm::no_such_tool(other),
        }, $($run),+);
    };
    ($run:path) => {
        $crate::export!(@serve arguments, $crate::wasm::serve($run, &arguments), $run);
    };
}
