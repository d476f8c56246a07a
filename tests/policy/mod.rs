//! Who may ask, who must consent, and what is granted.

mod actors;
mod approval;
mod grants;
mod nested;
