//! One suite for both back ends. Each case gets the location of a store that does not exist yet.

mod bounds;
mod calls;
mod consent;
mod deployments;
mod embedded;
mod locks;
#[cfg(feature = "postgres")]
#[path = "../../../../tests/fleet/postgres.rs"]
mod postgres;
mod state;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(crate) use self::calls::record;
use super::{OnBehalf, Store, open};

macro_rules! suite {
    ($($module:ident::$case:ident,)*) => {
        mod on_sqlite {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $case() {
                let folder = tempfile::tempdir().unwrap();
                super::$module::$case(folder.path().join("a store?").to_str().unwrap()).await;
            })*
        }

        #[cfg(feature = "postgres")]
        mod external {
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "external: needs Postgres"]
            async fn every_case_passes_on_postgres() {
                let postgres = super::postgres::Postgres::start();
                $(postgres.sql("postgres", concat!("CREATE DATABASE ", stringify!($case)));
                Box::pin(super::$module::$case(&postgres.url(stringify!($case)))).await;)*
            }
        }
    };
}

suite! {
    state::values_are_kept_apart_by_skill_and_user,
    state::a_swap_needs_the_old_value,
    state::keys_come_in_pages_in_byte_order,
    state::hosts_that_start_together_lose_no_swap,
    consent::a_key_is_claimed_once_a_day,
    consent::an_approval_is_given_once_and_spent_once,
    consent::a_day_old_approval_is_void,
    consent::a_denial_is_heard_once_and_by_its_key,
    consent::filing_is_bounded_and_the_list_pages,
    consent::a_pause_hears_of_rivals_and_rollbacks,
    deployments::a_commit_is_whole_or_absent,
    deployments::of_rival_commits_one_wins,
    deployments::tallies_add_up_and_count_a_key_once,
    calls::a_record_comes_back_as_it_went_in,
    calls::in_a_large_write_the_last_record_of_each_call_stands,
    calls::filters_narrow_the_calls,
    calls::a_part_of_a_name_is_found_in_any_case,
    calls::a_page_is_filled_past_rows_that_only_seem_to_match,
    calls::a_trace_is_found_by_either_id,
    calls::old_calls_expire,
    calls::forgetting_erases_one_user,
    calls::a_call_in_flight_writes_nothing_of_a_forgotten_user,
    bounds::pages_are_small_and_miss_no_call,
    bounds::state_stays_within_its_quota,
    bounds::state_past_its_quota_can_be_read_and_shrunk,
    bounds::rival_writers_share_one_quota,
    bounds::removing_a_version_spares_shared_files_and_stales_a_deploy,
    locks::readers_share_and_writers_exclude,
    locks::nobody_passes_a_held_turnstile,
}

/// Stores on one location, which know as little of each other as processes do.
async fn several(location: &str, count: usize) -> Vec<Arc<dyn Store>> {
    futures::future::try_join_all((0..count).map(|_| open(location))).await.unwrap()
}

/// Names that a database might mistake for one another, or for SQL.
fn awkward_names() -> Vec<String> {
    let long: String =
        (0..400).map(|n| crate::bundle::Digest::of([n as u8, (n / 256) as u8]).hex()).collect();
    let lookalike = crate::bundle::Digest::of(&long).to_string();
    [
        "",
        "ada",
        "Ada",
        "ada ",
        "ada\0",
        "艾达",
        "'; DROP TABLE state; --",
        "?1 $1 %",
        &long,
        &lookalike,
    ]
    .map(String::from)
    .into()
}

/// To the microsecond, as the store keeps times.
fn ago(span: Duration) -> SystemTime {
    let since = (SystemTime::now() - span).duration_since(SystemTime::UNIX_EPOCH).unwrap();
    SystemTime::UNIX_EPOCH + Duration::from_micros(since.as_micros() as u64)
}

/// For a call that begins now.
fn behalf(user: Option<&str>) -> OnBehalf<'_> {
    OnBehalf { user, since: SystemTime::now() }
}
