//! From manifests and locks to what is wanted of each name in each root.

mod collection;
mod inherit;
mod lookup;
mod owners;
pub(crate) mod patch;
pub(crate) mod pins;
mod place;
pub(crate) mod render;
pub(crate) mod supply;
mod want;

pub(crate) use self::owners::Owners;
pub(crate) use self::place::{Place, Places, is_active};
pub(crate) use self::want::{Inputs, Presence, Want, Wants};
