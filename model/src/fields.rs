//! The flat map behind a record's `values` and each of its `nodes`.

use serde::{Serialize, Serializer};

use crate::{Text, Value, bytes::same};

/// Keys and values in the order they were added. Whoever adds a key sees to it that it is new.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub(crate) Vec<(Text, Value)>);

impl Fields {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(keys: usize) -> Self {
        Self(Vec::with_capacity(keys))
    }

    /// Adds a key known at compile time, without allocating for it.
    pub fn add(&mut self, key: &'static str, value: impl Into<Value>) {
        self.push(Text::const_new(key), value.into());
    }

    /// Adds the key only if its value is known.
    pub fn add_some(&mut self, key: &'static str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.add(key, value);
        }
    }

    /// Adds any key. NaN and infinity mean "unknown", and are left out.
    #[inline]
    pub fn push(&mut self, key: Text, value: Value) {
        if !matches!(value, Value::Float(number) if !number.is_finite()) {
            self.0.push((key, value));
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().find(|(k, _)| k == key).map(|(_, value)| value)
    }

    /// A float must stay finite.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.0.iter_mut().find(|(k, _)| k == key).map(|(_, value)| value)
    }

    /// Renames each key once, unless its new name is taken: that would lose a value.
    pub fn rename<'a>(&mut self, new_name: impl Fn(&str) -> Option<&'a Text>) {
        for at in 0..self.len() {
            if let Some(name) = new_name(&self.0[at].0).filter(|name| self.get(name).is_none()) {
                self.0[at].0 = name.clone();
            }
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&str, &Value) -> bool) {
        self.0.retain(|(key, value)| keeps(key, value));
    }

    /// A key that occurs twice, if any.
    pub fn repeated_key(&self) -> Option<&Text> {
        let keys = || self.iter().map(|(key, _)| key);
        if self.len() <= 16 {
            let is_repeat = |&(at, key): &(usize, &Text)| {
                self.0[..at].iter().any(|(earlier, _)| same(earlier.as_bytes(), key.as_bytes()))
            };
            return keys().enumerate().find(is_repeat).map(|(_, key)| key);
        }
        let mut seen = std::collections::HashSet::with_capacity(self.len());
        keys().find(|key| !seen.insert(*key))
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Text, Value)> {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl<K: Into<Text>, V: Into<Value>> Extend<(K, V)> for Fields {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        for (key, value) in pairs {
            self.push(key.into(), value.into());
        }
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Fields {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut fields = Self::new();
        fields.extend(pairs);
        fields
    }
}

impl IntoIterator for Fields {
    type Item = (Text, Value);
    type IntoIter = std::vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}
