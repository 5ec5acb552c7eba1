//! The agent tool as an MCP server on standard input and output.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::base::ErrorKind;
use crate::base::{Problem, Result, Text};
use crate::engine::Engine;
use crate::frontends::tool;

/// dsh learns of a change from its file watcher, which waits 200 ms for a file to stand still. Answering
/// sooner would let the model's next step run with the old catalog.
const WATCHER_DELAY: Duration = Duration::from_millis(500);

struct Server(Engine);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("dsh-skills", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![Tool::new(
            tool::NAME,
            tool::DESCRIPTION,
            rmcp::model::object(tool::schema(true)),
        )]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != tool::NAME {
            return Err(ErrorData::invalid_params(format!("the only tool is {}", tool::NAME), None));
        }
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let result = match tool::call(
            &self.0,
            &arguments,
            arguments["workspace"].as_str().filter(|folder| !folder.is_empty()),
        ) {
            Ok((answer, changed)) => {
                tokio::time::sleep(if changed { WATCHER_DELAY } else { Duration::ZERO }).await;
                CallToolResult::success(vec![ContentBlock::text(answer)])
            }
            Err(reason) => CallToolResult::error(vec![ContentBlock::text(reason)]),
        };
        Ok(result.into())
    }
}

/// Serves until standard input closes.
pub(crate) fn serve(engine: Engine) -> Result<()> {
    let failed = |error: &dyn std::fmt::Display| Problem::new(ErrorKind::Mcp, Text::raw(error));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let result = runtime.block_on(async {
        let service = Server(engine).serve(rmcp::transport::stdio()).await.map_err(|error| failed(&error))?;
        service.waiting().await.map(drop).map_err(|error| failed(&error))
    });
    runtime.shutdown_background();
    result
}
