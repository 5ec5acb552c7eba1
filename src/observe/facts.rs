//! Facts that cost something to learn and that most plans never need, so each is read when first asked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::base::stamp::under;
use crate::base::{HashMap, HashSet, paths};
use crate::host::OFF;
use crate::resolve::Inputs;
use crate::resolve::render::Recipe;
use crate::source::Source;
use crate::source::secrets::{Ignored, stays_out};
use crate::state::Install;

pub(crate) struct Facts<'r, 'a> {
    inputs: &'r Inputs<'r, 'a>,
    /// Every path in a root that is, or holds, a source or a manifest.
    sources: OnceLock<HashSet<PathBuf>>,
}

impl<'r, 'a> Facts<'r, 'a> {
    pub fn new(inputs: &'r Inputs<'r, 'a>) -> Self {
        Self { inputs, sources: OnceLock::new() }
    }

    /// Whether changing an entry of a root would change something that a manifest reads from.
    pub fn holds_source(&self, entry: &Path) -> bool {
        self.sources.get_or_init(|| self.find_sources()).contains(entry)
    }

    fn find_sources(&self) -> HashSet<PathBuf> {
        let manifests =
            self.inputs.view.manifests.iter().chain(&self.inputs.view.bystanders).map(|loaded| &loaded.manifest);
        let mut declared: Vec<_> = manifests.clone().map(|manifest| manifest.path().to_owned()).collect();
        for section in manifests.flat_map(|manifest| &manifest.sections) {
            declared.extend(section.sources().filter_map(|spec| Some(under(spec.local.as_ref()?, &spec.subdir))));
        }
        let supplies = self.inputs.supplies;
        // What is inside an archive has no path of its own to resolve.
        let has_parts = |source: &Source| source.local("").is_some_and(|path| !path.is_file());
        let expansions = supplies.collections.iter().filter_map(|expanded| expanded.result.as_ref().ok());
        for expansion in expansions.filter(|expansion| has_parts(&expansion.source)) {
            declared.extend(expansion.members.iter().filter_map(|(_, found)| expansion.source.local(&found.path)));
        }
        let picked =
            supplies.by_place.iter().flat_map(|supplies| supplies.values()).filter(|supply| supply.member.is_none());
        let picked = picked
            .filter_map(|supply| supply.goods.as_ref()?.as_ref().ok().filter(|goods| goods.path != supply.spec.subdir));
        declared.extend(
            picked.filter(|goods| has_parts(&goods.source)).filter_map(|goods| goods.source.local(&goods.path)),
        );
        let mut parents = HashMap::<&Path, PathBuf>::default();
        let mut found = HashSet::default();
        for path in &declared {
            let real = match path.parent().zip(path.file_name()).filter(|_| !path.is_symlink()) {
                Some((parent, name)) => parents.entry(parent).or_insert_with(|| paths::real(parent)).join(name),
                None => paths::real(path),
            };
            if self.inputs.places.all.iter().any(|place| real.starts_with(&place.root)) {
                found.extend(real.ancestors().map(Path::to_owned));
            }
        }
        found
    }

    /// Whether a root lies inside a source's folder.
    pub fn is_inside(&self, root: &Path, source: &Path) -> bool {
        let may_be = root.iter().any(|part| source.file_name().is_none_or(|name| name == part)) || source.is_symlink();
        may_be && root.starts_with(paths::real(source))
    }

    /// The files of a local folder that its own git would not get, or should not.
    pub fn secrets(&self, recipe: &Recipe) -> Vec<String> {
        let Some(folder) = recipe.goods.source.local(&recipe.goods.path).filter(|_| !recipe.is_flat()) else {
            return Vec::new();
        };
        let files = recipe.raw();
        let ignored = Ignored::new(&folder, files.iter().map(|(path, _)| path.as_str()));
        files
            .into_iter()
            .filter(|(path, file)| stays_out(path, &file.content, |path| ignored.has(path)))
            .map(|(path, _)| path)
            .collect()
    }

    /// What an installed skill's folders hold beside the install. Other folders are not entered.
    pub fn strays(&self, folder: &Path, install: &Install) -> Vec<String> {
        let owned = install.files.iter().flat_map(|file| paths::parents(&file.path).chain([file.path.as_str()]));
        let (owned, mut strays): (HashSet<_>, _) = (owned.collect(), Vec::new());
        let folders: BTreeSet<_> =
            install.files.iter().flat_map(|file| paths::parents(&file.path)).chain([""]).collect();
        for inner in folders.into_iter().filter(|_| !folder.is_symlink()) {
            let names = std::fs::read_dir(under(folder, inner)).into_iter().flatten().flatten();
            let found = names.map(|entry| paths::join(inner, &entry.file_name().to_string_lossy()));
            strays.extend(
                found.filter(|path| !owned.contains(path.trim_end_matches(OFF)) && !path.ends_with("__pycache__")),
            );
        }
        strays
    }
}
