//! The small pieces of text that several tables share.

use std::path::Path;

use console::{Color, style};

use crate::base::text::printable;
use crate::frontends::cli::language::say;
use crate::{Action, Env, Scope};

/// Text from a user or a skill, made safe to print on one line.
pub(super) fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

/// A number with commas between its thousands.
pub(super) fn thousands(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", thousands(number / 1000), number % 1000) }
}

/// The line over the skills of one scope.
pub(super) fn scope_heading(env: &Env, scope: Scope, root: &Path) -> String {
    let place = match scope {
        Scope::Plugin => say("from dsh's plugins and customSkillDirs", "来自 dsh 的插件和 customSkillDirs").into(),
        _ => one_line(&env.show(root)),
    };
    format!("{}  {}\n", style(scope).bold(), style(place).dim())
}

/// An action's sign and name, in its colour.
pub(super) fn action(action: Action) -> String {
    let label = |sign: char, colour: Color, chinese: &str| {
        style(format!("{sign} {}", say(action.key(), chinese))).fg(colour).to_string()
    };
    match action {
        Action::Install => label('+', Color::Green, "安装"),
        Action::Enable => label('+', Color::Green, "启用"),
        Action::Update => label('~', Color::Yellow, "更新"),
        Action::Restore => label('~', Color::Yellow, "恢复"),
        Action::Repair => label('~', Color::Yellow, "修复"),
        Action::Adopt => label('=', Color::Cyan, "接管"),
        Action::Forget => label('/', Color::Cyan, "停管"),
        Action::Capture => label('>', Color::Cyan, "保存"),
        Action::Remove => label('-', Color::Red, "移除"),
        Action::Disable => label('-', Color::Red, "停用"),
    }
}
