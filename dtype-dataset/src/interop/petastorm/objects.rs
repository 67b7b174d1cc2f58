//! Views of a pickle's objects that hide how each protocol and Python version spells them.
//!
//! Many fields may share one object, so each view does a small, fixed amount of work.

use super::pickle::{Id, LONGEST_NAME, Object, Pickle, signed};

/// Earlier names of the `petastorm` package, which old pickles use.
const OLD_PACKAGES: [&str; 2] = ["av.experimental.deepdrive.dataset_toolkit.", "av.ml.dataset_toolkit."];

#[derive(Clone, Copy)]
pub(super) struct Node<'g> {
    pickle: &'g Pickle<'g>,
    id: Id,
}

/// An instance or the result of a call, whichever opcodes built it.
pub(super) struct Instance<'g> {
    /// As in `petastorm.codecs.NdarrayCodec`.
    pub(super) class: String,
    /// The pickle bypasses the constructor, as `__new__` does, so `class` cannot be a plain function.
    pub(super) is_new: bool,
    /// What the constructor got, or the items of a named tuple.
    arguments: Option<Node<'g>>,
    pub(super) state: Option<Node<'g>>,
}

impl<'g> Node<'g> {
    pub(super) fn root(pickle: &'g Pickle<'g>) -> Self {
        Self { pickle, id: pickle.root }
    }

    fn at(self, id: Id) -> Self {
        Self { id, ..self }
    }

    fn object(self) -> &'g Object<'g> {
        &self.pickle.objects[self.id as usize]
    }

    pub(super) fn is_none(self) -> bool {
        matches!(self.object(), Object::None)
    }

    pub(super) fn text(self) -> Option<&'g [u8]> {
        if let Object::Text(text) = self.object() { Some(text) } else { None }
    }

    /// Text that is short enough to be a name.
    pub(super) fn word(self) -> Option<&'g str> {
        str::from_utf8(self.text().filter(|text| text.len() <= LONGEST_NAME)?).ok()
    }

    /// A short `bytes` value. Protocols up to 2 spell it as a call that encodes text as Latin-1.
    pub(super) fn bytes(self) -> Option<Vec<u8>> {
        match self.instance() {
            Some(call) if call.class == "_codecs.encode" => {
                call.argument(0)?.word()?.chars().map(|c| c.try_into().ok()).collect()
            }
            _ => self.text().filter(|text| text.len() <= LONGEST_NAME).map(<[u8]>::to_vec),
        }
    }

    /// An integer or a `bool`, Python's or NumPy's.
    pub(super) fn int(self) -> Option<i64> {
        if let Object::Int(int) = self.object() {
            return Some(*int);
        }
        let scalar = self.instance().filter(|call| call.class == "numpy.core.multiarray.scalar")?;
        let mut bytes = scalar.argument(1)?.bytes()?;
        match scalar.argument(0)?.instance()?.argument(0)?.word()?.chars().next()? {
            'i' => {}
            'u' | 'b' => bytes.resize(8, 0),
            _ => return None,
        }
        signed(&bytes)
    }

    /// The items of a tuple or list, or a dict's keys and values in turn.
    pub(super) fn items(self) -> Option<impl ExactSizeIterator<Item = Self>> {
        let items = match self.object() {
            Object::Items(items) => items,
            Object::Call(call) => &call.items,
            _ => return None,
        };
        Some(items.iter().map(move |&id| self.at(id)))
    }

    pub(super) fn item(self, index: usize) -> Option<Self> {
        if let Object::Items(items) = self.object() { Some(self.at(*items.get(index)?)) } else { None }
    }

    /// A dict's keys and values.
    pub(super) fn entries(self) -> impl Iterator<Item = (Self, Self)> {
        let mut items = self.items().into_iter().flatten();
        std::iter::from_fn(move || items.next().zip(items.next()))
    }

    /// The full name of a class or function, with its module as it is called today.
    pub(super) fn global(self) -> Option<String> {
        let Object::Global(module, name) = *self.object() else { return None };
        let (module, name) = (self.at(module).word()?, self.at(name).word()?);
        Some(match (module, OLD_PACKAGES.iter().find_map(|old| module.strip_prefix(old))) {
            (_, Some(inner)) => format!("petastorm.{inner}.{name}"),
            ("__builtin__", _) => format!("builtins.{name}"),
            ("copy_reg", _) => format!("copyreg.{name}"),
            ("numpy._core.multiarray", _) => format!("numpy.core.multiarray.{name}"),
            _ => format!("{module}.{name}"),
        })
    }

    pub(super) fn instance(self) -> Option<Instance<'g>> {
        let Object::Call(call) = self.object() else { return None };
        let (callee, arguments) = (self.at(call.callee).global()?, self.at(call.arguments));
        let state = call.state.map(|state| self.at(state));
        let (class, is_new, arguments) = match callee.as_str() {
            "copyreg._reconstructor" => (arguments.item(0)?.global()?, true, arguments.item(2)),
            // Old PySpark patched all named tuples to pickle through this function.
            "pyspark.serializers._restore" => {
                (format!("petastorm.unischema.{}", arguments.item(0)?.word()?), true, arguments.item(2))
            }
            _ => (callee, call.is_new, Some(arguments)),
        };
        Some(Instance { class, is_new, arguments, state })
    }

    /// The names of all classes and functions in the pickle, except those reachable from `excused`.
    pub(super) fn globals_outside(self, excused: &[Self]) -> impl Iterator<Item = String> + use<'g> {
        let mut reached = vec![false; self.pickle.objects.len()];
        let mut pending: Vec<Id> = excused.iter().map(|node| node.id).collect();
        while let Some(id) = pending.pop() {
            match self.at(id).object() {
                _ if std::mem::replace(&mut reached[id as usize], true) => {}
                Object::Items(items) => pending.extend(items),
                Object::Call(call) => {
                    pending
                        .extend([call.callee, call.arguments].iter().chain(&call.state).chain(&call.items));
                }
                _ => {}
            }
        }
        (0..).zip(reached).filter(|(_, reached)| !reached).filter_map(move |(id, _)| {
            let is_global = matches!(self.at(id).object(), Object::Global(..));
            is_global
                .then(|| self.at(id).global().unwrap_or_else(|| "a function with no readable name".into()))
        })
    }
}

impl<'g> Instance<'g> {
    pub(super) fn argument(&self, index: usize) -> Option<Node<'g>> {
        self.arguments?.item(index)
    }

    /// The attribute `name` of a small object, or else the constructor's argument that sets it.
    pub(super) fn attribute(&self, name: &str, argument: usize) -> Option<Node<'g>> {
        const MOST_ATTRIBUTES: usize = 16;
        self.attribute_among(MOST_ATTRIBUTES, name, argument)
    }

    /// Like [`attribute`](Self::attribute), but searches the first `count` attributes.
    pub(super) fn attribute_among(&self, count: usize, name: &str, argument: usize) -> Option<Node<'g>> {
        let mut attributes = self.state.into_iter().flat_map(Node::entries).take(count);
        let found = attributes.find(|(key, _)| key.text() == Some(name.as_bytes()));
        found.map(|(_, value)| value).or_else(|| self.argument(argument))
    }
}
