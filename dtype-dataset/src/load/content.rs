//! What an epoch holds: one source, or a mix or packs of several.

use std::sync::{Arc, OnceLock};

use dtype_core::{Error, Result, Schema, err};

use super::feed::Feed;
use super::packer::Packer;
use super::source::Source;
use crate::order::{Dealing, Memo, Recipe, Sequence, Settings, Terms, TooLong, apportion};

/// It never changes, so what follows from it is computed once.
pub(crate) struct Content {
    pub(super) node: Node,
    pub(crate) schema: Arc<Schema>,
    feeds: OnceLock<Result<Arc<[Feed]>>>,
    recipe: OnceLock<Result<Recipe>>,
    sequence: Memo<Terms, Arc<dyn Sequence>>,
}

pub(super) enum Node {
    Source(Source),
    /// With each source's weight, and the items of an epoch if not those of all sources.
    Mix(Vec<(Arc<Content>, f64)>, Option<u64>),
    Pack(Arc<Content>, Arc<Packer>),
}

impl Content {
    pub(super) fn new(node: Node) -> Result<Arc<Self>> {
        let schema = match &node {
            Node::Source(source) => source.schema()?,
            Node::Mix(sources, _) => sources[0].0.schema.clone(),
            Node::Pack(_, packer) => packer.schema.clone(),
        };
        let (feeds, recipe, sequence) = Default::default();
        Ok(Arc::new(Self { node, schema, feeds, recipe, sequence }))
    }

    pub(crate) fn of(source: Source) -> Result<Arc<Self>> {
        Self::new(Node::Source(source))
    }

    pub(crate) fn packed(rows: Arc<Self>, packer: Packer) -> Result<Arc<Self>> {
        Self::new(Node::Pack(rows, Arc::new(packer)))
    }

    /// The one source, for a `call` that makes no sense on anything else.
    pub(crate) fn source(&self, call: &str) -> Result<&Source> {
        match &self.node {
            Node::Source(source) => Ok(source),
            Node::Mix(..) => Err(err!(Usage, "{call} does not work on a mix, only on each of its sources")),
            Node::Pack(..) => {
                Err(err!(Usage, "{call} does not work on packs, only on the rows before `pack`"))
            }
        }
    }

    pub(crate) fn sources(&self) -> Vec<&Source> {
        match &self.node {
            Node::Source(source) => vec![source],
            Node::Mix(sources, _) => sources.iter().flat_map(|(source, _)| source.sources()).collect(),
            Node::Pack(rows, _) => rows.sources(),
        }
    }

    pub(crate) fn packer(&self) -> Option<&Arc<Packer>> {
        match &self.node {
            Node::Source(_) => None,
            Node::Mix(sources, _) => sources[0].0.packer(),
            Node::Pack(_, packer) => Some(packer),
        }
    }

    /// The packer of each source, if they are packed.
    pub(super) fn packers(&self) -> Vec<Arc<Packer>> {
        match &self.node {
            Node::Source(_) => Vec::new(),
            Node::Mix(sources, _) => sources.iter().flat_map(|(source, _)| source.packers()).collect(),
            Node::Pack(rows, packer) => vec![packer.clone(); rows.sources().len()],
        }
    }

    /// The same, with each source replaced.
    pub(crate) fn map(&self, change: &mut dyn FnMut(&Source) -> Result<Source>) -> Result<Arc<Self>> {
        Self::new(match &self.node {
            Node::Source(source) => Node::Source(change(source)?),
            Node::Mix(sources, items) => {
                let sources = sources.iter().map(|(source, weight)| Ok((source.map(change)?, *weight)));
                Node::Mix(sources.collect::<Result<_>>()?, *items)
            }
            Node::Pack(rows, packer) => Node::Pack(rows.map(change)?, packer.clone()),
        })
    }

    /// One for each source.
    pub(super) fn feeds(&self) -> Result<Arc<[Feed]>> {
        let feeds = || match &self.node {
            Node::Source(source) => Ok([Feed::new(source)?].into()),
            Node::Mix(sources, _) => {
                let feeds = sources.iter().map(|(source, _)| source.feeds()).collect::<Result<Vec<_>>>()?;
                Ok(feeds.concat().into())
            }
            Node::Pack(rows, _) => rows.feeds(),
        };
        self.feeds.get_or_init(feeds).clone()
    }

    pub(super) fn recipe(&self) -> Result<&Recipe> {
        let recipe = || match &self.node {
            Node::Source(source) => Ok(Recipe::Pass(Arc::new(self.feeds()?[0].units(source)?))),
            Node::Mix(sources, items) => {
                let lens =
                    sources.iter().map(|(source, _)| source.usual_len()).collect::<Result<Vec<_>>>()?;
                let weights = Vec::from_iter(sources.iter().map(|(_, weight)| *weight));
                if let Some(empty) =
                    (0..lens.len()).find(|source| lens[*source] == 0 && weights[*source] > 0.)
                {
                    return Err(err!(Usage, "source {empty} of the mix has no rows"));
                }
                let counts = apportion(items.unwrap_or(lens.iter().sum()), &weights);
                let recipes = sources
                    .iter()
                    .zip(counts)
                    .map(|((source, _), count)| Ok((source.recipe()?.clone(), count)));
                recipes.collect::<Result<_>>().map(Recipe::Mix)
            }
            Node::Pack(rows, packer) => {
                let lengths = rows.lengths()?;
                if packer.packing.whole == Some(TooLong::Refuse) {
                    rows.feeds()?.iter().try_for_each(|feed| packer.check_fit(feed))?;
                }
                Ok(Recipe::Pack(Arc::new(rows.recipe()?.clone()), lengths, packer.packing))
            }
        };
        self.recipe.get_or_init(recipe).as_ref().map_err(Error::clone)
    }

    /// The length of each unit.
    pub(super) fn lengths(&self) -> Result<Arc<[u32]>> {
        let feeds = self.feeds()?;
        Ok(match &feeds[..] {
            [feed] => feed.lengths.clone(),
            _ => feeds.iter().flat_map(|feed| feed.lengths.iter().copied()).collect(),
        })
    }

    pub(super) fn sequence(&self, terms: &Terms) -> Result<Arc<dyn Sequence>> {
        let recipe = self.recipe()?;
        Ok(self.sequence.get(*terms, || recipe.sequence(terms)))
    }

    /// The items of an epoch.
    pub(super) fn len(&self, terms: &Terms) -> Result<u64> {
        self.recipe()?.fixed_len().map_or_else(|| Ok(self.sequence(terms)?.len()), Ok)
    }

    /// The items of the first epoch in stored order, for defaults that may not change with the epoch.
    fn usual_len(&self) -> Result<u64> {
        self.len(&Terms::new(&Settings::DEFAULT, Dealing::Rotating, false))
    }
}
