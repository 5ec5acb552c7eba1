//! Runs the daemon at login, through systemd, launchd or Task Scheduler.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::*;

use super::claim::Claim;
use crate::base::problem::optional;
use crate::base::t;
use crate::{Env, ErrorKind, Problem, Result, Scope, Text, transaction};

const NAME: &str = "dsh-skills";
/// The flag under which Task Scheduler passes the variables and arguments. It can set no variable,
/// and has no escape for `%`.
const PACKED: &str = "--packed";

type Variables = Vec<(String, String)>;

/// A program that starts services.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Manager {
    Systemd,
    Launchd,
    TaskScheduler,
}

impl Manager {
    /// This platform's manager.
    pub const NATIVE: Self = if cfg!(windows) {
        Self::TaskScheduler
    } else if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };
}

/// The service of one dsh home.
pub(crate) struct Service<'a> {
    pub env: &'a Env,
    pub manager: Manager,
}

/// The variables and arguments that Task Scheduler passes after [`PACKED`].
pub(crate) struct Packed {
    pub variables: Variables,
    pub arguments: Vec<String>,
}

impl Packed {
    /// Reads the program's command line, if Task Scheduler started it.
    pub fn from_command_line(words: &[OsString]) -> Option<Self> {
        let [_program, flag, packed] = words else { return None };
        if flag != PACKED {
            return None;
        }
        let json = BASE64_URL_SAFE_NO_PAD.decode(packed.as_encoded_bytes()).ok()?;
        let (variables, arguments) = serde_json::from_slice(&json).ok()?;
        Some(Self { variables, arguments })
    }
}

/// Escapes text for XML.
fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Quotes text as one word of a systemd unit.
fn systemd_word(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n").replace('\r', "\\r")
    )
}

