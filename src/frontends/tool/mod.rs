//! The agent tool `skill_manage`. Its answers and errors are English sentences that a model can act on.

mod call;
mod parameters;

pub(crate) use call::call;
pub(crate) use parameters::{DESCRIPTION, NAME, mcp_schema, schema};
