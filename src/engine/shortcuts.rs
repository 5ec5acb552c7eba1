//! Short ways to run the commonest requests.

use super::instance::Engine;
use crate::api::{Authored, Options, Report, Request, Switch, Target};
use crate::base::Result;
use crate::host::Scope;

impl Engine {
    /// Runs [`Request::Apply`].
    pub fn apply(&self, names: &[String], options: &Options) -> Result<Report> {
        self.run(&Request::Apply { names: names.to_vec() }, options)
    }

    /// What [`Engine::apply`] would do.
    pub fn plan(&self) -> Result<Report> {
        self.apply(&[], &Options { dry_run: true, ..Options::default() })
    }

    /// Runs [`Request::Enable`].
    pub fn enable(&self, names: &[String], target: &Target, options: &Options) -> Result<Report> {
        self.run(&Request::Enable(vec![Switch { names: names.to_vec(), target: *target }]), options)
    }

    /// Runs [`Request::Disable`].
    pub fn disable(&self, names: &[String], target: &Target, options: &Options) -> Result<Report> {
        self.run(&Request::Disable(vec![Switch { names: names.to_vec(), target: *target }]), options)
    }

    /// Runs [`Request::Init`].
    pub fn init(&self, shared: bool, options: &Options) -> Result<Report> {
        self.run(&Request::Init { shared }, options)
    }

    /// Runs [`Request::Create`].
    pub fn create(&self, skill: &Authored, scope: Scope) -> Result<Report> {
        self.run(&Request::Create { skill: skill.clone(), scope }, &Options::default())
    }

    /// Runs [`Request::Undo`].
    pub fn undo(&self, options: &Options) -> Result<Report> {
        self.run(&Request::Undo, options)
    }
}
