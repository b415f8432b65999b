//! A value's surroundings, which a decoder needs in order to reach it.

use std::rc::Rc;

use crate::arguments::path::Step;
use crate::arguments::value::Value;

/// Where a value is, as a chain of the containers around it.
pub(in crate::arguments) enum Location<'l> {
    Root,
    Member {
        parent: &'l Self,
        object: &'l Value,
        key: &'l Rc<str>,
    },
    ListItem {
        parent: &'l Self,
        index: usize,
    },
    TupleItem {
        parent: &'l Self,
        tuple: &'l Value,
        index: usize,
    },
}

impl<'l> Location<'l> {
    pub(in crate::arguments) fn member(&'l self, object: &'l Value, key: &'l Rc<str>) -> Self {
        Self::Member {
            parent: self,
            object,
            key,
        }
    }

    pub(in crate::arguments) fn depth(&self) -> usize {
        match self {
            Self::Root => 0,
            Self::Member { parent, .. }
            | Self::ListItem { parent, .. }
            | Self::TupleItem { parent, .. } => parent.depth() + 1,
        }
    }

    pub(super) fn path(&self) -> Vec<Step> {
        let (parent, step) = match *self {
            Self::Root => return Vec::new(),
            Self::Member { parent, key, .. } => (parent, Step::Key(key.clone())),
            Self::ListItem { parent, index } | Self::TupleItem { parent, index, .. } => {
                (parent, Step::Index(index))
            }
        };
        let mut path = parent.path();
        path.push(step);
        path
    }

    /// The arguments with `value` here. It goes first in each object, so that serde meets it before
    /// any other fault.
    pub(super) fn arguments_with(&self, value: Value) -> Value {
        let (parent, container) = match *self {
            Self::Root => return value,
            Self::Member {
                parent,
                object,
                key,
            } => {
                let others = object.members().iter().filter(|(other, _)| other != key);
                let members = [(key.clone(), value)].into_iter().chain(others.cloned());
                (parent, Value::object(members.collect()))
            }
            Self::ListItem { parent, .. } => (parent, Value::array(vec![value])),
            Self::TupleItem {
                parent,
                tuple,
                index,
            } => {
                let mut items = tuple.items().to_vec();
                items[index] = value;
                (parent, Value::array(items))
            }
        };
        parent.arguments_with(container)
    }
}
