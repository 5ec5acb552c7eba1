//! The text of `layer list`.

use console::style;

use super::cells::one_line;
use crate::LayerInfo;
use crate::frontends::cli::language::say;
use crate::frontends::cli::stream::Stream;
use crate::frontends::table::columns;

pub(crate) fn table(layers: &[LayerInfo]) -> String {
    if layers.is_empty() {
        return say("The manifest has no layers.\n", "清单中没有层。\n").into();
    }
    Stream::Out.fit(columns(&layers.iter().map(row).collect::<Vec<_>>(), ""))
}

fn row(layer: &LayerInfo) -> Vec<String> {
    let state = if layer.active { style(say("on", "启用")).green() } else { style(say("off", "停用")).dim() };
    let reason = if layer.switched {
        say("switched on this machine", "已在本机手动设置")
    } else if layer.conditional {
        say("by its `when`", "由 `when` 决定")
    } else {
        ""
    };
    vec![state.to_string(), one_line(&layer.name), reason.into()]
}
