//! The typed clients, inside the real agent frameworks.

mod external;
