//! What callers of the library ask for, and what they get back. These types are plain data.

pub(crate) mod request;
pub(crate) mod wire;