impl Service<'_> {
    /// Where the service's definition goes.
    pub fn file(&self) -> PathBuf {
        let config = self
            .env
            .var("XDG_CONFIG_HOME")
            .filter(|path| !path.is_empty())
            .map_or_else(|| self.env.home.join(".config"), PathBuf::from);
        match self.manager {
            Manager::Systemd => config.join(format!("systemd/user/{NAME}.service")),
            Manager::Launchd => self.env.home.join(format!("Library/LaunchAgents/{NAME}.plist")),
            Manager::TaskScheduler => self.env.state_dir().join("task.xml"),
        }
    }

    /// What the daemon needs to find the same roots, and the same git, as this process. How to fetch is not among
    /// it, since that may hold a credential: the daemon reads it from the state folder.
    fn variables(&self) -> Variables {
        let env = self.env;
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let folders = Scope::Bundled.root(env, &env.home).map(|root| ("DSH_BUNDLED_SKILL_DIR", text(&root)));
        let plain = ["PATH", "LANG"].into_iter().filter_map(|key| Some((key, env.var(key)?.to_owned())));
        let own = [
            ("DSH_HOME", text(&env.dsh_home)),
            ("DSH_AGENTS_HOME", text(&env.agents_home())),
            ("DSH_SKILLS_CACHE", text(&env.cache)),
        ];
        own.into_iter().chain(folders).chain(plain).map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// The service runs a copy of its own, since an upgrade or `npx` can take the original's path away.
    fn program(&self) -> PathBuf {
        self.env.state_dir().join("service").join(format!("{NAME}{}", std::env::consts::EXE_SUFFIX))
    }

    /// Makes the service's copy the program that is running now.
    fn copy_program(&self) -> Result<()> {
        let copy = self.program();
        let fresh = copy.with_extension("new");
        let displaced = copy.with_extension("old");
        transaction::create_state_folder(&self.env.state_dir())?;
        fs_err::create_dir_all(copy.with_file_name(""))?;
        fs_err::copy(std::env::current_exe()?, &fresh)?;
        // Windows can rename a running program, but neither replace nor delete it.
        optional(fs_err::rename(&copy, &displaced))?;
        fs_err::rename(&fresh, &copy)?;
        let _still_running = std::fs::remove_file(displaced);
        Ok(fs_err::write(copy.with_file_name("version"), env!("CARGO_PKG_VERSION"))?)
    }

    /// Brings an installed service's copy up to this release, from its next start on.
    pub fn upgrade(&self) -> Result<()> {
        let Ok(installed) = std::fs::read_to_string(self.program().with_file_name("version")) else { return Ok(()) };
        let numbers = |version: &str| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
        if numbers(&installed) < numbers(env!("CARGO_PKG_VERSION")) { self.copy_program() } else { Ok(()) }
    }

    /// Installs the program that a service runs, and returns the definition that runs it with `arguments`.
    pub fn prepare(&self, arguments: &[String]) -> Result<String> {
        self.copy_program()?;
        let program = self.program().to_string_lossy().into_owned();
        let variables = self.variables();
        let home = xml(&self.env.home.to_string_lossy());
        Ok(match self.manager {
            Manager::Systemd => {
                let environment: String = variables
                    .iter()
                    .map(|(key, value)| format!("Environment={}\n", systemd_word(&format!("{key}={value}"))))
                    .collect();
                // The colon turns off the expansion of `$`. systemd refuses some characters in a program's path but not
                // in an argument, so such a program is started through a shell.
                let start = match program.contains(|c: char| c.is_control() || "\"'\\".contains(c)) {
                    true => vec![":/bin/sh".into(), "-c".into(), r#"exec "$0" "$@""#.into(), program],
                    false => vec![format!(":{program}")],
                };
                let words: Vec<_> = start.iter().chain(arguments).map(|word| systemd_word(word)).collect();
                format!(include_str!("templates/systemd.service"), command = words.join(" "), environment = environment)
            }
            Manager::Launchd => format!(
                include_str!("templates/launchd.plist"),
                name = NAME,
                home = home,
                arguments = [&program]
                    .into_iter()
                    .chain(arguments)
                    .map(|word| format!("<string>{}</string>", xml(word)))
                    .collect::<String>(),
                environment = variables
                    .iter()
                    .map(|(key, value)| format!("<key>{key}</key><string>{}</string>", xml(value)))
                    .collect::<String>(),
                log = xml(&self.env.state_dir().join("watch.log").to_string_lossy()),
            ),
            Manager::TaskScheduler => {
                let variables: Variables = variables.into_iter().filter(|(key, _)| key != "PATH").collect();
                let packed = BASE64_URL_SAFE_NO_PAD
                    .encode(serde_json::to_vec(&(variables, arguments)).map_err(std::io::Error::from)?);
                let user = ["USERDOMAIN", "USERNAME"]
                    .into_iter()
                    .filter_map(|key| self.env.var(key))
                    .collect::<Vec<_>>()
                    .join("\\");
                format!(
                    include_str!("templates/task.xml"),
                    user = xml(&user),
                    home = home,
                    arguments = xml(&format!("--headless \"{program}\" {PACKED} {packed}"))
                )
            }
        })
    }

    /// Runs the service manager's own command.
    fn control(&self, arguments: &[&str]) -> Result<()> {
        let program = match self.manager {
            Manager::Systemd => "systemctl",
            Manager::Launchd => "launchctl",
            Manager::TaskScheduler => "schtasks",
        };
        let mut command = Command::new(program);
        if self.manager == Manager::Systemd {
            command.arg("--user");
        }
        let failed = |cause: Text| {
            Problem::new(ErrorKind::Service, t!("{program} failed", "{program} 执行失败").because(&cause)).hint(t!(
                "run this in a login session, or start `dsh-skills watch` another way",
                "请在登录会话中运行，或用其他方式启动 `dsh-skills watch`"
            ))
        };
        let output = command.args(arguments).output().map_err(|error| failed(Text::raw(error)))?;
        if !output.status.success() {
            return Err(failed(Text::raw(String::from_utf8_lossy(&output.stderr).trim())));
        }
        Ok(())
    }

    /// Installs and starts a service that runs the program with `arguments`.
    pub fn install(&self, arguments: &[String]) -> Result<()> {
        let file = self.file();
        let text = self.prepare(arguments)?;
        let path = file.to_string_lossy();
        fs_err::create_dir_all(file.with_file_name(""))?;
        let steps: &[&[&str]] = match self.manager {
            Manager::Systemd => &[&["daemon-reload"], &["enable", NAME], &["restart", NAME]],
            Manager::Launchd => &[&["load", "-w", &path]],
            Manager::TaskScheduler => &[&["/Create", "/F", "/TN", NAME, "/XML", &path], &["/Run", "/TN", NAME]],
        };
        if self.manager != Manager::Systemd {
            self.stop();
        }
        let utf16 = || format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs_err::write(&file, if self.manager == Manager::TaskScheduler { utf16() } else { text.clone().into_bytes() })?;
        steps.iter().try_for_each(|step| self.control(step))
    }

    /// Stops the service and unregisters it, if it is installed.
    fn stop(&self) {
        let file = self.file();
        if !file.exists() {
            return;
        }
        let steps: &[&[&str]] = match self.manager {
            Manager::Systemd => &[&["disable", "--now", NAME]],
            Manager::Launchd => &[&["unload", "-w", &file.to_string_lossy()]],
            Manager::TaskScheduler => &[&["/End", "/TN", NAME], &["/Delete", "/F", "/TN", NAME]],
        };
        for step in steps {
            let _done_already = self.control(step);
        }
    }

    pub fn uninstall(&self) -> Result<()> {
        self.stop();
        optional(fs_err::remove_file(self.file()))?;
        // On Windows the daemon may not have ended yet, and then its copy stays.
        let _still_running = std::fs::remove_dir_all(self.program().with_file_name(""));
        Ok(())
    }

    /// Whether any daemon of this dsh home holds its claim, which reads the same on every platform.
    pub fn is_running(&self) -> bool {
        Claim::is_any_held(self.env)
    }
}
